"""A file of pairs, as columns of text with their predictions."""

from collections.abc import Iterator
from typing import Any

from recsys_core.data.dataset import Pairs
from recsys_core.models.fitted import FittedModel
from recsys_core.queries.predicting import PredictionColumns, report_unknown
from recsys_core.runtime.feedback import log, plural, progress
from recsys_core.tables import summary
from recsys_core.tables.gathering import gather
from recsys_core.tables.options import ReadOptions
from recsys_core.tables.roles.assigning import assign, carried_over
from recsys_core.tables.roles.choice import PAIR
from recsys_core.tables.table import Table


class PairsTable:
    """A table of pairs to predict. It is checked before any model is fitted."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self._roles = assign(table, carried_over(options.columns, table), PAIR)
        # A row is asked about whether or not it has a rating.
        needed = {role: field for role, field in self._roles.items() if role in (*PAIR, "time")}
        self._table, self._read = table, gather(table, needed, options.dates)
        summary.of_pairs(table, needed, len(self._read.user)).log(table.name)

    def predicted(self, model: FittedModel, wanted: PredictionColumns) -> Iterator[dict[str, Any]]:
        """The table's own columns and the predictions, a batch of rows at a time."""
        read, names, done = self._read, self._names(), 0
        user = model.catalog.users.locate(read.users.labels)[read.user]
        item = model.catalog.items.locate(read.items.labels)[read.item]
        pairs = Pairs.of(user, item, read.seconds)
        with progress("Predicting", len(pairs)) as advance:
            for texts in self._table.texts():
                batch = pairs[done : (done := done + len(texts[0]))]
                added = wanted.of(model, batch)
                own = zip(names, texts, strict=True)
                columns = {
                    f"{name}_before" if name in added else name: cells for name, cells in own
                }
                yield columns | {name: values.round(6).tolist() for name, values in added.items()}
                advance(len(batch))
        report_unknown(int(model.falls_back(pairs).sum()))
        if model.load_history and (count := int(model.trained_on(pairs).sum())):
            known = f"{count:,} of {plural(len(pairs), 'pair')}"
            log.warning("%s were in the training data, so their predictions are no test", known)

    def _names(self) -> list[str]:
        """A different name for every column. An index keeps the one that it had, or none."""
        table, names = self._table, []
        by_position = {field.columns[0]: role for role, field in self._roles.items()}
        for at in range(table.width):
            name = table.header[at] if table.header else f"column_{at + 1}"
            name = name if table.has_names else by_position.get(at, name)
            names.append(f"{name or 'column'}_{at + 1}" if name in names else name)
        return names
