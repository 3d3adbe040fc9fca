"""Where ratings come from: files, an archive, a MovieLens name, or memory."""

import hashlib
import shutil
import weakref
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from recsys_core.caching.store import Store, digest_of
from recsys_core.data.dataset import Dataset
from recsys_core.models.packing import pack
from recsys_core.plugins.blame import blamed
from recsys_core.plugins.contracts import Reader
from recsys_core.plugins.named import BUILT_IN
from recsys_core.reading import archives, download
from recsys_core.reading.options import ReadOptions, Source
from recsys_core.runtime.atomic import replacing
from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.feedback import log, plural
from recsys_core.runtime.scratch import scratch_folder
from recsys_core.runtime.threads import cached_property

SAMPLE = Path(__file__).parent / "sample" / "netflix"


class InMemory:
    name = "data in memory"

    def __init__(self, data: Dataset, key: Any = None) -> None:
        self._data, self._key = data, key

    @cached_property
    def key(self) -> Any:
        return self._key or content_key(self._data)

    def load(self) -> Dataset:
        return self._data


def content_key(value: object) -> str:
    digest = hashlib.sha256()
    for array in pack({"value": value}).values():
        digest.update(str((array.dtype, array.shape)).encode())
        digest.update(array.ravel().data)
    return digest.hexdigest()


class OnDisk:
    """Nothing is unpacked or parsed until it is needed, which a warm cache spares."""

    def __init__(
        self,
        data: str | Path | None,
        store: Store,
        options: ReadOptions,
        format: str | None = None,
        items: Path | None = None,
    ) -> None:
        self.store, self.options, self.format, self.items = store, options, format, items
        self.name = "the generated sample" if data is None else str(data)
        self._scratch = ExitStack()
        weakref.finalize(self, self._scratch.close)
        if data is None:
            log.info("no --data given: using the bundled sample, which is generated")
        self.path = SAMPLE if data is None else self._located(str(data))
        self.packed = self.path.is_file() and archives.is_archive(self.path)

    @cached_property
    def key(self) -> Any:
        if self.packed:
            source, reader = Source([self.path], self.items), self.format
        else:
            source, reader = self._found[1], self._found[0].spec
        sides = [
            path and self.store.digest([path])
            for path in (source.items, source.users, source.probe)
        ]
        return digest_of(self.store.digest(source.ratings), sides, reader, vars(self.options))

    @property
    def probe(self) -> Path | None:
        return self._found[1].probe

    @property
    def has_probe(self) -> bool:
        key = self.key if self.packed else None
        return self.store.fetch("contents", key, bool, lambda: self.probe is not None, self.name)

    def load(self) -> Dataset:
        key = self.store.folder and self.key
        return self.store.fetch("data", key, Dataset, self._read, self.name)

    def _read(self) -> Dataset:
        reader, source = self._found
        with blamed(f"reader {reader.name!r}"):
            data = reader.read(source, self.options)
        if not isinstance(data, Dataset):
            raise RecsysError(f"reader {reader.name!r} returned no Dataset. Return load(frame).")
        return data

    @cached_property
    def _found(self) -> tuple[Reader, Source]:
        path, readers = self.path, self.store.registry.readers
        if self.packed:
            archives.extract(path, folder := self._scratch.enter_context(scratch_folder()))
            path = archives.content_of(folder)
        # Other people's readers go first, since the built-in ones end with any table at all.
        names = sorted(readers, key=lambda name: readers.providers[name] == BUILT_IN)
        for spec in [self.format] if self.format else names:
            try:
                reader = readers.make(spec)
                with blamed(f"reader {reader.name!r}"):
                    source = reader.find(path)
            except RecsysError as error:
                if self.format or readers.providers[spec] == BUILT_IN:
                    raise
                log.warning("%s", error)
                continue
            if source:
                return reader, replace(source, items=self.items or source.items)
        if self.format:
            raise RecsysError(f"{self.name}: not in the {self.format} format. Leave out --format.")
        raise RecsysError(f"{self.name}: it holds no file of ratings. Name one with --data.")

    def _located(self, data: str) -> Path:
        if data and (path := Path(data).expanduser()).exists():
            return path
        if name := download.movielens_name(data):
            return self._downloaded(name)
        raise RecsysError(
            f"{data}: no such file or folder. Give a path, or one of the MovieLens names "
            f"{', '.join(f'ml-{size}' for size in download.SIZES)}."
        )

    def _downloaded(self, name: str) -> Path:
        """The kept copy carries its digest in its name, so a damaged one is fetched again."""
        folder = self.store.folder
        for path in folder.glob(f"download-*.{name}.zip") if folder else ():
            if self.store.digest([path]) in path.name:
                return path
        download.download(name, scratch := self._scratch.enter_context(scratch_folder()))
        path = scratch / f"{name}.zip"
        if folder:
            with self.store.writing():
                folder.mkdir(parents=True, exist_ok=True)
                with replacing(
                    folder / f"download-{self.store.digest([path])}.{name}.zip"
                ) as draft:
                    shutil.copyfile(path, draft)
        return path


def report_tally(name: str, tally: dict[str, int]) -> None:
    """Say what reading left out or guessed."""
    notes = {
        "duplicates": ("dropped {} of pairs that were rated again", "duplicate rating"),
        "empty ratings": ("skipped {} with an empty rating", "row"),
        "lines above the table": ("skipped {} above the table", "line"),
    }
    for key, count in tally.items():
        note = notes[key][0].format(plural(count, notes[key][1])) if key in notes else key
        log.warning("%s: %s", name, note)
