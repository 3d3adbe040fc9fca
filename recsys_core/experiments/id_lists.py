"""A file that lists items: one id on each line, or a table with a column of them."""

from contextlib import suppress
from pathlib import Path

from recsys_core.data.ids import Ids
from recsys_core.experiments.options import Options
from recsys_core.experiments.workspace import Workspace
from recsys_core.runtime.errors import RecsysError
from recsys_core.tables import names
from recsys_core.tables.text import Text
from recsys_core.tables.values import id_in_table

_SEPARATORS = str.maketrans(";\t ", ",,,")


def read_ids(path: Path, items: Ids, workspace: Workspace) -> list[str]:
    """Of all the ways to read the file, the one that finds the most of these items."""

    def found(labels: list[str]) -> int:
        return len(set(items.locate(labels).tolist()) - {items.unknown})

    readings, fault = [], None
    try:
        text = Text.of_file(path, unzip=workspace.unzip)
        lines = [line for block in text.blocks() for line in block.data.decode().splitlines()]
        lines = [line.strip(",; \t") for line in lines if line.strip(",; \t")]
        readings.append(_cleaned(lines))
        if len(lines) == 1:  # typed on one line
            readings.append(_cleaned(lines[0].translate(_SEPARATORS).split(",")))
    except RecsysError as error:
        fault = error
    if not readings or found(readings[0]) < len(set(readings[0])):
        with suppress(RecsysError):
            readings += _columns(path, workspace)
    if not readings:
        raise fault or RecsysError(f"{path}: it lists no ids. Write one on each line.")
    best = max(readings, key=found)
    return best[1:] if best and not found(best[:1]) and names.is_label(best[0]) else best


def _columns(path: Path, workspace: Workspace) -> list[list[str]]:
    """Those named as the item's, or else all. What passes for a header may be the first id."""
    table = workspace.reading(Options()).side_table(path)
    header = table.header or [""] * table.width
    parts = list(table.texts())
    named = [at for at, name in enumerate(header) if names.role_of(name) == "item"]
    named = named or [at for at, name in enumerate(header) if names.words(name) == ("id",)]
    return [
        _cleaned([header[at], *(cell for part in parts for cell in part[at])])
        for at in named or range(table.width)
    ]


def _cleaned(cells: list[str]) -> list[str]:
    return list(filter(None, (id_in_table(cell.strip().strip('"')) for cell in cells)))
