"""A prediction, with the chance of each rating if known, or a ranker's score, as rows of parts."""

from itertools import accumulate
from typing import Any

from recsys_core.data.ids import id_text
from recsys_core.models.fitted import FittedModel
from recsys_core.models.reasons import score_parts
from recsys_core.plugins.abilities import GivesProbabilities
from recsys_core.queries.predicting import pairs_of
from recsys_core.runtime.errors import quoted
from recsys_core.runtime.feedback import log

COLUMNS = ["part", "weight", "value", "total", "probability"]


def explain(model: FittedModel, user: object, item: int, time: object) -> list[dict[str, Any]]:
    """Rows with `COLUMNS`, for a user's id and an item's index."""
    pair = pairs_of(model, id_text(user), model.catalog.items.labels[item], time)
    if not model.user_counts[pair.user[0]]:
        log.warning("user %s is unknown, so this holds for anyone", quoted(user))
    if model.predictor.is_ranker():
        parts = score_parts(model, model.history.of_users(pair.user, model.interest), item)
    else:
        parts = model.parts(pair)
    values = [float(part.value) for part in parts]
    rows: list[tuple[Any, ...]] = [
        (part.label, None if part.weight is None else float(part.weight), value, total, None)
        for part, value, total in zip(parts, values, accumulate(values), strict=True)
    ]
    levels = model.scale.levels
    if levels and model.gives_ratings and isinstance(model.predictor, GivesProbabilities):
        chances = zip(levels, model.probabilities(pair)[0].tolist(), strict=True)
        rows += [(f"chance of {level:g}", None, None, None, chance) for level, chance in chances]
    return [dict(zip(COLUMNS, row, strict=True)) for row in rows]
