"""The files that a command reads, so that it writes over none of them."""

from collections.abc import Iterator
from pathlib import Path

from recsys_core.cache.digests import files_in
from recsys_core.plugins.finding import find_source
from recsys_core.sources import archives
from recsys_core.sources.options import Options
from recsys_core.sources.workspace import Workspace


def input_files(options: Options, workspace: Workspace, *more: Path | None) -> Iterator[Path]:
    """The files that the options and `more` name, and those that the data's reader takes too."""
    named = [options.items, options.users, options.holdout, options.model, *options.plugins, *more]
    if isinstance(options.data, str | Path) and (data := Path(options.data).expanduser()).exists():
        yield data
        packed = data.is_file() and archives.is_archive(data)
        if not packed and (found := find_source(data, workspace.registry, options.format)):
            source = found.source
            named += [*source.ratings, source.items, source.users, source.probe, *source.others]
    for path in named:
        if isinstance(path, str | Path) and Path(path).exists():
            yield from files_in(Path(path))
