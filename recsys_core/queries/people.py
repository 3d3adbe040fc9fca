"""A history as a person gives it: ratings by title, items in order, or another site's export."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from recsys_core.data.arrays import NO_TIME, Array
from recsys_core.data.dataset import Dataset
from recsys_core.data.histories import Histories
from recsys_core.data.ids import cell_text
from recsys_core.data.rows import Rows
from recsys_core.data.scale import Scale
from recsys_core.models.fitted import FittedModel
from recsys_core.runtime.errors import Option, RecsysError, quoted
from recsys_core.runtime.feedback import log, plural

if TYPE_CHECKING:
    from recsys_core.queries.titles import TitleIndex

NEW_PERSON = "you"
_USUAL_TOPS = (5, 10, 100)
_STARS = Scale(1, 5, [])


@dataclass(frozen=True)
class Person:
    """What someone did, by the model's indices."""

    values: dict[int, float] = field(default_factory=dict)
    """Each item's rating, or its weight."""
    times: dict[int, int] = field(default_factory=dict)
    seen: Sequence[int] = ()
    """Further items, which are only kept out of their list."""
    label: str = NEW_PERSON
    user: Array | None = None
    """Their one index, if the model knows them."""

    @classmethod
    def of_user(cls, model: FittedModel, user: object) -> "Person":
        """As the model holds them. Of an unknown id, that is nothing."""
        if not (label := cell_text(user)):
            raise RecsysError("the user is missing: None, NaN or empty. Leave it out.")
        index = model.catalog.users.locate([label])
        own = model.history.of_users(index, model.interest)
        items = own.index.tolist()
        times = {} if own.time is None else dict(zip(items, own.time.tolist(), strict=True))
        seen = [item for rows in own.barred[1:] for item in rows.index.tolist()]
        values = dict(zip(items, own.value.tolist(), strict=True))
        return cls(values, times, seen, label, index if items else None)

    def followed_by(
        self, model: FittedModel, titles: "TitleIndex", history: Sequence[Any]
    ) -> "Person":
        """With these items after all that they did before, oldest first. A rating stays."""
        values, times = dict(self.values), dict(self.times)
        latest = max([0, *times.values()])
        for step, item in enumerate(titles.find_all(history), 1):
            if model.is_log or item not in values:
                values[item] = values.get(item, 0) + model.interest.liked
            times[item] = latest + step
        return replace(self, values=values, times=times)

    def history(self, model: FittedModel) -> Histories:
        """The one row that a ranker is asked about."""
        rated = _row(self.values)
        time = np.array([self.times.get(item, NO_TIME) for item in self.values], np.int64)
        barred = rated, _row(dict.fromkeys(self.seen, 1))
        return Histories(*rated.arrays, model.interest(rated.value), time, barred)

    @classmethod
    def of_ratings(
        cls, model: FittedModel, titles: "TitleIndex", ratings: Mapping[Any, Any]
    ) -> "Person":
        """From titles as typed. Each must be found, and be rated on the model's scale."""
        if model.is_log:
            cause = "the data is a log, which has no ratings"
            raise RecsysError(f"{cause}. Give the items that they took with {Option('history')}.")
        if not (ratings := dict(ratings)):
            raise RecsysError("the new person has no ratings. Give at least one.")
        for title, rating in ratings.items():
            low, high = model.scale.low, model.scale.high
            rounding = 1e-6 * max(abs(low), abs(high))  # the ends were kept as float32
            if not (
                isinstance(rating, Real) and low - rounding <= float(rating) <= high + rounding
            ):
                raise RecsysError(
                    f"{quoted(title)} is rated {rating!r}. Use the scale {model.scale}."
                )
        found = {titles.find(title): rating for title, rating in ratings.items()}
        if len(found) < len(ratings):
            raise RecsysError("two of those titles are the same item. Rate it once.")
        for item in found:
            if not (model.item_counts[item] or model.predictor.ranks_new_items):
                name = model.catalog.item_name(item)
                raise RecsysError(f"nobody in the training data has rated {name}. Leave it out.")
        return cls(found)

    @classmethod
    def of_export(
        cls, model: FittedModel, titles: "TitleIndex", export: Dataset, name: object
    ) -> "Person":
        """From one person's file. Titles that do not match exactly are counted, and left out."""
        export.notes.log(name)
        if (people := np.count_nonzero(export.user_counts)) > 1:
            raise RecsysError(f"{name}: it has the ratings of {people:,} people. Keep one's.")
        export = export.per_pair
        own, ratings = export.catalog, _values(export, model, name)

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
        times = dict(zip(matches, export.pairs.time.tolist(), strict=True))
        dated = {item: times[item] for item in found}
        return cls(found, dated, [item for item in seen if item is not None])


def _row(ratings: dict[int, Any]) -> Rows:
    items, values = np.array(list(ratings), np.int32), np.array(list(ratings.values()), np.float32)
    return Rows(np.array([0, len(items)]), items, values)


def _values(export: Dataset, model: FittedModel, name: object) -> Array:
    """In the model's terms. To a model of a log, an item rated low is one without interest."""
    if export.is_log:
        return _of_weights(export, model)
    if model.is_log:
        liked = _on_scale(export.rating, _STARS, name) >= 3
        return np.asarray(liked * model.interest.liked)
    return _on_scale(export.rating, model.scale, name)


def _of_weights(export: Dataset, model: FittedModel) -> Array:
    """A log's weights, in which the person's usual one is a like unless the units are shared."""
    weights, liked, own = export.rating, model.interest.liked, export.interest
    if not model.interest.usual_amount:
        # From the middle of the scale to its top, since few plays are no dislike.
        return model.scale.clip(liked + (model.scale.high - liked) * (own(weights).clip(0, 2) - 1))
    if not export.has_weights:  # each event counts as it does in `followed_by`
        return weights * liked
    same_units = model.scale.low <= own.liked <= model.scale.high
    return weights if same_units else weights * (liked / own.liked)


def _on_scale(ratings: Array, scale: Scale, name: object) -> Array:
    """One person need not use a scale's ends, so theirs is taken to be the usual one that fits."""
    top = next((top for top in _USUAL_TOPS if ratings.max() <= top), ratings.max())
    if top == scale.high or (ratings.max() == scale.high and ratings.min() >= scale.low):
        return scale.clip(ratings)
    log.warning(
        "%s: took the ratings to be out of %g, and moved them to the scale %s", name, top, scale
    )
    return scale.clip(scale.low + (ratings - 1) / (top - 1) * (scale.high - scale.low))
