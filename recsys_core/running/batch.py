"""A file of pairs, as columns of text with their predictions."""

from collections.abc import Iterator
from typing import Any

from recsys_core.data.dataset import Pairs
from recsys_core.data.notes import Notes
from recsys_core.models.fitted import FittedModel
from recsys_core.queries.predicting import prediction_columns, report_unknown
from recsys_core.runtime.feedback import log, progress
from recsys_core.tables import roles
from recsys_core.tables.gathering import read_columns
from recsys_core.tables.options import ReadOptions
from recsys_core.tables.table import Table


class PairsTable:
    """A table of pairs to predict. It is checked before any model is fitted."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        given = roles.carried_over(options.columns, table.header, table.width)
        self._roles = roles.assign(table.name, table.header, table.width, given, roles.PAIR)
        # A row is asked about whether or not it has a rating.
        needed = {role: at for role, at in self._roles.items() if role in (*roles.PAIR, "time")}
        self._table, self._found = table, read_columns(table, needed, options.dates)
        for line in Notes(lines_above=table.lines_above).lines():
            log.warning("%s: %s", table.name, line)

    def predicted(self, model: FittedModel, *, probabilities: bool) -> Iterator[dict[str, Any]]:
        """The table's own columns and the predictions, a batch of rows at a time."""
        found, names, done = self._found, self._names(), 0
        user = model.catalog.users.locate(found.users.labels)[found.user]
        item = model.catalog.items.locate(found.items.labels)[found.item]
        pairs = Pairs.of(user, item, found.time)
        with progress("Predicting", len(pairs)) as advance:
            for texts in self._table.texts():
                batch = pairs[done : (done := done + len(texts[0]))]
                added = prediction_columns(model, batch, probabilities=probabilities)
                own = {f"{k}_before" if k in added else k: texts[at] for k, at in names.items()}
                yield own | {name: values.round(6).tolist() for name, values in added.items()}
                advance(len(batch))
        report_unknown(int(model.falls_back(pairs).sum()))

    def _names(self) -> dict[str, int]:
        by_position, header = {at: role for role, at in self._roles.items()}, self._table.header
        names: dict[str, int] = {}
        for at in range(self._table.width):
            name = header[at] if header else ""
            if name := by_position.get(at, name) if roles.is_nameless(name) else name:
                names[f"{name}_{at + 1}" if name in names else name] = at
        return names
