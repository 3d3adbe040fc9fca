"""The catalogue: titles, years, genres and features, from the columns that describe the ids."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from recsys_core.data.catalog import Catalog, Item
from recsys_core.data.ids import Ids, clean_id
from recsys_core.tables import feature_names, names
from recsys_core.tables.descriptions import (
    ITEM_ROLES,
    MAY_LEAK,
    NAMED_LIKE_A_TOTAL,
    OTHER,
    Description,
    listed,
)
from recsys_core.tables.features import item_features

_ENDING_YEAR = re.compile(r"\((\d{4})(?:[-–]\d{0,4})?\)(?:\s*\(\D*\))?\s*$")
_YEAR = re.compile(r"\b(\d{4})\b")
_FLAGS = {"0": False, "1": True, "": False, "false": False, "true": True}
_NO_GENRE = "unknown"
_MOST_VALUES = 100


def build_catalog(users: Ids, items: Ids, columns: Sequence[Description]) -> Catalog:
    """The catalogue that these columns describe. Of two that say the same, the earlier counts."""
    of_items = [column for column in columns if column.side == "item"]
    titles, years, genres = (_merged(of_items, role) for role in ITEM_ROLES)
    genres = genres or _flagged_genres([c for c in of_items if not c.role and not c.use.role])
    lists = {text: listed(text, "|,;") for text in {"", *genres.values()}}
    described = {}
    for label in filter(None, {**titles, **years, **genres}):
        title, own = titles.get(label, "").replace("\n", " "), lists[genres.get(label, "")]
        described[label] = Item(title, _year(title, years.get(label)), own)
    items, features = item_features(items.extended(described), list(filter(_is_left, of_items)))
    attributes = _labels(list(_usable([c for c in columns if c.side == "user"])))
    return replace(Catalog.of(users, items, described, attributes), features=features)


def _is_left(column: Description) -> bool:
    """Whether it may be a feature. A second title or year says what the first does."""
    if column.role in ("feature", OTHER):
        return True
    said = any(names.strength(column.use.column, role) for role in ("title", "year"))
    return not (column.role or column.use.role or said or column.use.column == _NO_GENRE)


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


def _flagged_genres(columns: Sequence[Description]) -> dict[str, str]:
    """Genres from columns of 0 and 1."""
    genres: dict[str, str] = {}
    for column in columns:
        name, texts = column.use.column, set(column.texts.values())
        marks = {text: _FLAGS.get(clean_id(text).lower()) for text in texts}
        if None not in marks.values() and name != _NO_GENRE and not names.is_summary(name):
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
                use.reason = NAMED_LIKE_A_TOTAL
                continue
            if column.is_numeric and not feature_names.is_known_code(use.column):
                use.reason = MAY_LEAK
                continue
        yield column


def _labels(columns: Sequence[Description]) -> dict[str, list[str]]:
    """Labels such as `age=25+`. A column with a value for nearly everyone says nothing."""
    labels: dict[str, list[str]] = {}
    for column in columns:
        name, use = _name(column), column.use
        coarse = column.coarse(name)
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
