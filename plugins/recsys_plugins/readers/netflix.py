"""The Netflix Prize: its folders, its probes and its titles. `delimited/blocks.py` parses."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from recsys_core import Reader, ReadOptions, RecsysError, Source, Text
from recsys_plugins.readers.delimited.layout import Layout, block_layout
from recsys_plugins.readers.folders import file_named, files_named, first_lines

if TYPE_CHECKING:
    from recsys_core import Table

_TITLE = re.compile(r'"?\w+"?([,;\t])"?((?:1[89]|2[01])\d\d(?:\.0)?|NULL|)"?\1(.+)')


class Netflix(Reader):
    """The Netflix Prize layouts: training_set, combined_data files, or one file of blocks."""

    name = "netflix"

    def find(self, path: Path) -> Source | None:
        if path.is_file():
            return _with_side_files([path], path.parent) if _layout(path) or _titles(path) else None
        inside = path / "training_set"
        parts = files_named(inside, r"mv_\d+") or files_named(path, r"mv_\d+|combined_data_\d+")
        if len({part.name.partition(".")[0] for part in parts}) < len(parts):
            raise RecsysError(f"{path}: some parts are there twice, in two forms. Keep one each.")
        if not parts or (len(parts) == 1 and is_probe(parts[0])):
            return None
        return _with_side_files(parts, path)

    def table(self, source: Source, options: ReadOptions) -> "Table":
        from recsys_plugins.readers.delimited.blocks import block_table  # these load Arrow
        from recsys_plugins.readers.delimited.chunks import text_table

        texts = [Text.of_file(path) for path in source.ratings]
        # The commas in its titles are not quoted, so the last column takes the rest of a line.
        titles = _titles(source.ratings[0]) if options.side else None
        return block_table(texts, options) or text_table(texts[0], options, titles)


def is_probe(path: Path) -> bool:
    """Whether the file has `movie:` blocks of customers without ratings."""
    return bool((layout := _layout(path)) and layout.header == ["user"])


def _layout(path: Path) -> Layout | None:
    return block_layout(Text.of_file(path).head()) if first_lines(path) else None


def _titles(path: Path) -> Layout | None:
    """The layout of a file whose lines are an id, a year and a title."""
    matches = [match for line in first_lines(path) if (match := _TITLE.fullmatch(line))]
    worded = any(re.search(r"[^\W\d]", match[3].partition(match[1])[0]) for match in matches)
    if worded and len(matches) == len(first_lines(path)):
        return Layout(matches[0][1], 3, ["item", "year", "title"])
    return None


def _with_side_files(parts: list[Path], folder: Path) -> Source:
    if folder.resolve().name == "training_set":
        folder = folder.resolve().parent
    return Source(parts, file_named(folder, "movie_titles"), probe=file_named(folder, "probe"))
