"""Ids and times from Python, as the pairs that a model takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from recsys_core.data.arrays import NO_TIME, Array
from recsys_core.data.dataset import Pairs
from recsys_core.data.ids import cell_text
from recsys_core.data.scale import Scale
from recsys_core.models.fitted import FittedModel, check_gives_probabilities
from recsys_core.models.intervals import check_chance, check_gives_intervals, intervals
from recsys_core.plugins.contracts import Predictor
from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.feedback import log, plural
from recsys_core.tables.values import Clock, seconds_of_numbers

_UNDATED = np.array([NO_TIME])


def pairs_of(model: FittedModel, users: Any, items: Any, times: Any = None) -> Pairs:
    """One id or time goes with any number of the others."""
    catalog = model.catalog
    columns = [catalog.users.index(users), catalog.items.index(items)]
    columns += [] if times is None else [given_times(times, model)]
    if len(sizes := set(map(len, columns))) > 1:
        if len(sizes - {1}) > 1:
            lengths = " and ".join(str(len(column)) for column in columns)
            raise RecsysError(
                f"users, items and times differ in length: {lengths}. Give one of each."
            )
        columns = list(np.broadcast_arrays(*columns))
    if times is None:  # `Pairs.of` would broadcast them, which is slow for one pair
        columns.append(_UNDATED.repeat(len(columns[0])))
    return Pairs(*columns)


def predict_ids(model: FittedModel, users: Any, items: Any, times: Any) -> Any:
    """An array of ratings, or a float if one user and one item were given bare."""
    pairs = pairs_of(model, users, items, times)
    report_unknown(np.count_nonzero(model.falls_back(pairs)))
    predictions = model.predict_pairs(pairs)
    one = len(predictions) == 1 and np.isscalar(users) and np.isscalar(items)
    return float(predictions[0]) if one else predictions


def report_unknown(count: int | np.integer) -> None:
    """Say how many pairs got a fallback, if any did."""
    if count:
        log.warning("%s with an unknown user or item got a fallback", plural(int(count), "pair"))


def given_times(times: Any, model: FittedModel) -> Array:
    """Unix seconds for one time or many, in any form that a file may have. None is `NO_TIME`."""
    values = np.atleast_1d(np.asarray(times))
    if values.dtype.kind == "M":
        return values.astype("datetime64[s]").astype(np.int64)
    if values.dtype.kind in "iu" and len(values):
        return seconds_of_numbers(values)
    return Clock(model.layout.dates).seconds(list(map(cell_text, values.tolist())))


@dataclass(frozen=True)
class PredictionColumns:
    """The columns to add to a table of pairs: `prediction`, and those that were asked for."""

    probabilities: bool = False
    """Adds `p_1`, `p_2` and so on."""
    interval: float | None = None
    """Adds `low` and `high`, which hold the rating with this chance."""

    def __post_init__(self) -> None:
        if self.interval is not None:
            check_chance(self.interval)

    def check(self, predictor: Predictor, scale: Scale) -> None:
        """Refuse a predictor that cannot give them on this scale. It need not be fitted."""
        if self.probabilities:
            check_gives_probabilities(predictor, scale)
        if self.interval is not None:
            check_gives_intervals(predictor, scale)

    def of(self, model: FittedModel, pairs: Pairs) -> dict[str, Array]:
        """Their values for these pairs."""
        columns = {"prediction": model.predict_pairs(pairs)}
        if self.interval is not None:
            columns["low"], columns["high"] = intervals(model, pairs, float(self.interval))
        if self.probabilities:
            names = (f"p_{level:.12g}" for level in model.scale.levels)
            columns |= zip(names, model.probabilities(pairs).T, strict=True)
        return columns


def predict_frame(
    model: FittedModel,
    frame: Any,
    *,
    columns: str | None = None,
    probabilities: bool = False,
    interval: float | None = None,
) -> Any:
    """A copy of a DataFrame of pairs, with the prediction columns added."""
    added = PredictionColumns(probabilities, interval)
    if not hasattr(frame, "iloc"):
        raise RecsysError("predict needs users and items, or one DataFrame of pairs.")
    from recsys_core.tables.roles.assigning import assign  # these load Arrow
    from recsys_core.tables.table import Table, with_index

    table = Table.of(cells := with_index(frame), "the DataFrame")
    roles = assign(table, columns, ("user", "item"))

    def values(role: str) -> Any:
        if not (field := roles[role]).combine:
            return cells.iloc[:, field.columns[0]]
        return [text for part in table.parts() for text in field.of(part).to_pylist()]

    pairs = pairs_of(model, *(values(role) for role in ("user", "item", "time") if role in roles))
    report_unknown(np.count_nonzero(model.falls_back(pairs)))
    return frame.assign(**added.of(model, pairs))
