"""The plugins and the cache that one command or one API call works with."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from recsys_core.cache.store import Cache, cache_folder
from recsys_core.models.packing import Unpacker
from recsys_core.plugins.finding import unzipped_text
from recsys_core.plugins.registry import Registry
from recsys_core.sources.options import Options
from recsys_core.tables.unpacking import Unzip

if TYPE_CHECKING:
    from recsys_core.plugins.reading import Reading


@dataclass
class Workspace:
    """By default: the installed plugins alone, and nothing cached."""

    plugins: Sequence[str | Path] = ()
    folder: Path | None = None
    cluster: str | None = None
    """The address of a scheduler, over which one fit may spread its parts."""

    @classmethod
    def of(cls, options: Options) -> Workspace:
        """The one that the options ask for."""
        return cls(options.plugins, cache_folder(options.cache_dir) if options.cache else None)

    @cached_property
    def registry(self) -> Registry:
        """Made on first use, since that runs the plugin files."""
        return Registry(self.plugins)

    @cached_property
    def cache(self) -> Cache:
        """Its keys include the source of all plugins, so that an edit to one is noticed."""
        unpack = partial(Unpacker, predictors=self.registry.predictors)
        return Cache(self.folder, self.registry.fingerprint if self.folder else "", unpack)

    @property
    def unzip(self) -> Unzip:
        """The readers' way to the text in a workbook, for probes and expected files."""
        return partial(unzipped_text, self.registry)

    def reading(self, options: Options) -> "Reading":
        """The readers at work under these options."""
        from recsys_core.plugins.reading import Reading  # it loads Arrow, which a warm run spares

        return Reading(self.registry, options.read_options)
