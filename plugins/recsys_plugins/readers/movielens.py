"""MovieLens: its files' names, and the fields of those that have no header."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from recsys_core import Reader, ReadOptions, Source, Text
from recsys_plugins.readers.folders import file_named, first_lines, other_tables

if TYPE_CHECKING:
    from recsys_core import Table

_GENRES_100K = (
    "unknown Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy "
    "Film-Noir Horror Musical Mystery Romance Sci-Fi Thriller War Western"
)
_SIDE_FIELDS = {
    r"(?:[^|]*\|){5}[01](?:\|[01]){18}": ["item", "title", "", "", "", *_GENRES_100K.split()],
    r"\w+(::|[|,;\t])[MF](\1[^:|,;\t]*){3}": ["user", "gender", "age", "occupation", "zip"],
    r"\w+(::|[|,;\t])\d*\1[MF](\1[^:|,;\t]*){2}": ["user", "age", "gender", "occupation", "zip"],
}
"""A side file's header, by the look of its first line."""


class MovieLens(Reader):
    """The MovieLens layouts: u.data, ratings.dat with ::, and ratings.csv."""

    name = "movielens"

    def find(self, path: Path) -> Source | None:
        canonical = r"u\.data", r"ratings\.dat", r"ratings\.csv"
        ratings = path if path.is_file() else file_named(path, *canonical)
        if not ratings or not (lines := first_lines(ratings)):
            return None
        folder = ratings.parent
        if any(line.count("::") > 1 for line in lines):
            names = r"movies\.dat", r"users\.dat"
        elif any(re.search(r"\bmovieid\b", line, re.IGNORECASE) for line in lines):
            names = "movies", "users"
        elif ratings.name.lower().startswith("u.data") or file_named(folder, r"u\.item"):
            names = r"u\.item", r"u\.user"
        else:
            return Source([ratings]) if _side_fields(ratings) else None
        items, users, probe = (file_named(folder, name) for name in (*names, r"probe\.txt"))
        source = Source([ratings], items, users, probe)
        whole = path.is_file() or (items and users)
        return source if whole else replace(source, others=other_tables(path, source))

    def table(self, source: Source, options: ReadOptions) -> "Table":
        from recsys_plugins.readers.delimited.chunks import text_table  # it loads Arrow

        table = text_table(Text.of_file(source.ratings[0], options.encoding), options)
        fields = options.side and not table.header and _side_fields(source.ratings[0])
        return replace(table, header=fields) if fields and len(fields) == table.width else table


def _side_fields(path: Path) -> list[str] | None:
    line = first_lines(path)[0]
    return next((fields for look, fields in _SIDE_FIELDS.items() if re.fullmatch(look, line)), None)
