"""Recommendations with ids and titles, a batch of columns at a time."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from recsys_core.data.arrays import Array, spans
from recsys_core.data.histories import Histories
from recsys_core.data.ids import cell_text
from recsys_core.models import ranking, reasons
from recsys_core.models.fitted import FittedModel
from recsys_core.models.fitting import ranker_of
from recsys_core.models.ranking import ListRules
from recsys_core.queries.people import Person
from recsys_core.runtime.errors import Option, RecsysError, quoted
from recsys_core.runtime.feedback import log, plural, track
from recsys_core.runtime.threads import TaskMap

Batch = dict[str, list[Any]]
"""`user`, `item`, `title`, `score` and, if reasons are asked for, `because`."""
TYPES = {"user": str, "item": str, "title": str, "score": float, "because": list}
_USERS_IN_A_TASK = 2048
_ROWS_IN_A_TASK = 200_000


def for_users(
    model: FittedModel, users: Any, rules: ListRules, *, why: bool = False, tasks: TaskMap = map
) -> Iterator[Batch]:
    """The lists of these users, or of all (`...`). There is always at least one batch."""
    labels, index = _find_users(model, users)
    size = max(1, min(_USERS_IN_A_TASK, _ROWS_IN_A_TASK // min(rules.n, len(model.item_counts))))
    work = partial(_of_users, model, rules, why)
    if len(index) <= size and tasks is map:
        yield _batch(model, labels, *work(index))
        return
    ranking.prepare(model, rules)
    batches = list(spans(len(index), size))
    results = track(tasks(work, [index[span] for span in batches]), "Recommending", len(batches))
    for span, lists in zip(batches, results, strict=True):
        yield _batch(model, labels[span], *lists)


def for_person(model: FittedModel, person: Person, rules: ListRules, *, why: bool = False) -> Batch:
    """The list of someone whose history the model does not hold, or not all of it."""
    history = person.history(model)
    items, scores = ranking.top_items(model, history, person.user, rules)
    return _batch(
        model, [person.label], items, scores, _because(model, history, items) if why else None
    )


def _find_users(model: FittedModel, users: Any) -> tuple[list[str], Array]:
    """The id and the index of one user, of several or of all (`...`)."""
    ids, counts = model.catalog.users, model.user_counts
    if model.is_anonymous:
        cause = "the model is anonymous, and knows no user"
        raise RecsysError(f"{cause}. Give a person's items with {Option('history')}.")
    if users is ...:
        index = np.flatnonzero(counts)
        return ids.take(index), index
    several = not isinstance(users, str | bytes) and isinstance(users, Iterable)
    if "" in (labels := list(map(cell_text, users if several else [users]))):
        raise RecsysError("a user is missing: None, NaN or empty. For everyone, leave user out.")
    index = ids.locate(labels)
    if strangers := counts.take(index).tolist().count(0):
        who = f"user {quoted(labels[0])}" if len(labels) == 1 else plural(strangers, "user")
        log.warning("%s: unknown, so these are popular items", who)
    return labels, index


def _of_users(
    model: FittedModel, rules: ListRules, why: bool, users: Array
) -> tuple[Array, Array, Array | None]:
    items, scores = ranking.top_for_users(model, users, rules)
    if not why:
        return items, scores, None
    return items, scores, _because(model, model.history.of_users(users, model.interest), items)


def _because(model: FittedModel, histories: Histories, items: Array) -> Array:
    return reasons.strongest(ranker_of(model), histories, items)


def _batch(
    model: FittedModel, users: list[str], items: Array, scores: Array, because: Array | None
) -> Batch:
    catalog, labels = model.catalog, model.catalog.items.labels
    listed: Any = 0  # one full list is asked for often, and a mask would slow it down
    if len(users) == 1 and -1 not in (flat := items[0].tolist()):
        whose = users * len(flat)
    else:
        flat = items[listed := items >= 0].tolist()
        whose = [users[row] for row in listed.nonzero()[0].tolist()]
    batch: Batch = {
        "user": whose,
        "item": [labels[item] for item in flat],
        "title": list(map(catalog.title, flat)),
        "score": _rounded(scores[listed].astype(float)),
    }
    if because is not None:
        causes = because[listed]
        names = {
            at: catalog.title(at) or labels[at] for at in np.unique(causes[causes >= 0]).tolist()
        }
        batch["because"] = [[names[at] for at in own if at >= 0] for own in causes.tolist()]
    return batch


def _rounded(scores: Array) -> list[float]:
    """To six places, or to twelve where that would leave nothing, as far down a filled list."""
    rounded: list[float] = scores.round(6).tolist()
    return rounded if all(rounded) else list(np.where(rounded, rounded, scores.round(12)).tolist())
