"""A history as a person gives it: ratings by title, items in order, or another site's export."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from recsys_core.data.arrays import NO_TIME, Array
from recsys_core.data.dataset import Dataset, Pairs
from recsys_core.data.duplicates import without_duplicates
from recsys_core.data.event_store import Event
from recsys_core.data.histories import Histories
from recsys_core.data.ids import cell_text
from recsys_core.data.rows import Rows
from recsys_core.data.scale import Scale
from recsys_core.models.fitted import FittedModel
from recsys_core.queries.predicting import given_times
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
    def of_user(cls, model: FittedModel, user: object, events: Sequence[Event] = ()) -> Person:
        """As the model holds them, or as it would after an update with these events of theirs."""
        if not (label := cell_text(user)):
            raise RecsysError("the user is missing: None, NaN or empty. Leave it out.")
        index = model.catalog.users.locate([label])
        own = model.training_data(index.item())
        if events:
            from recsys_core.data.merging import merge  # it loads numba

            own = merge(own, _rows(events, index.item(), model), stored=True)[0]
        items = own.item.tolist()
        values, times = (
            dict(zip(items, c.tolist(), strict=True)) for c in (own.rating, own.pairs.time)
        )
        known = index if model.user_counts[index.item()] else None
        return cls(values, times, own.unrated.item.tolist(), label, known)

    def followed_by(
        self, model: FittedModel, titles: "TitleIndex", history: Sequence[Any]
    ) -> Person:
        """With these entries after all that they did before, oldest first.

        An entry is an item, which counts as liked unless it is rated already, or a mapping with
        `item` and any `rating` and `time`. Ratings in a row without times are one sitting.
        """
        entries = list(map(_entry, history))
        items = titles.find_all([entry["item"] for entry in entries])
        dates = given_times([entry.get("time") for entry in entries], model).tolist()
        values, times, seen = dict(self.values), dict(self.times), list(self.seen)
        latest, sitting = max([0, *times.values()]), False
        for entry, item, date in zip(entries, items, dates, strict=True):
            if (rating := entry.get("rating")) is None:
                if model.is_log or item not in values:
                    values[item] = values.get(item, 0) + model.interest.liked
            elif rating in model.codes:
                seen.append(item)
                continue
            else:
                values[item] = checked_rating(rating, entry["item"], model)
            step = not (sitting and rating is not None)
            times[item] = latest + step if date == NO_TIME else date
            latest, sitting = max(latest, times[item]), rating is not None and date == NO_TIME
        return replace(self, values=values, times=times, seen=seen)

    def history(self, model: FittedModel) -> Histories:
        """The one row that a ranker is asked about."""
        rated = _row(self.values)
        time = np.array([self.times.get(item, NO_TIME) for item in self.values], np.int64)
        barred = rated, _row(dict.fromkeys(self.seen, 1))
        return Histories(*rated.arrays, model.interest(rated.value), time, barred)

    @classmethod
    def of_ratings(
        cls, model: FittedModel, titles: "TitleIndex", ratings: Mapping[Any, Any]
    ) -> Person:
        """From titles as typed. Each must be found, and be rated on the model's scale."""
        if not (ratings := dict(ratings)):
            raise RecsysError("the new person has no ratings. Give at least one.")
        for title, rating in ratings.items():
            checked_rating(rating, title, model)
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
    ) -> Person:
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


def checked_rating(rating: Any, item: object, model: FittedModel) -> float:
    """The rating, provided that it is on the model's scale."""
    if model.is_log:
        cause = "the data is a log, which has no ratings"
        raise RecsysError(f"{cause}. Give only the items that they took, with {Option('history')}.")
    low, high = model.scale.reach
    if not (isinstance(rating, Real) and low <= float(rating) <= high):
        raise RecsysError(f"{quoted(item)} is rated {rating!r}. Use the scale {model.scale}.")
    return float(rating)


def _entry(given: Any) -> Mapping[str, Any]:
    if not isinstance(given, Mapping):
        return {"item": given}
    if "item" not in given or given.keys() - {"item", "rating", "time"}:
        raise RecsysError(f"{quoted(given)} is no entry of a history. Give item, rating and time.")
    return given


def _rows(events: Sequence[Event], user: int, model: FittedModel) -> Dataset:
    """One user's events, oldest first, as an update would read them. Unknown items say nothing."""
    _, labels, ratings, weights, times, _ = zip(*events, strict=True)
    item = model.catalog.items.locate(labels)
    pairs = Pairs.of(np.full(len(item), user), item, np.floor(times).astype(np.int64))
    value, known = (
        np.array(weights if model.is_log else ratings, np.float32),
        item != model.catalog.items.unknown,
    )
    if model.is_log:
        value, unrated = np.nan_to_num(value, nan=1), np.zeros_like(known)
    else:
        unrated = np.isnan(value) | np.isin(value, np.array(model.codes, np.float32))
    data = Dataset(
        pairs.user,
        item,
        value,
        pairs.time,
        model.catalog,
        pairs[known & unrated],
        is_log=model.is_log,
    ).select(known & ~unrated)
    return data if model.is_log else without_duplicates(data, None)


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
