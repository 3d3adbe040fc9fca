"""Titles, years, genres and user attributes, from side files or from columns."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from pathlib import Path

from recsys_core.data.catalog import Item
from recsys_core.data.ids import clean_id
from recsys_core.reading import roles
from recsys_core.reading.formats import is_parquet
from recsys_core.reading.layout import checked_records, sniff
from recsys_core.reading.text import whole_file
from recsys_core.reading.values import is_missing, number
from recsys_core.runtime.errors import RecsysError, quoted

Facts = Mapping[str, Mapping[str, str]]
"""For each role, such as `title` or `age`, the text of each id."""

_GENRES_100K = [
    "unknown",
    "Action",
    "Adventure",
    "Animation",
    "Children's",
    "Comedy",
    "Crime",
    "Documentary",
    "Drama",
    "Fantasy",
    "Film-Noir",
    "Horror",
    "Musical",
    "Mystery",
    "Romance",
    "Sci-Fi",
    "Thriller",
    "War",
    "Western",
]
_ENDING_YEAR = re.compile(r"\((\d{4})(?:[-–]\d{0,4})?\)(?:\s*\(\D*\))?\s*$")
_AGE_BANDS = (0, 18, 25, 35, 45, 50, 56)  # MovieLens's own
_MOST_VALUES = 100


def read_items(path: Path) -> dict[str, Item]:
    """A file of titles, in a MovieLens or Netflix layout or with a header."""
    header, rows, separator = _rows(path)
    if header:
        named = roles.by_header(header)
        key = named.get("item", _first_named(header))
    elif all(len(row) > 2 and _is_year(row[1]) for row in rows[:200]):
        # Netflix leaves the commas in its titles unquoted.
        rows = [[*row[:2], separator.join(_trimmed(row[2:]))] for row in rows]
        named, key = {"year": 1, "title": 2}, 0
    elif len(rows[0]) == 5 + len(_GENRES_100K):
        header, named, key = [""] * 5 + _GENRES_100K, {"title": 1}, 0
    else:
        named, key = {"title": 1, "genres": 2}, 0
    facts: dict[str, dict[str, str]] = {
        role: _column(rows, key, named[role])
        for role in ("title", "year", "genres")
        if role in named
    }
    if header and "genres" not in named:
        facts["genres"] = _flagged_genres(header, rows, key, taken={key, *named.values()})
    return describe_items(facts)


def read_users(path: Path) -> dict[str, list[str]]:
    """A file of user attributes, in a MovieLens layout or with a header."""
    header, rows, _ = _rows(path)
    if not header:
        genders = [at for at, cell in enumerate(rows[0]) if cell.strip().upper() in ("M", "F")]
        if len(rows[0]) != 5 or not genders:
            return {}  # such as MovieTweetings' list of Twitter ids
        order = ["gender", "age"] if genders[0] == 1 else ["age", "gender"]
        header = ["user", *order, "occupation", "zip"]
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


def _rows(path: Path) -> tuple[list[str] | None, list[list[str]], str]:
    if is_parquet(path):
        import pandas as pd

        frame = pd.read_parquet(path).astype("string").fillna("")
        return list(map(str, frame.columns)), frame.to_numpy().tolist(), ","
    block = whole_file(path)
    layout = sniff(block)
    body = block.after(layout.skip)
    rows = []
    for offset, cells in checked_records(body, layout.separator, keep_spaces=True):
        if len(cells) < 2 or "\n" in cells[0] or cells[1].count("\n") > 2:
            raise RecsysError(
                f"{body.place(offset)}: {quoted(cells[0])} is not an id with its description. "
                "Check its separators and quotes."
            )
        rows.append(cells)
    if not rows:
        raise RecsysError(f"{path}: the file has no rows. Fill it or remove it.")
    return layout.header, rows, layout.separator


def _first_named(header: list[str]) -> int:
    return next((at for at, name in enumerate(header) if not roles.is_nameless(name)), 0)


def _is_year(text: str) -> bool:
    return is_missing(text) or 1800 <= number(text) <= 2200


def _trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1].strip():
        cells = cells[:-1]
    return cells


def _column(rows: list[list[str]], key: int, at: int) -> dict[str, str]:
    return {clean_id(row[key]): row[at] for row in rows if max(key, at) < len(row)}


def _flagged_genres(
    header: list[str], rows: list[list[str]], key: int, taken: set[int]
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
