"""Which reader knows a path. This is all of reading that a warm run needs, so it loads no Arrow."""

from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple

from recsys_core.plugins import defaults
from recsys_core.plugins.abilities import HoldsText, Reshapes
from recsys_core.plugins.blame import blamed
from recsys_core.plugins.registry import Registry
from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.feedback import log
from recsys_core.tables.options import Source

if TYPE_CHECKING:
    from recsys_core.plugins.contracts import Reader


class Found(NamedTuple):
    """A data set's files, and the reader that knows them."""

    reader: "Reader"
    source: Source


def find_source(path: Path, registry: Registry, format: str | None = None) -> Found | None:
    """What the named reader, or else the first that knows the path, finds there."""
    readers = registry.readers
    # A reader of shapes opens nothing itself, and is asked once another has.
    if format and isinstance(readers.make(format), Reshapes):
        format = None
    if not (found := _first(path, registry, [format] if format else readers.in_turn)):
        return None
    reader, source = found
    if reader.name == defaults.READER and path.is_dir():
        # It knows tables by their endings, which other people's formats do not have.
        theirs = [name for name in readers if name not in readers.built_in]
        listed = {*source.ratings, *source.others, source.items, source.users, source.probe}
        left = sorted(set(path.iterdir()) - listed) if theirs else []
        more = [file for file in left if file.is_file() and _first(file, registry, theirs)]
        source = replace(source, others=[*source.others, *more])
    return Found(reader, source) if source.ratings or source.others else None


def find_table(path: Path, registry: Registry) -> Found:
    """The reader that can open one file as a table. The default one says why none can."""
    names = registry.readers.in_turn
    while (found := _first(path, registry, names)) and reads_whole(found.reader):
        names = names[names.index(found.reader.name) + 1 :]
    if found and found.source.ratings:
        return found
    return Found(registry.readers.make(defaults.READER), Source([path]))


def reads_whole(reader: "Reader") -> bool:
    """Whether the reader makes a `Dataset` itself, and has no table to give."""
    return has_own(reader, "read") and not has_own(reader, "table")


def unzipped_text(registry: Registry, stream: IO[bytes], name: str) -> bytes | None:
    """The lines of a probe or an expected file that was saved in a format such as a workbook."""
    for reader in map(registry.readers.make, registry.readers.built_in):
        if isinstance(reader, HoldsText) and (text := reader.text(stream, name)) is not None:
            return text
    return None


def has_own(reader: "Reader", method: str) -> bool:
    """Whether the method is not just the contract's default, which is the last to be found."""
    return sum(method in vars(kind) for kind in type(reader).__mro__) > 1


def _first(path: Path, registry: Registry, specs: list[str]) -> Found | None:
    for spec in specs:
        try:
            reader = registry.readers.make(spec)
            with blamed(f"reader {reader.name!r}"):
                if source := reader.find(path):
                    return Found(reader, source)
        except RecsysError as error:
            if len(specs) == 1 or spec in registry.readers.built_in:
                raise
            log.warning("%s", error)
    return None
