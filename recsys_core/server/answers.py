"""Each route's work on one model, by the same calls as the commands make."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import compress

import numpy as np

from recsys_core.data.arrays import NO_TIME
from recsys_core.data.event_store import Event, EventStore
from recsys_core.models.fitted import check_gives_ratings
from recsys_core.models.ranking import ListRules
from recsys_core.queries import filters, predicting, recommending, similarity
from recsys_core.queries.model import Model
from recsys_core.queries.people import Person, checked_rating
from recsys_core.queries.spelling import Row, rows_of
from recsys_core.runtime.errors import RecsysError
from recsys_core.server import schemas
from recsys_core.server.errors import Refusal, in_field, in_rows
from recsys_core.tables import values

_LEAST_DATE = 19000101


def users_list(model: Model, user: str, rules: ListRules, *, why: bool = False) -> list[Row]:
    """From the model alone."""
    return rows_of(next(recommending.for_users(model, user, rules, why=why)))


def any_list(model: Model, store: EventStore | None, asked: schemas.ListRequest) -> list[Row]:
    """From the model, the user's stored events and the history that is given."""
    if asked.user is None and asked.history is None:
        raise Refusal(422, ["body"], "say for whom: give `user`, `history` or both.")
    rules = _rules(model, asked)
    events = store.of_user(asked.user) if store and asked.user else []
    if asked.user and not (events or asked.history or model.is_anonymous):
        return users_list(model, asked.user, rules, why=asked.reasons)
    person = Person.of_user(model, asked.user, events) if asked.user else Person()
    if asked.history:
        with in_field("body", "history"):
            _check_titles(model, asked.history)
        follow = partial(person.followed_by, model, model.titles)
        person = in_rows(follow, list(map(vars, asked.history)), ["body", "history"])
    return rows_of(recommending.for_person(model, person, rules, why=asked.reasons))


def _rules(model: Model, asked: schemas.ListRequest) -> ListRules:
    masks = []
    for name in ("genre", "only", "exclude"):
        with in_field("body", name):
            masks += filters.item_masks(model.catalog, **{name: getattr(asked, name)})
    return ListRules.of(asked.n, masks, asked.include_seen, asked.diversity)


def _check_titles(model: Model, history: Sequence[schemas.Entry]) -> None:
    ids, most = model.catalog.items, schemas.TITLES_IN_A_HISTORY
    if np.count_nonzero(ids.locate([entry.item for entry in history]) == ids.unknown) > most:
        raise RecsysError(f"over {most} of its items are no known id. Give ids, and not titles.")


def predictions(model: Model, pairs: Sequence[schemas.Pair]) -> list[Row]:
    """Each pair with the fields that it came with, and its `prediction`."""
    with in_field("path"):
        check_gives_ratings(model.predictor, is_log=model.is_log)
    users, items = [pair.user for pair in pairs], [pair.item for pair in pairs]
    given_times = partial(predicting.given_times, model=model)
    times = in_rows(given_times, [pair.time for pair in pairs], ["body"], "time")
    asked = predicting.pairs_of(model, users, items, times.view("datetime64[s]"))
    ratings = model.predict_pairs(asked).round(6).tolist()
    given = (
        {name: value for name, value in pair if name in pair.model_fields_set} for pair in pairs
    )
    return [row | {"prediction": rating} for row, rating in zip(given, ratings, strict=True)]


def neighbours(model: Model, asked: schemas.ItemQuery) -> list[Row]:
    """The items nearest to one."""
    with in_field("query", "item", status=404):
        [item] = model.titles.find_all([asked.item])
        return [*similarity.similar(model, item, asked.n)]


def titles(model: Model, asked: schemas.SearchQuery) -> list[Row]:
    """The items that match what has been typed."""
    catalog, found = model.catalog, model.titles.search(asked.q, asked.n)
    return [{"item": catalog.items.labels[item], "title": catalog.title(item)} for item in found]


def stored(model: Model, store: EventStore, events: Sequence[schemas.NewEvent]) -> int:
    """Check every event, and then store them all. Returns how many were no repeats."""
    for at, event in enumerate(events):
        if not (event.rating is None or model.is_log or event.rating in model.codes):
            with in_field("body", at, "rating"):
                checked_rating(event.rating, event.item, model)
    times = in_rows(partial(_seconds, model), [event.time for event in events], ["body"], "time")
    dated = zip(events, times, strict=True)
    return store.add([Event(**vars(event))._replace(time=time) for event, time in dated])


def _seconds(model: Model, times: Sequence[str | float | None]) -> list[float | None]:
    """As a file's, but that a small number is no year or spreadsheet day.

    Fractions order two ratings of a pair. A fit counts a log's events by whole seconds.
    """
    small = [isinstance(time, int | float) and abs(time) < _LEAST_DATE for time in times]
    texts = [
        "" if own or time is None else str(time) for time, own in zip(times, small, strict=True)
    ]
    whole = values.Clock(model.layout.dates, streaming=True).seconds(texts)
    seconds = np.where(whole == NO_TIME, np.nan, values.with_fractions(whole, texts))
    seconds[small] = list(compress(times, small))
    seconds = np.floor(seconds) if model.is_log else seconds
    return [None if math.isnan(own) else own for own in seconds.tolist()]
