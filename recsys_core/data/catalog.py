"""What is known of users and items, apart from their ratings."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat

import numpy as np

from recsys_core.data.arrays import Array, pair_keys
from recsys_core.data.ids import Ids
from recsys_core.data.rows import Rows, starts

TITLE_YEARS = re.compile(r"\(\d{4}[-–\d]*\)")
"""What dates a title: `(1995)`, or `(2008-2013)`."""


@dataclass(frozen=True)
class Item:
    """One line of a titles file."""

    title: str = ""
    year: int | None = None
    genres: Sequence[str] = ()
    features: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Tags:
    """Labels on rows: genres on items, or attributes such as `gender=F` on users."""

    names: list[str]
    rows: Rows

    @classmethod
    def of(cls, ids: Ids, labels: Mapping[str, Sequence[str]]) -> Tags:
        """From each id's labels. Ids without any, and the unknown id, get empty rows."""
        names = Ids(sorted({name for row in labels.values() for name in row}))
        counts = np.zeros(ids.unknown + 1, np.int64)
        lists = [sorted(set(labels.get(label, ()))) for label in ids.labels] if labels else []
        counts[: len(lists)] = list(map(len, lists))
        index = names.locate([name for row in lists for name in row])
        return cls(names.labels, Rows(starts(counts), index, np.ones(len(index), np.float32)))

    def of_row(self, row: int) -> list[str]:
        """The labels on one row, in alphabetical order."""
        return [self.names[tag] for tag in self.rows.entries(row)[0].tolist()]

    @cached_property
    def combinations(self) -> tuple[Array, list[str]]:
        """Each row's whole set of tags as one label: its code, and the labels by code."""
        joined = ["|".join(self.of_row(row)) for row in range(len(self.rows))]
        labels = Ids(sorted(set(joined)))
        return labels.locate(joined), labels.labels

    @property
    def are_words(self) -> Array:
        """A mask of the names that stand for one word of prose, such as `description:dragon`."""
        return np.array([":" in name and "=" not in name for name in self.names], bool)

    def padded(self, extra: int) -> Tags:
        """With this many more rows, which have no labels."""
        start = np.pad(self.rows.start, (0, extra), "edge")
        return Tags(self.names, Rows(start, self.rows.index, self.rows.value))

    def take(self, rows: Array) -> Tags:
        """The labels on these rows. Unused names go."""
        return Tags(self.names, self.rows.take(rows)).mixed(None, np.ones(len(rows), bool))

    def equals(self, other: Tags) -> bool:
        """Whether each row has the same labels in both."""
        same_rows = map(np.array_equal, self.rows.arrays, other.rows.arrays, strict=True)
        return self.names == other.names and all(same_rows)

    def mixed(self, other: Tags | None, keep: Array, theirs: Array | None = None) -> Tags:
        """These labels on the rows in a mask, and the other's on the rest or on `theirs`.

        Unused names go.
        """
        sources = [(self, keep)]
        sources += [(other, ~keep if theirs is None else theirs)] if other else []
        names = Ids(sorted({name for tags, _ in sources for name in tags.names}))
        entries = []
        for tags, wanted in sources:
            row, label = tags.rows.row, names.locate(tags.names)[tags.rows.index]
            entries.append(pair_keys(row, label)[wanted[row]])
        keys = np.sort(np.concatenate(entries))
        keys = keys[np.diff(keys, prepend=-1) > 0]
        used, index = np.unique(keys.astype(np.int32), return_inverse=True)
        start = starts(np.bincount(keys >> 32, minlength=len(keep)))
        rows = Rows(start, index.astype(np.int32), np.ones(len(keys), np.float32))
        return Tags(names.take(used), rows)


@dataclass(frozen=True, eq=False)
class Catalog:
    """Ids and their descriptions. Each column has a last row for the unknown id."""

    users: Ids
    items: Ids
    titles: list[str]
    years: Array
    genres: Tags
    attributes: Tags
    features: Tags | None = None
    """Further labels on items, if there are any: `author=amy tan`, or `description:word`."""

    @classmethod
    def of(
        cls,
        users: Ids,
        items: Ids,
        described: Mapping[str, Item] | None = None,
        attributes: Mapping[str, Sequence[str]] | None = None,
    ) -> Catalog:
        """Described ids that have no rating follow the rated ones."""
        described, attributes = described or {}, attributes or {}
        users, items = users.extended(attributes), items.extended(described)
        blank, features = Item(), {k: own.features for k, own in described.items() if own.features}
        rows = [*map(described.get, items.labels, repeat(blank)), blank]
        return cls(
            users,
            items,
            titles=[row.title for row in rows],
            years=np.array([row.year or np.nan for row in rows], np.float32),
            genres=Tags.of(items, {k: own.genres for k, own in described.items() if own.genres}),
            attributes=Tags.of(users, attributes),
            features=Tags.of(items, features) if features else None,
        )

    def extended(self, other: Catalog) -> Catalog:
        """This catalogue, followed by the other's new ids, undescribed."""
        users = self.users.extended(other.users.labels)
        items = self.items.extended(other.items.labels)
        new = items.unknown - self.items.unknown
        return Catalog(
            users,
            items,
            titles=self.titles + [""] * new,
            years=np.pad(self.years, (0, new), constant_values=np.nan),
            genres=self.genres.padded(new),
            attributes=self.attributes.padded(users.unknown - self.users.unknown),
            features=self.features and self.features.padded(new),
        )

    def about(self, users: Ids, items: Ids) -> Catalog:
        """What this catalogue says of these ids, and of no others."""
        user, item = (
            np.append(own.locate(wanted.labels), own.unknown)
            for own, wanted in ((self.users, users), (self.items, items))
        )
        features = self.features and self.features.take(item)
        return Catalog(
            users,
            items,
            titles=list(map(self.titles.__getitem__, item.tolist())),
            years=self.years[item],
            genres=self.genres.take(item),
            attributes=self.attributes.take(user),
            features=features if features and features.names else None,
        )

    def updated(self, other: Catalog, *, replacing: bool) -> Catalog:
        """With the other's new ids after its own, or this very one if the other says nothing new.

        The other's titles, years, genres and attributes fill gaps, and if `replacing` they also
        replace these. Features add up.
        """
        if other is self:  # as for the parts of one split
            return self
        old = self.extended(other)
        tags = other.genres.names or other.attributes.names or other.features
        if not (tags or any(other.titles) or np.isfinite(other.years).any()):
            return self if old._sizes == self._sizes else old
        new, everywhere = other.about(old.users, old.items), np.ones(len(old.titles), bool)
        old, new = (old, new) if replacing else (new, old)
        features = old.features or new.features
        if old.features and new.features:
            features = old.features.mixed(new.features, everywhere, everywhere)
        result = replace(
            old,
            titles=[theirs or own for own, theirs in zip(old.titles, new.titles, strict=True)],
            years=np.where(np.isnan(new.years), old.years, new.years),
            genres=old.genres.mixed(new.genres, new.genres.rows.counts == 0),
            attributes=old.attributes.mixed(new.attributes, new.attributes.rows.counts == 0),
            features=features,
        )
        return self if result._says_the_same(self) else result

    @property
    def _sizes(self) -> tuple[int, int]:
        return self.users.unknown, self.items.unknown

    def _says_the_same(self, other: Catalog) -> bool:
        tags = [[own.genres, own.attributes, own.features or own.genres] for own in (self, other)]
        same_years = np.array_equal(self.years, other.years, equal_nan=True)
        return (
            self.titles == other.titles and same_years and all(map(Tags.equals, *tags, strict=True))
        )

    def mixed(self, other: Catalog, users: Array, items: Array) -> Catalog:
        """What this one says of the users and items in the masks, and the other of the rest."""
        titles = zip(items.tolist(), self.titles, other.titles, strict=True)
        features = self.features and self.features.mixed(other.features, items)
        return Catalog(
            self.users,
            self.items,
            titles=[own if keep else theirs for keep, own, theirs in titles],
            years=np.where(items, self.years, other.years),
            genres=self.genres.mixed(other.genres, items),
            attributes=self.attributes.mixed(other.attributes, users),
            features=features if features and features.names else None,
        )

    def title(self, item: int) -> str:
        """The title with its year, or nothing."""
        if (title := self._spelt.get(item)) is None:
            title, year = self.titles[item], self.years.item(item)
            if title and not math.isnan(year) and f"({year:.0f}" not in title:
                title = f"{title} ({year:.0f})"
            self._spelt[item] = title
        return title

    @cached_property
    def _spelt(self) -> dict[int, str]:
        """Lists name the same items again and again."""
        return {}

    def item_name(self, item: int) -> str:
        """The title, or the id for an item that has none."""
        known = item < self.items.unknown
        return self.title(item) or (f"item {self.items.labels[item]}" if known else "unknown item")
