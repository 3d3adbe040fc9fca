"""Quick looks at what a file holds, for readers to choose by. Nothing here loads Arrow."""

import os
import re
from pathlib import Path

from recsys_core.reading.layout import Layout, sniff
from recsys_core.reading.text import first_block, open_file
from recsys_core.reading.values import number
from recsys_core.runtime.errors import RecsysError

_ENDINGS = r"(\.(txt|csv|tsv|dat|xlsx|parquet))?(\.(gz|bz2|xz|zip))?"


def is_parquet(path: Path) -> bool:
    with open_file(path) as stream:
        return stream.read(5) == b"PAR1\x15"


def layout_of(path: Path) -> Layout | None:
    """The layout of a text table, or None for any other file."""
    try:
        return sniff(first_block(path))
    except RecsysError:
        return None


def is_probe(path: Path) -> bool:
    """Whether the file has `movie:` blocks of customers without ratings."""
    layout = layout_of(path)
    if not layout or not layout.blocks:
        return False
    return not any(abs(number(cells[1])) <= 100 for cells in layout.sample if len(cells) > 1)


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
