"""A file that lists items: one id on each line, or a table with a column of them."""

import re
from contextlib import suppress
from pathlib import Path

from recsys_core.data.ids import Ids
from recsys_core.runtime.errors import RecsysError
from recsys_core.sources.options import Options
from recsys_core.sources.workspace import Workspace
from recsys_core.tables import names
from recsys_core.tables.text import Text
from recsys_core.tables.values import id_in_table

_INDEX_FIRST = re.compile(r'("")?[,;\t]\S')  # a header as R and pandas write it
_SEPARATORS = str.maketrans(";\t []", ",,,,,")


def read_ids(path: Path, items: Ids, workspace: Workspace) -> list[str]:
    """The file's lines or, if that finds more of these items, its one column of ids."""

    def found(labels: list[str]) -> int:
        return len(set(items.locate(labels).tolist()) - {items.unknown})

    readings, fault, indexed = [], None, False
    try:
        text = Text.of_file(path, unzip=workspace.unzip)
        lines = [line for block in text.blocks() for line in block.data.decode().splitlines()]
        indexed = bool(lines and _INDEX_FIRST.match(lines[0]))
        lines = [line.strip(",; \t") for line in lines if line.strip(",; \t")]
        readings.append(_cleaned(lines))
        if len(lines) == 1 or "".join(lines[:1]).startswith("["):  # typed on one line, or JSON
            readings.append(_cleaned(",".join(lines).translate(_SEPARATORS).split(",")))
    except RecsysError as error:
        fault = error
    if not any(found(own) == len(set(own)) for own in readings):
        columns = []
        with suppress(RecsysError):
            columns = list(filter(found, _columns(path, workspace, indexed)))
        most = max(map(found, readings), default=0)
        if len(columns) > 1 and max(map(found, columns)) > most:
            raise RecsysError(
                f"{path}: several columns hold items' ids. Keep one, or give it the header 'item'."
            )
        readings += columns
    if not readings:
        raise fault or RecsysError(f"{path}: it lists no ids. Write one on each line.")
    best = max(readings, key=found)
    return best[1:] if best and not found(best[:1]) and names.is_label(best[0]) else best


def _columns(path: Path, workspace: Workspace, indexed: bool) -> list[list[str]]:
    """Those named as the item's, or else all but an index. A header may be the first id."""
    table = workspace.reading(Options()).side_table(path)
    header, parts = table.header or [""] * table.width, list(table.texts())
    wanted = [at for at, name in enumerate(header) if names.role_of(name) == "item"]
    wanted = wanted or [at for at, name in enumerate(header) if names.words(name) == ("id",)]
    return [
        _cleaned([header[at], *(cell for part in parts for cell in part[at])])
        for at in wanted or range(indexed, table.width)
    ]


def _cleaned(cells: list[str]) -> list[str]:
    return list(filter(None, (id_in_table(cell.strip().strip('"')) for cell in cells)))
