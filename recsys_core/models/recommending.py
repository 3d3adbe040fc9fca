"""Recommendations with ids and titles."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from recsys_core.compute.cluster import Shipped, task_map
from recsys_core.data.arrays import Array, spans
from recsys_core.data.ids import id_text
from recsys_core.data.rows import Rows
from recsys_core.models import ranking
from recsys_core.models.files import model_arrays, model_from_arrays
from recsys_core.models.model import Model
from recsys_core.plugins.registry import Registry
from recsys_core.runtime.errors import RecsysError, quoted, unknown
from recsys_core.runtime.feedback import log, plural, track

COLUMNS = ["user", "item", "title", "score"]
NEW_PERSON = "you"
_USERS_IN_A_TASK = 2048
_ROWS_IN_A_TASK = 200_000


@dataclass
class _Job(Shipped):
    model: Model
    n: int
    allowed: Array

    def packed(self) -> Any:
        return model_arrays(self.model), self.n, self.allowed

    @classmethod
    def unpacked(cls, packed: Any, registry: Registry) -> "_Job":
        return cls(model_from_arrays(packed[0], registry, "the model"), *packed[1:])


def _top(job: _Job, users: Array) -> tuple[Array, Array]:
    return ranking.top_for_users(job.model, users, job.n, job.allowed)


def recommend(
    model: Model,
    users: Any,
    n: int,
    ratings: Mapping[Any, float] | None = None,
    genres: Sequence[str] = (),
    cluster: tuple[str, Registry] | None = None,
) -> Iterator[list[dict[str, Any]]]:
    """Rows for these users, for all (None) or for a new person, a batch of users at a time."""
    if n < 1:
        raise RecsysError(f"-n {n} asks for nothing. Use 1 or more.")
    allowed = _allowed(model, genres)
    if ratings is not None:
        if users is not None:
            raise RecsysError("give a user or a new person's ratings, not both.")
        lists = ranking.top_for_person(model, _person(model, dict(ratings)), n, allowed)
        yield _rows(model, [NEW_PERSON], *lists)
        return
    labels, index = _users(model, users)
    size = max(1, min(_USERS_IN_A_TASK, _ROWS_IN_A_TASK // min(n, len(allowed))))
    batches = list(spans(len(index), size))
    results = task_map(_top, _Job(model, n, allowed), [index[span] for span in batches], cluster)
    for span, lists in zip(batches, track(results, "Recommending", len(batches)), strict=True):
        yield _rows(model, labels[span], *lists)


def _users(model: Model, users: Any) -> tuple[list[str], Array]:
    ids, counts = model.basis.catalog.users, model.basis.user_counts
    if users is None:
        index = np.flatnonzero(counts)
        return ids.take(index), index
    labels = [id_text(user) for user in ([users] if np.isscalar(users) else users)]
    index = ids.locate(labels)
    if strangers := np.count_nonzero(counts[index] == 0):
        who = f"user {quoted(labels[0])}" if len(labels) == 1 else plural(int(strangers), "user")
        log.warning("%s: unknown, so these are popular, well-rated items", who)
    return labels, index


def _allowed(model: Model, genres: Sequence[str]) -> Array:
    """The rated items that have every one of these genres."""
    tags, allowed = model.basis.catalog.genres, model.basis.item_counts > 0
    names = [name.casefold() for name in tags.names]
    for genre in genres:
        if genre.strip().casefold() not in names:
            raise unknown("genre", genre, tags.names)
        tagged = tags.rows.row[tags.rows.index == names.index(genre.strip().casefold())]
        allowed &= np.bincount(tagged, minlength=len(allowed)) > 0
    return allowed


def _person(model: Model, ratings: Mapping[Any, Any]) -> Rows:
    scale = model.basis.scale
    if not ratings:
        raise RecsysError("the new person has no ratings. Give at least one.")
    for title, rating in ratings.items():
        if not isinstance(rating, Real) or not scale.low <= float(rating) <= scale.high:
            raise RecsysError(f"{quoted(title)} is rated {rating!r}. Use the scale {scale}.")
    found = {model.titles.find(title): rating for title, rating in ratings.items()}
    if len(found) < len(ratings):
        raise RecsysError("two of those titles are the same item. Rate it once.")
    for item in found:
        if not model.basis.item_counts[item]:
            name = model.basis.catalog.item_name(item)
            raise RecsysError(f"nobody in the training data has rated {name}. Leave it out.")
    items, values = np.array(list(found), np.int32), np.array(list(found.values()), np.float32)
    return Rows(np.array([0, len(found)]), items, values)


def _rows(model: Model, users: list[str], items: Array, scores: Array) -> list[dict[str, Any]]:
    catalog = model.basis.catalog
    labels = catalog.items.labels
    titles = {item: catalog.title(item) for item in np.unique(items).tolist()}
    lists = zip(users, items.tolist(), scores.astype(float).round(6).tolist(), strict=True)
    return [
        {"user": user, "item": labels[item], "title": titles[item], "score": score}
        for user, own_items, own_scores in lists
        for item, score in zip(own_items, own_scores, strict=True)
        if item >= 0
    ]
