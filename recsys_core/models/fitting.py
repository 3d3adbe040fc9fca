"""Fitting any predictor."""

import time
from functools import partial

from recsys_core.data.dataset import Dataset
from recsys_core.models.baseline import Baseline
from recsys_core.models.model import Basis, Model
from recsys_core.plugins.blame import calling
from recsys_core.plugins.contracts import Predictor
from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.machine import require_memory


def check_fit(predictor: Predictor, train: Dataset) -> None:
    """Refuse a fit that the data cannot give."""
    if not len(train):
        raise RecsysError("no rating is left to train on. Hold out fewer, or use more data.")
    with calling(predictor):
        predictor.check(train)


def fit_model(predictor: Predictor, train: Dataset) -> Model:
    """Fit a predictor. One that wraps others calls this for each of them."""
    check_fit(predictor, train)
    with calling(predictor):
        start = time.perf_counter()
        require_memory(predictor.memory(train), f"fitting {predictor.spec}")
        state = predictor.fit(train)
        fallback = None if predictor.handles_unknown else Baseline.fit(train)
        basis = Basis(train.catalog, train.scale, train.user_counts, train.item_counts, fallback)
        history = partial(getattr, train, "by_user")  # unlike a lambda, it can be pickled
        return Model(predictor, state, basis, time.perf_counter() - start, history)
