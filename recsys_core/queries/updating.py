"""From the data and the ids that a user gives to an updated model."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from recsys_core.data.dataset import NO_PAIRS, Dataset
from recsys_core.data.event_store import EventStore, is_event_store
from recsys_core.data.ids import Ids, cell_text
from recsys_core.models import updating
from recsys_core.models.fitted import FittedModel
from recsys_core.queries.filters import one_or_more
from recsys_core.runtime.errors import Option, RecsysError, quoted
from recsys_core.runtime.feedback import log, plural
from recsys_core.sources.loading import data_source, uncached
from recsys_core.sources.workspace import Workspace
from recsys_core.tables import codes
from recsys_core.tables.options import Precedent

_OF_TRAINING = {"holdout", "split", "seed", "keep_known", "min_item_ratings", "min_user_ratings"}


def update(
    model: FittedModel,
    data: Any,
    reading: Mapping[str, Any],
    forget: Any = None,
    events: str | Path | None = None,
    keep: Callable[[FittedModel], None] = lambda _: None,
) -> FittedModel:
    """The model with the data added and the users forgotten. Their events go once it is kept."""
    updating.check_updatable(model)
    users = [] if forget is None else list(map(cell_text, one_or_more(forget, "forget")))
    if events and not users:
        raise RecsysError(
            f"{Option('events')} is where {Option('forget')} deletes events. To add those of a "
            f"store, give {Option('data', str(events))}."
        )
    if data is None and not users:
        raise RecsysError(
            f"nothing to do. Give new rows as {Option('data')}, or {Option('forget')}."
        )
    for name in sorted(reading.keys() & _OF_TRAINING):
        raise RecsysError(f"an update takes all of the new rows. Leave out {Option(name)}.")
    for name in sorted(reading.keys() & {"items", "users"} if data is None else ()):
        raise RecsysError(f"{Option(name)} describes new rows. Give them as {Option('data')}.")

    store = EventStore(Path(events)) if events else None
    new = None if data is None else _additions(model, data, reading)
    known = [own.catalog.users for own in (model, new) if own is not None]
    for user in users:  # a typo must not pass for a deletion
        if not (any(user in ids.labels for ids in known) or (store and store.has(user))):
            raise RecsysError(f"user {quoted(user)} is not known, so nothing was changed.")

    stored = isinstance(data, str | Path) and is_event_store(Path(data).expanduser())
    keep(result := updating.updated(model, new, users, stored=stored))
    if store:
        log.info("deleted %s from %s", plural(store.forget(users), "event"), events)
    elif users:
        remedy = Option("events", str(data)) if stored else Option("events")
        log.warning("any stored events of theirs will come back, unless you give %s", remedy)
    return result


def _additions(model: FittedModel, data: Any, reading: Mapping[str, Any]) -> Dataset:
    """Ratings for a model of ratings, and events for one of a log."""
    precedent = Precedent(model.is_log, model.scale, model.codes, model.layout)
    options = uncached(data, {"dates": model.layout.dates, **reading})
    options = replace(options, precedent=precedent)
    source = data_source(options, Workspace.of(options))
    (new := source.load()).notes.log(source.name)
    if new.layout.roles and not (new.layout.names or reading.get("columns")):
        _check_not_swapped(model, new, source.name)

    # A `Dataset` that was loaded before, or that a reader made whole, has not met the precedent.
    if model.is_log:
        if not new.is_log:
            ones = np.ones_like(new.rating)
            new = replace(new, rating=ones, is_log=True, unrated=NO_PAIRS, codes=[], bounds=[])
        if len(new) and not new.has_weights and (usual := model.interest.liked) > 1:
            log.warning("with no weights, each event counts 1; the model's median is %g", usual)
        return new
    if new.is_log:
        raise RecsysError(f"{source.name}: it is a log, and the model needs ratings. Give those.")
    not_rated = codes.by_precedent(codes.count_levels(new.rating), options.read_options)
    coded = np.isin(new.rating, np.array(not_rated, np.float32))
    unrated = new.unrated.followed_by(new.pairs[coded])
    bounds = options.read_options.bounds
    return replace(new.select(~coded), unrated=unrated, codes=not_rated, bounds=bounds)


def _check_not_swapped(model: FittedModel, new: Dataset, name: str) -> None:
    """Without a header, only the ids can show that the item stands before the user."""

    def mostly_known(ids: Ids, among: Ids) -> bool:
        return 2 * int(np.count_nonzero(among.locate(ids.labels) != among.unknown)) > ids.unknown

    users, items, known = new.catalog.users, new.catalog.items, model.catalog
    if mostly_known(users, known.users) or mostly_known(items, known.items):
        return
    signs = {
        "its users are the model's items": mostly_known(users, known.items),
        "its items are the model's users": mostly_known(items, known.users),
    }
    found = [sign for sign, holds in signs.items() if holds]
    # Where users and items are numbered alike, a new one often has an id of the other side.
    if len(found) == 2 or (found and set(known.users.labels).isdisjoint(known.items.labels)):
        raise RecsysError(
            f"{name}: it has no header, and {', and '.join(found)}. "
            f"Give the order of its columns, with {Option('columns')}."
        )
