"""Where ratings come from: files, an archive, a MovieLens name, or memory."""

import weakref
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recsys_core.cache.digests import FileDigest, files_in, value_digest
from recsys_core.cache.store import digest_of
from recsys_core.data.dataset import Dataset
from recsys_core.plugins.finding import Found, find_source
from recsys_core.runtime.errors import Option, RecsysError
from recsys_core.runtime.feedback import log
from recsys_core.runtime.scratch import scratch_folder
from recsys_core.sources import archives, downloads
from recsys_core.sources.options import Options
from recsys_core.sources.workspace import Workspace
from recsys_core.tables.options import Source

if TYPE_CHECKING:
    from recsys_core.tables.table import Table


SAMPLE = Path(__file__).parents[1] / "sample" / "netflix"


class InMemory:
    """Ratings that are at hand. Their key is their content, unless one is given."""

    name = "data in memory"

    def __init__(self, data: Dataset, key: Any = None) -> None:
        self._data, self._key = data, key

    @cached_property
    def key(self) -> Any:
        """Made only if a cache asks for it."""
        return self._key or value_digest(self._data)

    def load(self) -> Dataset:
        """The ratings as they were given."""
        return self._data


class OnDisk:
    """Ratings in files. Nothing is unpacked or parsed until it is needed."""

    def __init__(self, options: Options, workspace: Workspace) -> None:
        self._options, self._workspace, self._cache = options, workspace, workspace.cache
        self._named, self._frames = _side_tables(options)
        self._scratch = ExitStack()
        self._unpacked: Path | None = None
        weakref.finalize(self, self._scratch.close)
        if options.data is None:
            log.info("no %s given: using the bundled sample, which is generated", Option("data"))
        self.name = "the generated sample" if options.data is None else str(options.data)
        self._path = SAMPLE if options.data is None else self._located(self.name)
        self._packed = self._path.is_file() and archives.is_archive(self._path)

    @cached_property
    def key(self) -> Any:
        """The content and the names of every file that is read, the reader and its options."""
        reader = self._options.format if self._packed else self._found.reader.spec
        # A name can decide a file's part, and a Parquet folder's names hold values.
        start = len(str(self._path if self._path.is_dir() else self._path.parent))
        names = "\0".join(str(path)[start:] for path in self._source.ratings)
        sides = [path and path.name for path in self._beside]
        frames = {side: table_digest(own) for side, own in self._frames.items()}
        reading = vars(self._options.read_options)
        return digest_of(self._files.digest, names, sides, frames, reader, reading)

    def was_edited(self) -> bool:
        """Whether the files have changed since the key was made."""
        return not self._files.stands()

    @property
    def has_probe(self) -> bool:
        """Whether the data has a `probe.txt`. The cache spares unpacking an archive to see."""
        if not self._packed:
            return bool(self._found.source.probe)
        return self._cached("probe", bool, lambda: bool(self._found.source.probe))

    def probe(self) -> Dataset:
        """The pairs of that `probe.txt`, which the data's key covers."""
        path = self._found.source.probe
        assert path is not None
        reading = partial(self._workspace.reading, self._options)
        return self._cached("pairs", Dataset, lambda: reading().holdout(path))

    def load(self) -> Dataset:
        """The ratings, from the cache or through their reader, in arrays that nobody else holds."""

        def read() -> Dataset:
            return self._workspace.reading(self._options).data(*self._found, self._frames)

        return self._cached("data", Dataset, read)

    def _cached[T](self, kind: str, result: type[T], read: Callable[[], T]) -> T:
        key = self._cache.folder and self.key
        return self._cache.fetch(kind, key, result, partial(self._read, read), self.name)

    def _read[T](self, read: Callable[[], T]) -> T:
        """Messages name the user's archive, and not the folder that it was unpacked into."""
        try:
            return self._files.checked(read, self.name) if self._cache.folder else read()
        except RecsysError as error:
            if self._unpacked:
                error.args = (str(error).replace(str(self._unpacked), self.name),)
            raise

    @cached_property
    def _source(self) -> Source:
        return replace(self._named, ratings=[self._path]) if self._packed else self._found.source

    @property
    def _beside(self) -> list[Path | None]:
        return [self._source.items, self._source.users, self._source.probe, *self._source.others]

    @cached_property
    def _files(self) -> FileDigest:
        files = [file for path in filter(None, self._beside) for file in files_in(path)]
        return FileDigest([*self._source.ratings, *files], self._cache)

    @cached_property
    def _found(self) -> Found:
        path, format = self._path, self._options.format
        if self._packed:
            self._unpacked = self._scratch.enter_context(scratch_folder())
            path = archives.unpack(path, self._unpacked)
        if found := find_source(path, self._workspace.registry, format):
            items, users = (
                self._named.items or found.source.items,
                self._named.users or found.source.users,
            )
            return Found(found.reader, replace(found.source, items=items, users=users))
        if format:
            cause = f"not in the {format} format"
            raise RecsysError(f"{self.name}: {cause}. Leave out {Option('format')}.")
        raise RecsysError(f"{self.name}: it holds no file of ratings. Name one.")

    def _located(self, data: str) -> Path:
        if data and (path := Path(data).expanduser()).exists():
            return path
        if name := downloads.movielens_name(data):
            return downloads.fetch(name, self._cache, self._scratch)
        raise RecsysError(
            f"{data}: no such file or folder. Give a path, or one of the MovieLens names "
            f"{', '.join(downloads.MD5_SUMS)}."
        )


DataSource = InMemory | OnDisk
"""Either has a `name` for messages, a `key` for the cache, and `load`."""


def uncached(data: Any, keywords: Mapping[str, Any]) -> Options:
    """Options for one reading, which uses the cache only if given one, or to keep a download."""
    named = isinstance(data, str) and downloads.movielens_name(data)
    return Options.of_keywords(
        data, {"cache": bool(named or keywords.get("cache_dir")), **keywords}
    )


def data_source(options: Options, workspace: Workspace) -> DataSource:
    """The source of whatever the `data` option holds."""
    if isinstance(options.data, str | Path | None):
        return OnDisk(options, workspace)
    if isinstance(options.data, Dataset):
        return InMemory(options.data)
    table = frame_table(options.data, "the data")
    return InMemory(workspace.reading(options).with_sides(table, *_side_tables(options)))


def frame_table(frame: Any, name: str) -> "Table":
    """Data in memory as a table."""
    from recsys_core.tables.table import Table  # it loads Arrow, which a warm run spares

    return Table.of(frame, name)


def table_digest(table: "Table") -> str:
    """A key for the content of a table in memory, however it comes to be read."""
    cells = [[own.distinct.to_pylist(), own.codes] for part in table.coded() for own in part]
    return value_digest([table.header, table.has_cells, cells])


def _side_tables(options: Options) -> "tuple[Source, dict[str, Table]]":
    """What the `items` and `users` options give: as files, and as frames by side."""
    given = {"item": options.items, "user": options.users}
    paths = {side: Path(own) for side, own in given.items() if isinstance(own, str | Path) and own}
    frames = {
        side: frame_table(own, f"the {side}s frame")
        for side, own in given.items()
        if not isinstance(own, str | Path | None)
    }
    return Source([], paths.get("item"), paths.get("user")), frames
