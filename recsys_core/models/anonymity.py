"""Models that hold no user's id, history or parameter."""

from dataclasses import replace
from functools import partial

import numpy as np

from recsys_core.data.anonymiser import Anonymiser
from recsys_core.data.features import listed_apart
from recsys_core.data.histories import History
from recsys_core.data.rows import Rows
from recsys_core.models import columns, variety
from recsys_core.models.fitted import FittedModel
from recsys_core.models.fitting import ranker_of
from recsys_core.plugins import defaults
from recsys_core.plugins.abilities import Anonymises, HasItemVectors
from recsys_core.plugins.blame import calling
from recsys_core.plugins.contracts import Predictor
from recsys_core.runtime.errors import Option, RecsysError

_NOBODY = History(Rows(np.zeros(2, np.int64), np.empty(0, np.int32), np.empty(0, np.float32)))


def check_anonymises(predictor: Predictor) -> None:
    """Refuse a predictor unless it and its members say how to do without their users."""
    for own in (*predictor.wrapped(), predictor):
        if not own.can_be_anonymous():
            raise RecsysError(
                f"{own.spec} needs the training rows, or does not say which of its state is about "
                f"users, so it cannot be anonymous. Use {Option('predictor', defaults.RANKER)}, or "
                "another that can."
            )


def standalone(model: FittedModel) -> FittedModel:
    """The anonymous model, with all that it would otherwise have made from its history."""
    if model.is_anonymous:
        return replace(model)
    check_anonymises(model.predictor)
    kept = (model.item_counts > 0) | listed_apart(model.catalog, model.layout)
    anonymiser, ranker = Anonymiser.of(model.catalog, kept), ranker_of(model)
    has_vectors = isinstance(model.predictor, HasItemVectors)
    return replace(
        anonymous_model(model, anonymiser),
        load_history=partial(replace, _NOBODY),
        ranker=None if ranker is model else anonymous_model(ranker, anonymiser),
        sketches=anonymiser.items(variety.sketches(model)),
        nearest=None if has_vectors else anonymiser.item_pairs(columns.nearest(model)),
    )


def anonymous_model(model: FittedModel, anonymiser: Anonymiser) -> FittedModel:
    """The anonymous form of a model that another one keeps in its state."""
    check_anonymises(predictor := model.predictor)
    assert isinstance(predictor, Anonymises)
    with calling(predictor):
        state = predictor.anonymous(model.state, anonymiser)
    return FittedModel(
        predictor,
        state,
        anonymiser.catalog,
        model.scale,
        anonymiser.users(model.user_counts),
        anonymiser.items(model.item_counts),
        model.interest,
        model.fallback and model.fallback.anonymous(anonymiser),
        fit_seconds=model.fit_seconds,
        codes=model.codes,
        is_log=model.is_log,
        popularity=anonymiser.items(model.fill_order.popularity) if predictor.is_ranker() else None,
        is_anonymous=True,
    )
