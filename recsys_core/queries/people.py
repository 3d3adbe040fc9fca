"""A person who is not in the data: from ratings by title, or from their export of another site."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from recsys_core.data.arrays import Array
from recsys_core.data.dataset import Dataset
from recsys_core.data.rows import Rows
from recsys_core.data.scale import Scale
from recsys_core.models.fitted import FittedModel
from recsys_core.queries.titles import TitleIndex
from recsys_core.runtime.errors import RecsysError, quoted
from recsys_core.runtime.feedback import log, plural

_USUAL_TOPS = (5, 10, 100)


@dataclass(frozen=True)
class Person:
    """One row of ratings by the model's indices, and further items that they have seen."""

    rated: Rows
    seen: Sequence[int] = ()

    @classmethod
    def of_ratings(
        cls, model: FittedModel, titles: TitleIndex, ratings: Mapping[Any, Any]
    ) -> "Person":
        """From titles as typed. Each must be found, and be rated on the model's scale."""
        if not (ratings := dict(ratings)):
            raise RecsysError("the new person has no ratings. Give at least one.")
        for title, rating in ratings.items():
            if (
                not isinstance(rating, Real)
                or not model.scale.low <= float(rating) <= model.scale.high
            ):
                raise RecsysError(
                    f"{quoted(title)} is rated {rating!r}. Use the scale {model.scale}."
                )
        found = {titles.find(title): rating for title, rating in ratings.items()}
        if len(found) < len(ratings):
            raise RecsysError("two of those titles are the same item. Rate it once.")
        for item in found:
            if not model.item_counts[item]:
                name = model.catalog.item_name(item)
                raise RecsysError(f"nobody in the training data has rated {name}. Leave it out.")
        return cls(_row(found))

    @classmethod
    def of_export(
        cls, model: FittedModel, titles: TitleIndex, export: Dataset, name: object
    ) -> "Person":
        """From one person's file. Titles that do not match exactly are counted, and left out."""
        export.notes.log(name)
        if (people := np.count_nonzero(export.user_counts)) > 1:
            raise RecsysError(f"{name}: it has the ratings of {people:,} people. Keep one's.")
        own, ratings = export.catalog, _on_scale(export.rating, model.scale, name)

        def match(item: int) -> int | None:
            return titles.match(own.titles[item] or own.items.labels[item], float(own.years[item]))

        matches = list(map(match, export.item.tolist()))
        found = {
            m: rating for m, rating in zip(matches, ratings.tolist(), strict=True) if m is not None
        }
        missed = [own.item_name(i) for i, m in zip(export.item, matches, strict=True) if m is None]
        if not found:
            cause = f"none of its titles, such as {quoted(missed[0])}, is rated in the data"
            raise RecsysError(f"{name}: {cause}. Use data that has them.")
        if missed:
            count = f"{len(missed):,} of {plural(len(export), 'title')}"
            log.warning("%s: could not match %s, such as %s", name, count, quoted(missed[0]))
        seen = map(match, export.unrated.item.tolist())
        return cls(_row(found), [item for item in seen if item is not None])


def _row(ratings: dict[int, Any]) -> Rows:
    items, values = np.array(list(ratings), np.int32), np.array(list(ratings.values()), np.float32)
    return Rows(np.array([0, len(items)]), items, values)


def _on_scale(ratings: Array, scale: Scale, name: object) -> Array:
    """One person need not use a scale's ends, so theirs is taken to be the usual one that fits."""
    top = next((top for top in _USUAL_TOPS if ratings.max() <= top), ratings.max())
    if top == scale.high or (ratings.max() == scale.high and ratings.min() >= scale.low):
        return scale.clip(ratings)
    log.warning(
        "%s: took the ratings to be out of %g, and moved them to the scale %s", name, top, scale
    )
    return scale.clip(scale.low + (ratings - 1) / (top - 1) * (scale.high - scale.low))
