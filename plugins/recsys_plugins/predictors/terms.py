"""The terms of `effects`: how each groups the ratings, fits its effect and looks it up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from recsys_core import (
    DAY,
    NO_TIME,
    Anonymiser,
    Array,
    Catalog,
    Dataset,
    Option,
    Pairs,
    RecsysError,
    find,
    pair_keys,
    totals,
)

TermName = Literal[
    "item", "user", "year", "release", "genres", "genre", "user-genres", "user-day", "item-week"
]
NO_GROUP = np.iinfo(np.int64).min
_WEEK = 7 * DAY


@dataclass(frozen=True)
class Features:
    """Each item's release year and combination of genres."""

    release: Array
    combination: Array
    unknown_user: int

    @classmethod
    def of(cls, catalog: Catalog, terms: Sequence[str]) -> Features:
        """The combinations are slow to find, so only terms that use them get them."""
        wanted = any(name.endswith("genres") for name in terms)
        codes = catalog.genres.combinations[0] if wanted else np.zeros(len(catalog.years), np.int32)
        return cls(catalog.years, codes, catalog.users.unknown)


@dataclass(frozen=True)
class Effect:
    """One term as fitted: a value for each index, or for each of the sorted `keys`."""

    values: Array
    keys: Array | None = None
    shrink: float = 0.0


@dataclass(frozen=True)
class Term:
    """One way to group ratings. `needs` names what the data must have for it."""

    needs: str = ""

    def check(self, name: str, train: Dataset) -> None:
        """Refuse data that lacks what the term needs."""
        has = {
            "times": lambda: train.has_times,
            "genres": lambda: bool(train.catalog.genres.names),
            "release years": lambda: not np.isnan(train.catalog.years).all(),
        }
        if self.needs and not has[self.needs]():
            remedy = "" if self.needs == "times" else f", or name titles with {Option('items')}"
            raise RecsysError(
                f"the term {name} needs {self.needs}, and this data has none. Leave it out{remedy}."
            )

    def fit(self, train: Dataset, residual: Array, shrink: float, features: Features) -> Effect:
        """Each group's sum of residuals, over its count plus `shrink`."""
        raise NotImplementedError

    def at(self, effect: Effect, pairs: Pairs, features: Features) -> Array:
        """The effect of each pair's group."""
        raise NotImplementedError

    def anonymous(self, effect: Effect, anonymiser: Anonymiser) -> Effect:
        """The effect without its users."""
        raise NotImplementedError


def _shrunk(sums: Array, counts: Array, shrink: float) -> Array:
    return np.asarray(sums / np.maximum(counts + shrink, 1e-12))


@dataclass(frozen=True)
class ById(Term):
    """One effect for each user, or for each item."""

    side: str = "item"

    def fit(self, train: Dataset, residual: Array, shrink: float, features: Features) -> Effect:
        counts = getattr(train, f"{self.side}_counts")
        return Effect(
            _shrunk(totals(getattr(train, self.side), len(counts), residual), counts, shrink)
        )

    def at(self, effect: Effect, pairs: Pairs, features: Features) -> Array:
        return np.asarray(effect.values.take(getattr(pairs, self.side)))

    def anonymous(self, effect: Effect, anonymiser: Anonymiser) -> Effect:
        return Effect(getattr(anonymiser, f"{self.side}s")(effect.values))


@dataclass(frozen=True, kw_only=True)
class ByKey(Term):
    """One effect for each value that `key` takes in training. Any other value has 0."""

    key: Callable[[Pairs, Features], Array]
    personal: bool = False
    """Whether each group is one user's."""

    def fit(self, train: Dataset, residual: Array, shrink: float, features: Features) -> Effect:
        keys, group = np.unique(self.key(train.pairs, features), return_inverse=True)
        values = _shrunk(totals(group, len(keys), residual), totals(group, len(keys)), shrink)
        return Effect(np.append(np.where(keys == NO_GROUP, 0, values), 0), keys)

    def at(self, effect: Effect, pairs: Pairs, features: Features) -> Array:
        assert effect.keys is not None
        return np.asarray(effect.values[find(effect.keys, self.key(pairs, features))])

    def anonymous(self, effect: Effect, anonymiser: Anonymiser) -> Effect:
        return Effect(np.zeros(1), np.empty(0, np.int64)) if self.personal else effect


class EachGenre(ById):
    """Genres are fitted one after another, and an item has the sum of its genres' effects."""

    def fit(self, train: Dataset, residual: Array, shrink: float, features: Features) -> Effect:
        sums, counts = totals(train.item, train.n_items, residual), train.item_counts
        tags, values = train.catalog.genres.rows, np.zeros(train.n_items)
        for genre in np.unique(tags.index):
            items = tags.row[tags.index == genre]
            left = np.sum(sums[items] - values[items] * counts[items])
            values[items] += _shrunk(left, counts[items].sum(), shrink)
        return Effect(values)


class ItemWeek(Term):
    """A window, not a group: running sums of each item's residuals in order of time."""

    def fit(self, train: Dataset, residual: Array, shrink: float, features: Features) -> Effect:
        keys = self._keys(train.pairs)
        order = np.argsort(keys, kind="stable")
        order = order[keys[order] != NO_GROUP]
        return Effect(np.concatenate([[0], np.cumsum(residual[order])]), keys[order], shrink)

    def at(self, effect: Effect, pairs: Pairs, features: Features) -> Array:
        assert effect.keys is not None
        keys = self._keys(pairs).clip(NO_GROUP + _WEEK)
        first = np.searchsorted(effect.keys, keys - _WEEK)
        stop = np.searchsorted(effect.keys, keys + _WEEK, side="right")
        return _shrunk(effect.values[stop] - effect.values[first], stop - first, effect.shrink)

    @staticmethod
    def _keys(pairs: Pairs) -> Array:
        return _if_timed(pairs, (pairs.item.astype(np.int64) << 36) + pairs.time)


def _if_timed(pairs: Pairs, keys: Array) -> Array:
    return np.where(pairs.time == NO_TIME, NO_GROUP, keys)


def _years(years: Array) -> Array:
    return np.where(np.isnan(years), NO_GROUP, np.nan_to_num(years).astype(np.int64))


TERMS: dict[str, Term] = {
    "item": ById(side="item"),
    "user": ById(side="user"),
    "year": ByKey("times", key=lambda pairs, _: _years(pairs.year)),
    "release": ByKey("release years", key=lambda pairs, f: _years(f.release)[pairs.item]),
    "genres": ByKey("genres", key=lambda pairs, f: f.combination[pairs.item].astype(np.int64)),
    "genre": EachGenre("genres"),
    "user-genres": ByKey(
        "genres",
        key=lambda pairs, f: pair_keys(pairs.user, f.combination[pairs.item]),
        personal=True,
    ),
    "user-day": ByKey(
        "times",
        key=lambda pairs, _: _if_timed(pairs, pair_keys(pairs.user, pairs.time // DAY)),
        personal=True,
    ),
    "item-week": ItemWeek("times"),
}
