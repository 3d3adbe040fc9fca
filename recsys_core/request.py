"""The options that commands and API calls share, and the experiment that they describe."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recsys_core.caching.store import Store, cache_folder
from recsys_core.data.dataset import Dataset
from recsys_core.data.splits import Rule
from recsys_core.experiment import Experiment, Trimming
from recsys_core.holdout import Holdout, Listed, read_held
from recsys_core.models.files import open_model
from recsys_core.models.model import Model
from recsys_core.origin import InMemory, OnDisk, report_tally
from recsys_core.plugins.registry import Registry
from recsys_core.reading.options import ReadOptions, Source
from recsys_core.running.answers import Answers
from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.feedback import log
from recsys_core.runtime.threads import cached_property

STDIN = "the probe itself"
_ONLY_FOR_FITTING = (
    "data", "predictor", "split", "keep_known", "min_item_ratings", "min_user_ratings", "items",
)  # fmt: skip


@dataclass
class Request:
    data: Any = None
    """A path, a MovieLens name, a DataFrame or a Dataset. None is the bundled sample."""
    format: str | None = None
    columns: str | Sequence[str] | Mapping[str, str] | None = None
    dates: str | None = None
    items: str | Path | None = None
    min_item_ratings: int = 0
    min_user_ratings: int = 0
    holdout: Any = None
    """A path, a DataFrame, a Dataset, `stdin` or `none`."""
    split: str | None = None
    seed: int = 0
    keep_known: bool = False
    predictor: str | None = None
    model: str | Path | None = None
    plugins: Sequence[str | Path] = ()
    cache_dir: str | Path | None = None
    cache: bool = True

    @cached_property
    def registry(self) -> Registry:
        return Registry(self.plugins)

    @cached_property
    def store(self) -> Store:
        return Store(cache_folder(self.cache_dir) if self.cache else None, self.registry)

    @cached_property
    def read_options(self) -> ReadOptions:
        columns = self.columns
        if isinstance(columns, Mapping):
            columns = [f"{role}={header}" for role, header in columns.items()]
        return ReadOptions(
            columns if isinstance(columns, str | None) else ",".join(columns), self.dates
        )

    @cached_property
    def origin(self) -> OnDisk | InMemory:
        items = Path(self.items) if self.items else None
        if self.data is None or isinstance(self.data, str | Path):
            return OnDisk(self.data, self.store, self.read_options, self.format, items)
        return InMemory(self._dataset(self.data, items))

    def _dataset(self, data: Any, items: Path | None = None) -> Dataset:
        if isinstance(data, Dataset):
            return data
        if not hasattr(data, "iloc"):
            raise RecsysError(f"cannot read a {type(data).__name__}. Give a path or a DataFrame.")
        from recsys_core.reading.ratings import table_ratings
        from recsys_core.reading.tables import frame_table

        return table_ratings(frame_table(data), self.read_options, Source([], items))

    def experiment(
        self,
        *,
        own_probe: bool = False,
        stdin: Callable[[], Listed] | None = None,
        rule: str | None = None,
    ) -> Experiment:
        """The holdout is the one asked for, or else the first of these defaults that applies."""
        holdout = self._holdout(own_probe, stdin, rule)
        trimming = Trimming(self.keep_known, self.min_item_ratings, self.min_user_ratings)
        experiment = Experiment(self.store, self.origin, holdout, trimming)
        experiment.report()
        if holdout.key != "none" or stdin:
            log.info("holdout: %s", holdout.name)
        return experiment

    def _holdout(
        self, own_probe: bool, stdin: Callable[[], Listed] | None, rule: str | None
    ) -> Holdout:
        asked = self.holdout
        if asked is not None and self.split:
            raise RecsysError("--holdout and --split both say what to hold out. Give one.")
        if asked is None and (text := self.split or rule):
            return Holdout.by_rule(Rule.parse(str(text), self.seed))
        if (
            asked is None
            and own_probe
            and isinstance(self.origin, OnDisk)
            and self.origin.has_probe
        ):
            return Holdout.beside(self.origin)
        if asked is None:
            asked = "stdin" if stdin else "none"
        if not isinstance(asked, str | Path):
            return Holdout.in_memory("the ratings given", self._dataset(asked))
        if asked == "stdin":
            if not stdin:
                raise RecsysError("--holdout stdin is for run and accept. Name the probe's file.")
            _ = self.origin.key  # bad data is reported before the wait for input
            return Holdout.in_memory(STDIN, stdin())
        if asked == "none":
            return Holdout.none()
        return Holdout.in_file(Path(asked), self.read_options, self.store)

    def fitted(self, default: str) -> Model:
        """The model file, or the predictor fitted to all that is not held out."""
        if self.model:
            return self.opened[0]
        predictor = self.registry.predictors.make(self.predictor or default)
        return self.experiment().model(predictor)

    @cached_property
    def opened(self) -> tuple[Model, Dataset | None]:
        for name in _ONLY_FOR_FITTING:
            if getattr(self, name):
                option = name.replace("_", "-")
                raise RecsysError(
                    f"--model is fitted already, so --{option} cannot apply. Drop one."
                )
        return open_model(Path(self.model or ""), self.registry)

    def model_answers(self) -> Answers:
        """The answers for a model file: those of `--holdout`, or any that came with it."""
        model, held = self.opened
        if self.holdout == "none":
            held = None
        elif self.holdout:
            given = (
                None
                if self.holdout == "stdin"
                else read_held(Path(self.holdout), self.read_options)
            )
            if not isinstance(given, Dataset):
                raise RecsysError(
                    f"--holdout {self.holdout} has no ratings, and a model file holds no answers. "
                    "Name a file of ratings."
                )
            if not model.has_history:
                raise RecsysError(
                    f"{self.model} does not record what it was trained on, so it can be scored "
                    "on its own answers only. Leave out --holdout."
                )
            held = given
            report_tally(str(self.holdout), held.tally)
        if held is not None:
            log.info("holdout: %s", self.holdout or f"the answers in {self.model}")
        return Answers.for_model(held, model)
