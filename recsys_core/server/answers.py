"""Each route's work on one model, by the same calls as the commands make."""

from collections.abc import Sequence

import numpy as np

from recsys_core.data.arrays import NO_TIME
from recsys_core.data.event_store import Event, EventStore
from recsys_core.models.fitted import check_gives_ratings
from recsys_core.models.ranking import ListRules
from recsys_core.queries import filters, predicting, recommending, similarity
from recsys_core.queries.model import Model
from recsys_core.queries.people import Person, checked_rating
from recsys_core.queries.spelling import Row, rows_of
from recsys_core.runtime.errors import BadValue, RecsysError
from recsys_core.server import schemas
from recsys_core.server.errors import Refusal, in_field
from recsys_core.tables import values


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
            person = person.followed_by(model, model.titles, list(map(vars, asked.history)))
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
    with in_field("body", "time"):
        asked = predicting.pairs_of(model, users, items, [pair.time for pair in pairs])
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
    dated = zip(events, _seconds(model, [event.time for event in events]), strict=True)
    return store.add([Event(**vars(event))._replace(time=time) for event, time in dated])


def _seconds(model: Model, times: Sequence[str | float | None]) -> list[float | None]:
    """With their fractions, which tell two events apart. A small number is no year here."""
    small: dict[object, float] = {
        t: t for t in times if isinstance(t, int | float) and abs(t) < values.CLEARLY_EPOCH
    }
    others = [time for time in times if time is not None and time not in small]
    texts = list(map(str, others))
    try:
        whole = values.Clock(model.layout.dates, streaming=True).seconds(texts)
    except BadValue as error:
        row = [times.index(others[texts.index(error.value)])] if error.value in texts else []
        raise Refusal(422, ["body", *row, "time"], str(error)) from error
    read = zip(others, values.with_fractions(whole, texts).tolist(), whole != NO_TIME, strict=True)
    seconds: dict[object, float] = {time: exact for time, exact, is_time in read if is_time}
    return [seconds.get(time, small.get(time)) for time in times]
