"""A file of pairs, as columns of text with their predictions."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from recsys_core.data.arrays import NO_TIME
from recsys_core.data.dataset import Pairs
from recsys_core.data.notes import Notes
from recsys_core.models.fitted import FittedModel
from recsys_core.queries.predicting import prediction_columns, report_unknown
from recsys_core.reading import formats, roles
from recsys_core.reading.columns import Coded, blank_rows
from recsys_core.reading.options import ReadOptions
from recsys_core.reading.pairs import read_columns
from recsys_core.reading.probes import read_probe
from recsys_core.reading.tables import open_table
from recsys_core.reading.text import file_blocks
from recsys_core.runtime.feedback import log, progress

Columns = dict[str, list[Any]]


class PairsFile:
    """A table of pairs, a probe, or ratings in blocks. It is checked before any model is fitted."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.probes = self.table = None
        if formats.is_probe(path):
            self.probes = list(read_probe(file_blocks(path), options.dates))
            return
        self.table = table = open_table([path], options.columns)
        if table.blocks:
            self.roles = table.block_roles()
        else:
            columns = roles.carried_over(options.columns, table.header, table.width)
            self.roles = roles.assign(table.name, table.header, table.width, columns, roles.PAIR)
        needed = {role: at for role, at in self.roles.items() if role in roles.IN_ORDER}
        if not table.blocks:
            needed.pop("rating", None)  # a row is asked about whether or not it has a rating
        self.found = read_columns(table, needed, options.dates)
        for line in Notes(lines_above=table.above).lines():
            log.warning("%s: %s", table.name, line)

    def predicted(self, model: FittedModel, *, probabilities: bool) -> Iterator[Columns]:
        unknown = 0
        total = len(self.found.user) if self.table else None
        with progress("Predicting", total) as advance:
            for columns, pairs in self._batches(model):
                unknown += int(model.falls_back(pairs).sum())
                added = prediction_columns(model, pairs, probabilities=probabilities)
                columns = {f"{k}_before" if k in added else k: v for k, v in columns.items()}
                yield columns | {name: values.round(6).tolist() for name, values in added.items()}
                advance(len(pairs))
        report_unknown(unknown)

    def _batches(self, model: FittedModel) -> Iterator[tuple[Columns, Pairs]]:
        users, items = model.catalog.users, model.catalog.items
        if self.probes is not None:
            timed = any((probe.time != NO_TIME).any() for probe in self.probes)
            for probe in self.probes:
                movies = list(map(probe.movies.__getitem__, probe.block.tolist()))
                columns = {"user": probe.customers, "item": movies}
                yield columns | (_times(probe.time) if timed else {}), probe.pairs(users, items)
            return
        found = self.found
        user = users.locate(found.users.labels)[found.user]
        pairs = Pairs.of(user, items.locate(found.items.labels)[found.item], found.time)
        first = 0
        for columns in self._texts():
            rows = slice(first, first := first + len(next(iter(columns.values()))))
            yield columns, pairs[rows]

    def _texts(self) -> Iterator[Columns]:
        """The table's own columns, for the rows that are not blank."""
        table, found = self.table, self.found
        assert table is not None
        if table.blocks:
            columns = {"user": found.users.take(found.user), "item": found.items.take(found.item)}
            yield columns | ({} if found.time is None else _times(found.time))
            return
        by_position = {at: role for role, at in self.roles.items()}
        names: dict[str, int] = {}
        for at in range(table.width):
            name = table.header[at] if table.header else ""
            name = by_position.get(at, name) if roles.is_nameless(name) else name
            if name:
                names[f"{name}_{at + 1}" if name in names else name] = at
        for part in table.parts():
            cells = part.table(range(table.width))
            rows = np.flatnonzero(~blank_rows(cells))
            yield {name: Coded.of(cells[at]).texts(rows) for name, at in names.items()}


def _times(time: Any) -> Columns:
    written = np.datetime_as_string(time.view("datetime64[s]"), "auto")
    return {"time": np.where(time == NO_TIME, "", written).tolist()}
