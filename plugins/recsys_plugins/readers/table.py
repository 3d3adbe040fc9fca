from pathlib import Path

from recsys_core import Reader, RecsysError, Source, file_named, files_named, is_probe

_ITEMS = ("course_genre", "movies", "movie_titles", "items", "titles", "books", "products")
_TABLES = r"[^.~].*\.(csv|tsv|txt|dat|data|base|xlsx|parquet)"
_NOT_RATINGS = "|".join([*_ITEMS, "users", "probe", "qualifying", "readme", "licen[cs]e"])


class Csv(Reader):
    """Any table of users, items and ratings: delimited text, .xlsx or Parquet."""

    name = "csv"

    def find(self, path: Path) -> Source | None:
        if not (ratings := path if path.is_file() else _only_table(path)):
            return None
        beside = file_named(ratings.parent, *_ITEMS), file_named(ratings.parent, "users")
        items, users = (None if file == ratings else file for file in beside)
        return Source([ratings], items, users, file_named(ratings.parent, r"probe\.txt"))


def _only_table(folder: Path) -> Path | None:
    others = files_named(folder, _NOT_RATINGS)
    tables = files_named(folder, r"ratings\.(csv|dat)") or [
        path for path in files_named(folder, _TABLES) if path not in others and not is_probe(path)
    ]
    if len(tables) > 1:
        names = ", ".join(path.name for path in tables[:20])
        raise RecsysError(f"{folder}: several files could be the ratings: {names}. Name one.")
    return tables[0] if tables else None
