"""Titles, years, genres and features, from columns that have one value for each id."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from recsys_core.data.catalog import Catalog, Item
from recsys_core.data.ids import Ids, clean_id
from recsys_core.data.notes import ColumnUse
from recsys_core.tables import names
from recsys_core.tables.values import is_missing, number

ITEM_ROLES = ("title", "year", "genres")
_ENDING_YEAR = re.compile(r"\((\d{4})(?:[-–]\d{0,4})?\)(?:\s*\(\D*\))?\s*$")
_YEAR = re.compile(r"\b(\d{4})\b")
_LISTED_NAME = re.compile(r"""["']name["']: *["'](.+?)["'] *[,}]""")
_QUANTITY = re.compile(r"[-+$€£]?[.,]?\d.*|[★⭐☆½*]+")
_FLAGS = {"0": False, "1": True, "": False, "false": False, "true": True}
_AGE_BANDS = (0, 18, 25, 35, 45, 50, 56)  # MovieLens's own
_MOST_VALUES, _BANDS = 100, 10
MAY_LEAK = "numbers, which may be totals of held-out ratings; name it as a feature to use it"


@dataclass(frozen=True)
class Description:
    """One column's text for each user or item. `use` is filled in with what becomes of it."""

    side: str
    use: ColumnUse
    texts: dict[str, str]
    role: str | None = None
    """If that is known already: `title`, `feature`, `age` and so on."""


def build_catalog(users: Ids, items: Ids, columns: Sequence[Description]) -> Catalog:
    """The catalogue that these columns describe. Of two that say the same, the earlier counts."""
    of_items = [column for column in columns if column.side == "item"]
    titles, years, genres = (_merged(of_items, role) for role in ITEM_ROLES)
    genres = genres or _flagged_genres([c for c in of_items if not c.role and not c.use.role])
    features = _labels([column for column in of_items if column.role == "feature"])
    lists = {text: _listed(text) for text in {"", *genres.values()}}
    described = {}
    for label in filter(None, {**titles, **years, **genres, **features}):
        title, own = titles.get(label, "").replace("\n", " "), lists[genres.get(label, "")]
        described[label] = Item(title, _year(title, years.get(label)), own, features.get(label, ()))
    for column in of_items:
        if not column.use.role and _is_numeric(column):
            column.use.reason = MAY_LEAK
    attributes = _labels(list(_usable([c for c in columns if c.side == "user"])))
    return Catalog.of(users, items, described, attributes)


def _merged(columns: Sequence[Description], role: str) -> dict[str, str]:
    """Each file's best column for the role. A later file fills the gaps of an earlier one."""

    def strength(column: Description) -> int:
        by_name = 0 if column.role else names.strength(column.use.column, role)
        return 100 if column.role == role else by_name

    texts: dict[str, str] = {}
    for file in dict.fromkeys(column.use.file for column in columns):
        best = max((column for column in columns if column.use.file == file), key=strength)
        if strength(best):
            best.use.role, best.use.reason = role, "its name, and one value for each item"
            texts = best.texts | {label: text for label, text in texts.items() if text}
    return texts


def _year(title: str, year: str | None) -> int | None:
    dated = ("(" in title and _ENDING_YEAR.search(title)) or (year and _YEAR.search(year))
    return int(dated[1]) if dated else None


def _listed(genres: str) -> list[str]:
    if genres.startswith("["):  # a list as Python or JSON prints it
        listed = _LISTED_NAME.findall(genres) or [g.strip(" '\"") for g in genres[1:-1].split(",")]
    else:
        listed = [name.strip() for name in re.split(r"[|,;]", genres)]
    return [name for name in listed if not is_missing(name) and name != "(no genres listed)"]


def _flagged_genres(columns: Sequence[Description]) -> dict[str, str]:
    """Genres from columns of 0 and 1."""
    genres: dict[str, str] = {}
    for column in columns:
        name, texts = column.use.column, set(column.texts.values())
        marks = {text: _FLAGS.get(clean_id(text).lower()) for text in texts}
        if None not in marks.values() and name != "unknown" and not names.is_summary(name):
            column.use.role, column.use.reason = "genres", "a column of 0 and 1 for one genre"
            flagged = (label for label, text in column.texts.items() if marks[text])
            genres |= {label: f"{genres.get(label, '')}|{name}" for label in flagged}
    return genres


def _usable(columns: Sequence[Description]) -> Iterator[Description]:
    """The users' columns that say something, and that cannot have been made from ratings."""
    for column in columns:
        name, use = _name(column), column.use
        if column.role != "feature" and name not in names.ATTRIBUTES:
            if names.is_summary(use.column):
                use.reason = "named like a rating or a total, so it may hold held-out ratings"
                continue
            if _is_numeric(column) and not names.is_known_code(use.column):
                use.reason = MAY_LEAK
                continue
        yield column


def _labels(columns: Sequence[Description]) -> dict[str, list[str]]:
    """Labels such as `age=25+`. A column with a value for nearly everyone says nothing."""
    labels: dict[str, list[str]] = {}
    for column in columns:
        name, use = _name(column), column.use
        coarse = _coarse(name, column)
        if len(set(coarse.values())) > _MOST_VALUES and column.role != "feature":
            use.reason = f"over {_MOST_VALUES} different values"
            continue
        use.role, use.reason = "feature", f"one value for each {column.side}"
        for label, text in column.texts.items():
            if label and text in coarse:
                labels.setdefault(label, []).append(f"{name}={coarse[text]}")
    return labels


def _name(column: Description) -> str:
    known = column.role if column.role in names.ATTRIBUTES else names.role_of(column.use.column)
    return known if known and known in names.ATTRIBUTES else names.plain(column.use.column)


def _coarse(name: str, column: Description) -> dict[str, str]:
    """The label for each text. Ages and other numbers with many values go into bands."""
    texts = [text for text in set(column.texts.values()) if not is_missing(text)]
    coarse = {text: clean_id(text).casefold()[: 1 if name == "zip" else None] for text in texts}
    edges: Sequence[float] = _AGE_BANDS if name == "age" else ()
    if not edges and column.role == "feature" and len(texts) > _MOST_VALUES and _is_numeric(column):
        numbers = list(map(number, column.texts.values()))
        edges = np.nanquantile(numbers, np.arange(_BANDS) / _BANDS, method="lower").tolist()
    banded = (text for text in texts if edges and number(text) >= edges[0])
    return coarse | {text: f"{edges[bisect_right(edges, number(text)) - 1]:g}+" for text in banded}


def _is_numeric(column: Description) -> bool:
    """Whether its values mostly start with a number, as `12 likes` and `85%` do, or are stars."""
    texts = [text for text in dict.fromkeys(column.texts.values()) if not is_missing(text)][:500]
    return 2 * sum(bool(_QUANTITY.fullmatch(text)) for text in texts) > len(texts)
