"""Data and a holdout, and from them the split, the models and the answers, each cached."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from recsys_core.cache.store import Cache
from recsys_core.data.dataset import Dataset
from recsys_core.data.histories import History
from recsys_core.data.holdouts import ByPairs, Holdout
from recsys_core.data.notes import Notes
from recsys_core.data.splits import Split, without_rare
from recsys_core.experiments.answers import Answers
from recsys_core.experiments.cluster import task_map
from recsys_core.experiments.sharing import SharedFits
from recsys_core.models.checkpoints import Checkpoint
from recsys_core.models.fitted import FittedModel
from recsys_core.models.fitting import FitResources, fit_model
from recsys_core.plugins import defaults
from recsys_core.plugins.base import Plugin
from recsys_core.plugins.contracts import Predictor
from recsys_core.runtime.errors import RecsysError
from recsys_core.sources.loading import DataSource, InMemory, OnDisk
from recsys_core.sources.workspace import Workspace


@dataclass
class Experiment:
    """Nothing is read, split or fitted until it is asked for and the cache lacks it."""

    workspace: Workspace
    source: DataSource
    holdout: Holdout
    keep_known: bool = False
    min_ratings: tuple[int, int] = (0, 0)
    """Of an item and of a user, in the training part."""
    by_default: bool = False
    """Whether the holdout is the default rule, which nobody asked for."""
    is_log: bool = field(default=False, init=False)
    """Known after `read_and_tell`, even if the data was not read."""
    shared: SharedFits = field(default_factory=SharedFits, init=False)
    """Stands in for the cache, for the fits that have no key."""
    _latest: tuple[int, Split] | None = field(default=None, init=False)

    def key(self, fold: int = 0, predictor: Predictor | None = None) -> Any:
        """None if nothing may be cached: an unregistered predictor's source is not digested."""
        if self.workspace.folder is None or (predictor and not self._registered(predictor)):
            return None
        split = [self.holdout.key, self.keep_known, self.min_ratings, fold]
        return [self.source.key, split, predictor and predictor.resolved()]

    def _registered(self, value: Any) -> bool:
        if isinstance(value, Predictor) and not self.workspace.registry.predictors.owns(value):
            return False
        inside = dict(value).values() if isinstance(value, Plugin) else value
        return not isinstance(value, Plugin | list | tuple) or all(map(self._registered, inside))

    def split(self, fold: int = 0, load: Callable[[], Dataset] | None = None) -> Split:
        """Only the latest fold is kept, and not the whole data, which would double the memory."""
        if self._latest is None or self._latest[0] != fold:
            self._latest = None
            self.shared.clear()
            if load is None and isinstance(self.source, OnDisk):
                split = self.holdout.split_consuming(self.source.load(), fold)
            else:
                split = self.holdout.split((load or self.source.load)(), fold)
            if not len(split.train):
                noun = split.train.row_noun
                raise RecsysError(f"the holdout leaves no {noun} to train on. Hold out fewer.")
            split = split.without_test_descriptions()
            split = Split(without_rare(split.train, *self.min_ratings), split.test)
            self._latest = fold, split.keeping_known() if self.keep_known else split
        return self._latest[1]

    def read_and_tell(self, load: Callable[[], Dataset] | None = None) -> None:
        """Read and split the data, and say what was understood. A warm run only says it.

        `load` stands in for the source, for a caller that may have read the data already.
        """

        def notes() -> tuple[list[Notes], bool]:
            train, holdout = self.split(load=load).train, self.holdout
            held = holdout.given(train).notes if isinstance(holdout, ByPairs) else Notes()
            return [replace(own, columns=[]) for own in (train.notes, held)], train.is_log

        found, self.is_log = self.workspace.cache.fetch(
            "notes", self.key(), tuple[list[Notes], bool], notes, self.about("notes")
        )
        for name, own in zip((self.source.name, self.holdout.name), found, strict=True):
            own.log(name)

    def model(self, predictor: Predictor, fold: int = 0) -> FittedModel:
        """The predictor, fitted to one fold's training part."""
        cache, key = self.workspace.cache, self.key(fold, predictor)

        def fit() -> FittedModel:
            train, members = self.split(fold).train, _Resources(self, fold)
            if model := self.shared.get(predictor):
                return model
            model = members.timed(partial(fit_model, predictor, train, members))
            if key is None:
                self.shared.offer(model)
            return model

        def history() -> History:
            return self.split(fold).train.history()

        model = cache.fetch("model", key, FittedModel, fit, self.about(predictor.spec))
        about = self.about("training ratings")
        model.load_history = lambda: cache.fetch("history", self.key(fold), History, history, about)

        def ranker() -> FittedModel:
            return self.model(self.workspace.registry.predictors.make(defaults.RANKER), fold)

        model.load_ranker = ranker
        return model

    def answers(self) -> Answers:
        """The first fold's test ratings, for a probe run to look up."""

        def build() -> Answers:
            return Answers.of(self.split().test, self.split().train.catalog)

        about = self.about("answers")
        return self.workspace.cache.fetch("answers", self.key(), Answers, build, about)

    def about(self, what: str) -> str:
        """A cache file's description, for `recsys cache list`."""
        return f"{what}, from {self.source.name}; holdout: {self.holdout.name}"

    def __reduce__(self) -> Any:
        """On a cluster's worker, it has the data itself and no cache."""
        data = InMemory(self.source.load())
        holdout = self.holdout.loaded(data.load())
        return Experiment, (Workspace(), data, holdout, self.keep_known, self.min_ratings)


@dataclass
class _Resources(FitResources):
    """The cluster, and the cache: a member on the whole training part is the model it is alone."""

    experiment: Experiment
    fold: int
    seconds_spared: float = 0.0

    def member(
        self, predictor: Predictor, train: Dataset, fit: Callable[[], FittedModel]
    ) -> FittedModel:
        experiment, cache = self.experiment, self.experiment.workspace.cache
        if not self._is_whole(train):
            return fit()
        key = experiment.key(self.fold, predictor)
        # Without a lock: the outer fit holds one of the same kind.
        if model := cache.get("model", key, FittedModel) or experiment.shared.get(predictor):
            self.seconds_spared += model.fit_seconds
            return replace(model, catalog=train.catalog, load_history=train.history)
        cache.put("model", key, model := self.timed(fit), experiment.about(predictor.spec))
        if key is None:
            experiment.shared.offer(model)
        return model

    def _is_whole(self, train: Dataset) -> bool:
        """Only a fit to the whole training part has a key, and not one to a fold of it."""
        return train is self.experiment.split(self.fold).train.per_pair

    def timed(self, fit: Callable[[], FittedModel]) -> FittedModel:
        """The model, whose seconds include those of the members that it found fitted."""
        before, model = self.seconds_spared, fit()
        return replace(model, fit_seconds=model.fit_seconds + self.seconds_spared - before)

    def checkpoint(self, predictor: Predictor, train: Dataset) -> Checkpoint:
        experiment = self.experiment
        if not self._is_whole(train):
            return Checkpoint()
        about = experiment.about(f"{predictor.spec}, unfinished")
        return _Cached(experiment.workspace.cache, experiment.key(self.fold, predictor), about)

    def map[T, R](self, work: Callable[[T], R], tasks: Sequence[T]) -> Iterator[R]:
        workspace = self.experiment.workspace
        return task_map(workspace.cluster, workspace.registry)(work, tasks)


@dataclass
class _Cached(Checkpoint):
    cache: Cache
    key: Any
    about: str

    def read(self) -> Any:
        return self.cache.get("checkpoint", self.key, dict)

    def write(self, value: Any) -> None:
        self.cache.put("checkpoint", self.key, value, self.about)

    def remove(self) -> None:
        self.cache.remove("checkpoint", self.key)
