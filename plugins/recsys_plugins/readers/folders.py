"""Quick looks at files and at those beside them, for readers to choose by."""

import os
import re
from pathlib import Path

from recsys_core import RecsysError, Source, Text

_ITEM_FILES = ("course_genre", "movies", "movie_titles", "items", "titles", "books", "products")
_FORMATS = "txt|csv|tsv|dat|xlsx|parquet|json|jsonl|ndjson"
_ENDINGS = rf"(\.({_FORMATS}))?(\.(gz|bz2|xz|zst|zip))?"
_TABLES = rf"[^.~].*\.({_FORMATS}|data|base|mtx|inter|db|sqlite3?)"
_NO_TABLES = "probe|qualifying|readme|licen[cs]e|sample_?submission"


def starts_with(path: Path, magic: bytes) -> bool:
    """Whether the path is a file that starts with these bytes."""
    if not path.is_file():
        return False
    with Text.of_file(path).open() as stream:
        return stream.read(len(magic)) == magic


def first_lines(path: Path) -> list[str]:
    """The first few lines that are not blank, or none if the file is not text."""
    try:
        lines = Text.of_file(path).head(1 << 13).data.split(b"\n", 20)[:20]
    except RecsysError:
        return []
    return [line.decode().strip() for line in lines if line.strip()]


def beside(ratings: list[Path], folder: Path) -> Source:
    """The ratings, with the files in the folder that have the usual names."""
    found = file_named(folder, *_ITEM_FILES), file_named(folder, "users")
    items, users = (None if file in ratings else file for file in found)
    return Source(ratings, items, users, file_named(folder, r"probe\.txt"))


def other_tables(folder: Path, source: Source) -> list[Path]:
    """The files with a table's ending that have no part in the source yet."""
    taken = {*source.ratings, source.items, source.users, *files_named(folder, _NO_TABLES)}
    return [path for path in files_named(folder, _TABLES) if path not in taken]


def files_named(folder: Path, pattern: str) -> list[Path]:
    """The files whose name matches a regular expression, in any case and with any usual ending."""
    expression = re.compile(f"({pattern}){_ENDINGS}", re.IGNORECASE)
    try:
        with os.scandir(folder) as entries:  # which knows a file without asking again
            names = {e.name for e in entries if expression.fullmatch(e.name) and e.is_file()}
        paths = {path.name: path for path in folder.iterdir()} if names else {}
    except OSError:
        return []
    return [paths[name] for name in sorted(names)]


def file_named(folder: Path, *patterns: str) -> Path | None:
    """The first file that matches, trying the patterns in turn."""
    return next((path for pattern in patterns for path in files_named(folder, pattern)), None)
