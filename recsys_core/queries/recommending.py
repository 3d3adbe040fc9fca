"""Recommendations with ids and titles."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from recsys_core.data.arrays import Array, spans
from recsys_core.data.ids import cell_text
from recsys_core.models import ranking
from recsys_core.models.fitted import FittedModel
from recsys_core.queries.similarity import check_length
from recsys_core.runtime.errors import RecsysError, quoted, unknown
from recsys_core.runtime.feedback import log, plural, track
from recsys_core.runtime.threads import TaskMap

if TYPE_CHECKING:
    from recsys_core.queries.people import Person

COLUMNS = ["user", "item", "title", "score"]
NEW_PERSON = "you"
_USERS_IN_A_TASK = 2048
_ROWS_IN_A_TASK = 200_000


def for_users(
    model: FittedModel, users: Any, n: int, genres: Sequence[str] = (), tasks: TaskMap = map
) -> Iterator[list[dict[str, Any]]]:
    """Rows with `COLUMNS` for these users or for all (`...`), a batch of users at a time."""
    check_length(n)
    allowed, (labels, index) = _allowed(model, genres), _users(model, users)
    size = max(1, min(_USERS_IN_A_TASK, _ROWS_IN_A_TASK // min(n, len(allowed))))
    batches = list(spans(len(index), size))
    work = partial(ranking.top_for_users, model, n=n, allowed=allowed)
    results = tasks(work, [index[span] for span in batches])
    for span, lists in zip(batches, track(results, "Recommending", len(batches)), strict=True):
        yield _rows(model, labels[span], *lists)


def for_person(
    model: FittedModel, person: "Person", n: int, genres: Sequence[str] = ()
) -> list[dict[str, Any]]:
    """The same rows for someone who is not in the data."""
    check_length(n)
    allowed = _allowed(model, genres)
    allowed[list(person.seen)] = False
    return _rows(model, [NEW_PERSON], *ranking.top_for_person(model, person.rated, n, allowed))


def _users(model: FittedModel, users: Any) -> tuple[list[str], Array]:
    ids, counts = model.catalog.users, model.user_counts
    if users is ...:
        index = np.flatnonzero(counts)
        return ids.take(index), index
    several = isinstance(users, Iterable) and not isinstance(users, str | bytes)
    if "" in (labels := list(map(cell_text, users if several else [users]))):
        raise RecsysError("a user is missing: None, NaN or empty. For everyone, leave user out.")
    index = ids.locate(labels)
    if strangers := np.count_nonzero(counts[index] == 0):
        who = f"user {quoted(labels[0])}" if len(labels) == 1 else plural(int(strangers), "user")
        log.warning("%s: unknown, so these are popular, well-rated items", who)
    return labels, index


def _allowed(model: FittedModel, genres: Sequence[str]) -> Array:
    """The rated items that have every one of these genres."""
    tags, allowed = model.catalog.genres, model.item_counts > 0
    names = [name.casefold() for name in tags.names]
    for genre in genres:
        if genre.strip().casefold() not in names:
            raise unknown("genre", genre, tags.names)
        tagged = tags.rows.row[tags.rows.index == names.index(genre.strip().casefold())]
        allowed &= np.bincount(tagged, minlength=len(allowed)) > 0
    return allowed


def _rows(
    model: FittedModel, users: list[str], items: Array, scores: Array
) -> list[dict[str, Any]]:
    catalog = model.catalog
    labels = catalog.items.labels
    titles = {item: catalog.title(item) for item in np.unique(items).tolist()}
    lists = zip(users, items.tolist(), scores.astype(float).round(6).tolist(), strict=True)
    return [
        {"user": user, "item": labels[item], "title": titles[item], "score": score}
        for user, own_items, own_scores in lists
        for item, score in zip(own_items, own_scores, strict=True)
        if item >= 0
    ]
