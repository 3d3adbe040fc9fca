"""Data and a holdout, and from them the split, the models and the answers, each cached."""

from dataclasses import dataclass, field, replace
from typing import Any

from recsys_core.caching.store import Store
from recsys_core.compute.cluster import Shipped
from recsys_core.data.dataset import Dataset
from recsys_core.data.rows import Rows
from recsys_core.data.splits import Split, without_rare
from recsys_core.holdout import Held, Holdout, divide
from recsys_core.models.fitting import fit_model
from recsys_core.models.model import Model
from recsys_core.origin import InMemory, OnDisk, report_tally
from recsys_core.plugins.base import Plugin
from recsys_core.plugins.contracts import Predictor
from recsys_core.plugins.registry import Registry
from recsys_core.running.answers import Answers
from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.threads import cached_property


@dataclass(frozen=True)
class Trimming:
    """What happens after the holdout is made."""

    keep_known: bool = False
    min_item_ratings: int = 0
    min_user_ratings: int = 0

    def apply(self, split: Split) -> Split:
        if not len(split.train):
            raise RecsysError("the holdout leaves no rating to train on. Hold out fewer.")
        train = without_rare(split.train, self.min_item_ratings, self.min_user_ratings)
        split = Split(train, split.test)
        return split.keeping_known() if self.keep_known else split


@dataclass
class Experiment(Shipped):
    store: Store
    origin: OnDisk | InMemory
    holdout: Holdout
    trimming: Trimming = field(default_factory=Trimming)
    _latest: tuple[int, Split] | None = field(default=None, init=False)

    @property
    def folds(self) -> int:
        return self.holdout.rule.folds if self.holdout.rule else 1

    def key(self, fold: int = 0, predictor: Predictor | None = None) -> Any:
        """None if nothing may be cached: an unregistered predictor's source is not digested."""
        if self.store.folder is None or (predictor and not self._registered(predictor)):
            return None
        fitted = predictor and predictor.resolved()
        return [self.origin.key, self.holdout.key, vars(self.trimming), fold, fitted]

    def _registered(self, value: Any) -> bool:
        if isinstance(value, Predictor) and not self.store.registry.predictors.owns(value):
            return False
        inside = dict(value).values() if isinstance(value, Plugin) else value
        return not isinstance(value, Plugin | list | tuple) or all(map(self._registered, inside))

    @cached_property
    def _held(self) -> Held:
        return self.holdout.load()

    def split(self, fold: int = 0) -> Split:
        """Only the latest fold is kept, and not the whole data, which would double the memory."""
        if self._latest is None or self._latest[0] != fold:
            self._latest = None
            self._latest = fold, self.trimming.apply(divide(self.origin.load(), self._held, fold))
        return self._latest[1]

    def report(self) -> None:
        """Say what reading left out, whether or not anything is read in this run."""

        def tallies() -> list[dict[str, int]]:
            held = self._held.tally if isinstance(self._held, Dataset) else {}
            return [self.split().train.tally, held]

        found = self.store.fetch("tally", self.key(), list, tallies, self.origin.name)
        for name, tally in zip((self.origin.name, self.holdout.name), found, strict=True):
            report_tally(name, tally)

    def model(self, predictor: Predictor, fold: int = 0) -> Model:
        def history() -> Rows:
            return self.split(fold).train.by_user

        model = self.store.fetch(
            "model",
            self.key(fold, predictor),
            Model,
            lambda: fit_model(predictor, self.split(fold).train),
            self.about(predictor.spec),
        )
        about = self.about("training ratings")
        model.load_history = lambda: self.store.fetch(
            "history", self.key(fold), Rows, history, about
        )
        return model

    def answers(self) -> Answers:
        def build() -> Answers:
            return Answers.of(self.split().test, self.split().train.catalog)

        return self.store.fetch("answers", self.key(), Answers, build, self.about("answers"))

    def about(self, what: str) -> str:
        return f"{what}, from {self.origin.name}; holdout: {self.holdout.name}"

    def packed(self) -> Any:
        return self.origin.load(), self._held, self.trimming

    @classmethod
    def unpacked(cls, packed: Any, registry: Registry) -> "Experiment":
        data, held, trimming = packed
        holdout = replace(Holdout.none(), load=lambda: held)
        return cls(Store(None, registry), InMemory(data), holdout, trimming)
