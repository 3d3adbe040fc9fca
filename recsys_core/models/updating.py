"""A model fitted again, with more rows or without some users."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from recsys_core.data.arrays import NO_TIME, Array
from recsys_core.data.dataset import Dataset
from recsys_core.data.merging import in_catalog, merge, without_users
from recsys_core.data.scale import Scale
from recsys_core.models.fitted import FittedModel
from recsys_core.models.fitting import fit_model
from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.feedback import log, plural

_MOST_GROWTH = 0.5  # since the last fit from nothing, so that the errors of resuming cannot pile up
_MOST_OFF_STEPS = 0.01  # the share of ratings that may lie between the steps of a scale


def check_updatable(model: FittedModel) -> None:
    """Refuse a model that has no history to change."""
    if model.is_anonymous or not model.load_history:
        cause = "is anonymous" if model.is_anonymous else "holds no ratings"
        remedy = "Update the full model that it was made from, or build it again."
        raise RecsysError(f"this model {cause}, so it has no history to change. {remedy}")


def updated(
    model: FittedModel, new: Dataset | None, forget: Sequence[str] = (), *, stored: bool = False
) -> FittedModel:
    """Fitted to its history and the new rows, less these users. With no change, it is a copy.

    `stored` is whether the rows are a server's events.
    """
    data = old = model.training_data()
    if new is not None:
        data = _grown(model, old, new, stored)
    users = data.catalog.users.locate(forget)
    if len(users := users[users != data.catalog.users.unknown]):
        data = replace(without_users(data, users), parent_scale=data.parent_scale)
        if not len(data):
            raise RecsysError("no other user is left to train on. Delete the model instead.")
        log.info("leaving out %s", plural(len(users), "user"))
    if data is old:
        log.info("nothing is new, or later than what the model has, so it stays as it is")
        return replace(model)

    if model.history.lost_times:
        log.warning(
            "model files of version 1 and 2 kept no times, so its %s now count as undated. Any "
            "accuracy that came from their times is lost; to keep it, build the model again",
            plural(len(old), "rating"),
        )
    start = model.fitted_afresh_to or len(old)
    if len(users) or len(data) > (1 + _MOST_GROWTH) * start:
        return fit_model(model.predictor, data)
    return replace(fit_model(model.predictor, data, before=model), fitted_afresh_to=start)


def _grown(model: FittedModel, old: Dataset, new: Dataset, stored: bool) -> Dataset:
    """With the rows that change something, and a note of what they are. With none, `old` itself."""
    # A few rows cannot show that their `title` is the item's, so only side tables replace one.
    catalog = old.catalog.updated(new.side_catalog or new.catalog, replacing=True)
    catalog = catalog.updated(new.catalog, replacing=False) if new.side_catalog else catalog
    data, fresh = merge(old, in_catalog(new, catalog), stored=stored)
    wider = [end for end in new.bounds if not model.scale.low <= end <= model.scale.high]
    if not (len(fresh) or len(fresh.unrated) or wider) and catalog is old.catalog:
        return old
    data = replace(
        data,
        codes=sorted({*old.codes, *new.codes}),
        parent_scale=None if old.is_log else _scale(model.scale, data.rating, wider),
        layout=replace(old.layout, describes=old.layout.describes or new.layout.describes),
    )

    def newcomers(side: str) -> str:
        before, after = (np.count_nonzero(getattr(own, f"{side}_counts")) for own in (model, data))
        return plural(int(after - before), f"new {side}")

    added = [plural(len(fresh), old.row_noun), newcomers("user"), newcomers("item")]
    added += [f"{plural(len(fresh.unrated), 'item')} seen without a rating"] * bool(fresh.unrated)
    known = len(new) + len(new.earlier) - len(fresh)
    left_out = f"; the model has {known:,} already, or a later one of their pair" * bool(known)
    log.info("adding %s%s", ", ".join(added), left_out)
    if old.is_log and (undated := int(np.count_nonzero(fresh.pairs.time == NO_TIME))):
        log.warning(
            "%s without a time: a log without times always adds up, so do not add it twice",
            plural(undated, "event"),
        )
    return data


def _scale(old: Scale, ratings: Array, bounds: list[float]) -> Scale:
    """The ends move only if the user widens them, and the steps only for many ratings off them."""
    if (
        not bounds
        and np.isin(ratings, np.array(old.levels, np.float32)).mean() > 1 - _MOST_OFF_STEPS
    ):
        return old
    low, high = min([old.low, *bounds]), max([old.high, *bounds])
    return Scale.of(np.append(ratings, np.array([low, high], np.float32)).clip(low, high))
