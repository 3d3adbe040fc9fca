"""Fitting any predictor."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from functools import partial

from recsys_core.data.dataset import Dataset
from recsys_core.data.popularity import popularity
from recsys_core.models.baseline import Baseline
from recsys_core.models.checkpoints import Checkpoint
from recsys_core.models.fitted import FittedModel
from recsys_core.plugins import defaults
from recsys_core.plugins.abilities import Resumes
from recsys_core.plugins.blame import calling
from recsys_core.plugins.contracts import Predictor
from recsys_core.plugins.registry import Registry
from recsys_core.runtime.errors import Option, RecsysError
from recsys_core.runtime.machine import require_memory


class FitResources:
    """What a fit may use from the layers above. This class offers nothing; experiments do."""

    def member(
        self, predictor: Predictor, train: Dataset, fit: Callable[[], FittedModel]
    ) -> FittedModel:
        """A wrapped predictor's model: from an earlier fit if there is one, or else `fit()`."""
        return fit()

    def checkpoint(self, predictor: Predictor, train: Dataset) -> Checkpoint:
        """Where this fit may keep its progress."""
        return Checkpoint()

    def map[T, R](self, work: Callable[[T], R], tasks: Sequence[T]) -> Iterator[R]:
        """The result of each task, in order."""
        return map(work, tasks)


_resources: ContextVar[FitResources | None] = ContextVar("resources", default=None)


def check_fit(predictor: Predictor, train: Dataset) -> None:
    """Refuse a fit that the data cannot give."""
    if not len(train):
        raise RecsysError("no rating is left to train on. Hold out fewer, or use more data.")
    if train.is_log and not predictor.is_ranker():
        known = Registry().predictors
        rankers = ", ".join(name for name in known.built_in if known[name].is_ranker())
        raise RecsysError(
            f"{predictor.name} needs ratings, and the data is a log. Use a ranker: {rankers}. "
            f"If one of its columns is a rating, name it with {Option('columns', 'rating=NAME')}."
        )
    with calling(predictor):
        predictor.check(train)


def fit_model(
    predictor: Predictor,
    train: Dataset,
    resources: FitResources | None = None,
    before: FittedModel | None = None,
) -> FittedModel:
    """Fit a predictor, from its model `before` the data grew if that is given and it can resume.

    One that wraps others calls this for each, and they share its resources.
    """
    if resources is None and (inherited := _resources.get()):
        return inherited.member(predictor, train, partial(fit_model, predictor, train, inherited))
    check_fit(predictor, train := train.per_pair)
    start, outer = time.perf_counter(), _resources.set(resources)
    try:
        with calling(predictor):
            require_memory(predictor.memory(train), f"fitting {predictor.spec}")
            if before and isinstance(predictor, Resumes) and predictor.knows_state_in("resume"):
                state = predictor.resume(before, train)
            else:
                state = predictor.fit(train)
        checkpoint_of(predictor, train).remove()
    finally:
        _resources.reset(outer)
    needs_fallback = predictor.predicts_ratings() and not (
        predictor.handles_unknown or train.is_log
    )
    fallback = Baseline.fit(train) if needs_fallback else None
    wanted = popularity(train.histories(), train.n_items) if predictor.is_ranker() else None
    return FittedModel(
        predictor,
        state,
        train.catalog,
        train.scale,
        train.user_counts,
        train.item_counts,
        train.interest,
        fallback,
        fit_seconds=time.perf_counter() - start,
        codes=train.codes,
        is_log=train.is_log,
        popularity=wanted,
        load_history=train.history,
        layout=train.layout,
    )


def checkpoint_of(predictor: Predictor, train: Dataset) -> Checkpoint:
    """For a long fit to take its steps through. With a cache, it then survives an interruption."""
    return (_resources.get() or FitResources()).checkpoint(predictor, train)


def spread[T, R](work: Callable[[T], R], tasks: Sequence[T]) -> Iterator[R]:
    """`map` for the parts of a fit, on its cluster if it has one. `work` must pickle."""
    return (_resources.get() or FitResources()).map(work, tasks)


def ranker_of(model: FittedModel) -> FittedModel:
    """The model itself if it ranks, or else the default ranker, fitted to the model's history."""
    if model.predictor.is_ranker():
        return model
    if model.ranker is None:
        model.ranker = model.load_ranker() if model.load_ranker else fit_ranker(model)
    return model.ranker


def fit_ranker(model: FittedModel) -> FittedModel:
    """The default ranker, from what a model keeps of its training data."""
    return fit_model(Registry().predictors.make(defaults.RANKER), model.training_data())
