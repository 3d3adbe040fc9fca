"""Fitting any predictor."""

import time
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial

from recsys_core.data.dataset import Dataset
from recsys_core.models.baseline import Baseline
from recsys_core.models.fitted import FittedModel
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
    predictor: Predictor, train: Dataset, resources: FitResources | None = None
) -> FittedModel:
    """Fit a predictor. One that wraps others calls this for each, and they share its resources."""
    if resources is None and (inherited := _resources.get()):
        return inherited.member(predictor, train, partial(fit_model, predictor, train, inherited))
    check_fit(predictor, train := train.per_pair)
    start, outer = time.perf_counter(), _resources.set(resources)
    try:
        with calling(predictor):
            require_memory(predictor.memory(train), f"fitting {predictor.spec}")
            state = predictor.fit(train)
    finally:
        _resources.reset(outer)
    needs_fallback = predictor.predicts_ratings() and not (
        predictor.handles_unknown or train.is_log
    )
    fallback = Baseline.fit(train) if needs_fallback else None
    known = train.catalog, train.scale, train.user_counts, train.item_counts, fallback
    seconds = time.perf_counter() - start
    return FittedModel(predictor, state, *known, seconds, train.codes, train.is_log, train.history)
