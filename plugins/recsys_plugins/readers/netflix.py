"""The Netflix Prize: its folders, its probes and its titles. `delimited/blocks.py` parses."""

import re
import tarfile
from functools import partial
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING

from recsys_core import Reader, ReadOptions, RecsysError, Source, Text, limits
from recsys_plugins.readers.delimited.layout import Layout, block_layout
from recsys_plugins.readers.folders import file_named, files_named, first_lines

if TYPE_CHECKING:
    from recsys_core import Table

_PACKED = "training_set.tar"
_TITLE = re.compile(r'"?\w+"?([,;\t])"?((?:1[89]|2[01])\d\d(?:\.0)?|NULL|)"?\1(.+)')


class Netflix(Reader):
    """The Netflix Prize layouts: training_set, combined_data files, or one file of blocks."""

    name = "netflix"

    def find(self, path: Path) -> Source | None:
        if path.is_file():
            return _with_side_files([path], path.parent) if _layout(path) or _titles(path) else None
        inside = path / "training_set"
        parts = files_named(inside, r"mv_\d+") or files_named(path, r"mv_\d+|combined_data_\d+")
        if not parts and (packed := path / _PACKED).is_file():
            return _with_side_files([packed], path)
        if len({part.name.partition(".")[0] for part in parts}) < len(parts):
            raise RecsysError(f"{path}: some parts are there twice, in two forms. Keep one each.")
        if not parts or (len(parts) == 1 and is_probe(parts[0])):
            return None
        return _with_side_files(parts, path)

    def table(self, source: Source, options: ReadOptions) -> "Table":
        from recsys_plugins.readers.delimited.blocks import block_table  # these load Arrow
        from recsys_plugins.readers.delimited.chunks import text_table

        texts = [Text.of_file(path, options.encoding) for path in source.ratings]
        if source.ratings[0].name == _PACKED:
            texts = _members(source.ratings[0])
        # The commas in its titles are not quoted, so the last column takes the rest of a line.
        titles = _titles(source.ratings[0]) if options.side else None
        return block_table(texts, options) or text_table(texts[0], options, titles)


def is_probe(path: Path) -> bool:
    """Whether the file has `movie:` blocks of customers without ratings."""
    return bool((layout := _layout(path)) and layout.header == ["user"])


def _members(path: Path) -> list[Text]:
    """The films' files in the Prize's tar, each read from its place there."""

    def opened(member: tarfile.TarInfo) -> IO[bytes]:
        with path.open("rb") as file:
            file.seek(member.offset_data)
            return BytesIO(file.read(member.size))

    try:
        with tarfile.open(path, "r:") as tar:
            members = list(islice(tar, limits.ARCHIVE_MEMBERS))
            if tar.next():
                raise RecsysError(f"{path}: over {limits.ARCHIVE_MEMBERS:,} files. Unpack it.")
    except tarfile.TarError as error:
        raise RecsysError(f"{path}: cannot unpack it ({error}). Fetch it again.") from error
    films = [own for own in members if own.isfile() and re.search(r"(^|/)mv_\d+\.txt$", own.name)]
    if not films:
        raise RecsysError(f"{path}: it holds no file such as mv_0000001.txt. Fetch it again.")
    films.sort(key=lambda own: own.name)
    return [
        Text(f"{path}/{own.name}", partial(opened, own), partial(int, own.size)) for own in films
    ]


def _layout(path: Path) -> Layout | None:
    return block_layout(Text.of_file(path).head()) if ":" in "".join(first_lines(path)) else None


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
