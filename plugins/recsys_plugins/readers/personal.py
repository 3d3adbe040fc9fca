"""One person's export, as Letterboxd, IMDb and Goodreads give it: no user, and each item once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

import recsys_core
from recsys_core import Reader, ReadOptions, Source, names

USER = "me"
_LINKS = {"uri", "url", "link", "id"}


class Personal(Reader):
    """One person's ratings, such as a Letterboxd, IMDb or Goodreads export. The user is `me`."""

    name = "personal"

    def find(self, path: Path) -> Source | None:
        return None

    def reshape(self, table: recsys_core.Table, options: ReadOptions) -> recsys_core.Table | None:
        """The table with a column for the user, and one for the item if it needs one."""
        given = [part.partition("=") for part in (options.columns or "").split(",") if part]
        if not table.header or not all(equals for _, equals, _ in given):
            return None
        renamed = {names.plain(name): role for role, _, name in given}
        columns = _Columns([renamed.get(names.plain(n), n) for n in table.header], table)
        if not columns.are_one_persons() or not (item := columns.item()):
            return None
        width, added = table.width, ["(you)", "(title and year)"][: len(item)]
        titled = {"title": columns.title[0]} if columns.title and columns.title != item else {}
        return replace(
            table,
            header=[*table.header, *added],
            width=width + len(added),
            parts=lambda: (_WithIds(part, width, item) for part in table.parts()),
            head=None,
            roles={"user": width, "item": width + 1 if item[1:] else item[0]} | titled,
            codes=[0.0],  # no such site has a rating of 0, and some write it for none yet
            remarks=[f"read as one person's ratings, with the user {USER!r}"],
        )


class _Columns:
    """A table's columns, by what their names say."""

    def __init__(self, header: list[str], table: recsys_core.Table) -> None:
        self.header, self.sample = header, recsys_core.Sample(table)
        self.ids, self.ratings = (
            self.named("item", names.LIKELY),
            self.named("rating", names.LIKELY),
        )
        self.title = self.named("title", names.NEARLY_PLAIN)[:1]

    def named(self, role: str, least: int = 1) -> list[int]:
        strengths = [names.strength(name, role) for name in self.header]
        return [
            at
            for at in np.argsort(strengths, kind="stable")[::-1].tolist()
            if strengths[at] >= least
        ]

    def are_one_persons(self) -> bool:
        """Whether there are items with stars, and nothing that could say who gave them."""
        if self.named("user", names.LESSER) or not (self.ids or self.title):
            return False
        # A catalogue's averages have no steps.
        if not any(self.sample[at].has_steps for at in self.ratings):
            return False
        own = any(names.is_own(self.header[at]) for at in self.ratings)
        return own or not any(map(self._could_be_user, range(len(self.header))))

    def _could_be_user(self, at: int) -> bool:
        name, values = self.header[at], self.sample[at]
        known = names.has_role(name) or self._is_link(at)
        if (known and at not in self.named("title")[1:2]) or names.is_description(name):
            return False
        if names.is_nameless(name) or values.is_prose or values.is_dates or not values.is_full:
            return False
        return values.filled < 5 or (values.distinct > 2 and not values.has_steps)

    def _is_link(self, at: int) -> bool:
        words = names.words(self.header[at])
        return bool(words) and words[-1] in _LINKS and (words[-1] != "id" or len(words) == 1)

    def item(self) -> list[int]:
        """The column of the item's id, or those of its title and year; none if items repeat."""
        if full := [at for at in self.ids if self.sample[at].is_full]:
            return full[:1] if self._once(full[0]) == 1 else []
        dated = self.title + self.named("year")[:1]
        if not self.title or (once := self._once(*dated)) < 0.9:  # a diary has a few films twice
            return []
        links = [at for at in range(len(self.header)) if self._is_link(at) and self._once(at) == 1]
        if links and once == 1:
            return links[:1]
        return self.title if self._once(*self.title) == once else dated

    def _once(self, *columns: int) -> float:
        """How many different values these columns have together, for each row."""
        rows = np.column_stack([self.sample[at].codes for at in columns])
        return len(np.unique(rows[rows[:, 0] >= 0], axis=0)) / max(len(rows), 1)


@dataclass(frozen=True)
class _WithIds:
    part: recsys_core.TablePart
    width: int
    item: list[int]

    @property
    def size(self) -> int:
        return self.part.size

    def columns(self, wanted: Sequence[int]) -> list[Any]:
        tools, cells = recsys_core.columns, self.part.columns(range(self.width))
        users = ["" if blank else USER for blank in tools.blank_rows(cells).tolist()]
        rows = zip(*(tools.Coded.of(cells[at]).texts() for at in self.item), strict=True)
        items = [f"{title} ({year[0]})" if title and any(year) else title for title, *year in rows]
        cells += [tools.texts(users), tools.texts(items)]
        return [cells[at] for at in wanted]

    def place(self, row: int) -> str:
        return self.part.place(row)
