"""Titles, years, genres and user attributes, from side files or from columns."""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence

from recsys_core.data.catalog import Item
from recsys_core.data.ids import clean_id
from recsys_core.runtime.errors import RecsysError
from recsys_core.tables import roles
from recsys_core.tables.table import Table
from recsys_core.tables.values import is_missing, number

Facts = Mapping[str, Mapping[str, str]]
"""For each role, such as `title` or `age`, the text of each id."""

_ENDING_YEAR = re.compile(r"\((\d{4})(?:[-–]\d{0,4})?\)(?:\s*\(\D*\))?\s*$")
_AGE_BANDS = (0, 18, 25, 35, 45, 50, 56)  # MovieLens's own
_MOST_VALUES = 100


def read_items(table: Table) -> dict[str, Item]:
    """A table of titles. Without a header, its columns are the id, the title and the genres."""
    header, rows = table.header or ["item", "title", "genres"], _rows(table)
    named = roles.by_header(header)
    key = named.get("item", _first_named(header))
    wanted = (role for role in ("title", "year", "genres") if role in named)
    facts: dict[str, dict[str, str]] = {role: _column(rows, key, named[role]) for role in wanted}
    if "genres" not in named:
        facts["genres"] = _flagged_genres(header, rows, key, taken={key, *named.values()})
    return describe_items(facts)


def read_users(table: Table) -> dict[str, list[str]]:
    """A table of user attributes. One without a header, such as a list of accounts, gives none."""
    header, rows = table.header or [], _rows(table)
    named = roles.by_header(header)
    key = named.get("user", _first_named(header))
    names = {at: roles.plain(name) for at, name in enumerate(header) if not roles.is_nameless(name)}
    names |= {at: role for role, at in named.items()}
    # A column such as a mean rating would carry held-out ratings into the fit.
    usable = {
        at: name
        for at, name in names.items()
        if not re.search("rating|score|stars|mean|avg|average", name)
    }
    return _attributes({name: _column(rows, key, at) for at, name in usable.items() if at != key})


def describe_items(facts: Facts) -> dict[str, Item]:
    """Each item's title, year and genres, from their texts."""
    titles, years, genres = (facts.get(role, {}) for role in ("title", "year", "genres"))
    items = {}
    for label in filter(None, {**titles, **years, **genres}):
        title = titles.get(label, "").strip().replace("\n", " ")
        year = _ENDING_YEAR.search(title) or re.search(r"\b(\d{4})\b", years.get(label, ""))
        names = (name.strip() for name in re.split(r"[|,;]", genres.get(label, "")))
        kept = [name for name in names if not is_missing(name) and name != "(no genres listed)"]
        items[label] = Item(title, int(year[1]) if year else None, kept)
    return items


def describe_users(facts: Facts) -> dict[str, list[str]]:
    """Each user's attributes, from the usual columns alone."""
    return _attributes({role: facts[role] for role in roles.ATTRIBUTES if role in facts})


def _attributes(facts: Facts) -> dict[str, list[str]]:
    """Labels such as `age=25+`. A column with a value for nearly everyone says nothing."""
    users: dict[str, list[str]] = {}
    for name, texts in facts.items():
        values = {
            label: _coarse(name, t) for label, t in texts.items() if label and not is_missing(t)
        }
        if len(set(values.values())) <= _MOST_VALUES:
            for label, value in values.items():
                users.setdefault(label, []).append(f"{name}={value}")
    return users


def _coarse(name: str, text: str) -> str:
    if name == "age" and number(text) >= 0:
        return f"{_AGE_BANDS[bisect_right(_AGE_BANDS, number(text)) - 1]}+"
    return clean_id(text).casefold()[: 1 if name == "zip" else None]


def _rows(table: Table) -> list[Sequence[str]]:
    if not (rows := [row for part in table.texts() for row in zip(*part, strict=True)]):
        raise RecsysError(f"{table.name}: the file has no rows. Fill it or remove it.")
    return list(rows)


def _first_named(header: list[str]) -> int:
    return next((at for at, name in enumerate(header) if not roles.is_nameless(name)), 0)


def _column(rows: list[Sequence[str]], key: int, at: int) -> dict[str, str]:
    return {clean_id(row[key]): row[at] for row in rows if max(key, at) < len(row)}


def _flagged_genres(
    header: list[str], rows: list[Sequence[str]], key: int, taken: set[int]
) -> dict[str, str]:
    """Genres from columns of 0 and 1."""
    marks = {"0": False, "1": True, "": False, "false": False, "true": True}
    genres: dict[str, str] = {}
    for at, name in enumerate(header):
        if at not in taken and name not in ("", "unknown"):
            flags = {
                label: marks.get(clean_id(t).lower()) for label, t in _column(rows, key, at).items()
            }
            if None not in flags.values():
                genres |= {
                    label: f"{genres.get(label, '')}|{name}" for label in flags if flags[label]
                }
    return genres
