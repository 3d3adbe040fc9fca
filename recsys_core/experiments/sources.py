"""Where ratings come from: files, an archive, a MovieLens name, or memory."""

import weakref
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from recsys_core.cache.digests import file_digest, value_digest
from recsys_core.cache.store import digest_of
from recsys_core.data.dataset import Dataset
from recsys_core.experiments import archives, downloads
from recsys_core.experiments.options import Options
from recsys_core.experiments.workspace import Workspace
from recsys_core.plugins.contracts import Reader
from recsys_core.plugins.reading import find_source, read_data, read_pairs, read_table
from recsys_core.runtime.errors import Option, RecsysError
from recsys_core.runtime.feedback import log
from recsys_core.runtime.scratch import scratch_folder
from recsys_core.runtime.threads import cached_property
from recsys_core.tables.options import ReadOptions, Source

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
        self._options, self._registry, self._cache = options, workspace.registry, workspace.cache
        self._items = Path(options.items) if options.items else None
        self._scratch = ExitStack()
        weakref.finalize(self, self._scratch.close)
        if options.data is None:
            log.info("no %s given: using the bundled sample, which is generated", Option("data"))
        self.name = "the generated sample" if options.data is None else str(options.data)
        self._path = SAMPLE if options.data is None else self._located(self.name)
        self._packed = self._path.is_file() and archives.is_archive(self._path)

    @cached_property
    def key(self) -> Any:
        """The content of every file that is read, the reader and its options."""
        if self._packed:
            source, reader = Source([self._path], self._items), self._options.format
        else:
            source, reader = self._found[1], self._found[0].spec
        sides = [[path] if path else [] for path in (source.items, source.users, source.probe)]
        digests = [file_digest(paths, self._cache) for paths in (source.ratings, *sides)]
        return digest_of(digests, reader, vars(self._options.reading))

    @property
    def has_probe(self) -> bool:
        """Whether the data has a `probe.txt`. The cache spares unpacking an archive to see."""
        key = self.key if self._packed else None
        return self._cache.fetch("probe", key, bool, lambda: bool(self._found[1].probe), self.name)

    def probe(self) -> Dataset:
        """The pairs of that `probe.txt`, which the data's key covers."""
        path = self._found[1].probe
        assert path is not None
        return read_pairs(path, self._options.reading, self._registry)

    def load(self) -> Dataset:
        """The ratings, from the cache or through their reader."""

        def read() -> Dataset:
            return read_data(*self._found, self._options.reading, self._registry)

        return self._cache.fetch("data", self._cache.folder and self.key, Dataset, read, self.name)

    @cached_property
    def _found(self) -> tuple[Reader, Source]:
        path, format = self._path, self._options.format
        if self._packed:
            path = archives.unpack(path, self._scratch.enter_context(scratch_folder()))
        if found := find_source(path, self._registry, [format] if format else None):
            return found[0], replace(found[1], items=self._items or found[1].items)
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


def data_source(options: Options, workspace: Workspace) -> DataSource:
    """The source of whatever the `data` option holds."""
    if isinstance(options.data, str | Path | None):
        return OnDisk(options, workspace)
    return InMemory(as_dataset(options.data, options.reading, workspace, options.items))


def as_dataset(data: Any, reading: ReadOptions, workspace: Workspace, items: Any = None) -> Dataset:
    """A Dataset as it is, or a frame's ratings."""
    if isinstance(data, Dataset):
        return data
    return read_table(data, Source([], Path(items) if items else None), reading, workspace.registry)
