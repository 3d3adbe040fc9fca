"""The events that `recsys serve` has stored."""

from dataclasses import replace
from pathlib import Path

import recsys_core
from recsys_core import EventStore, Reader, ReadOptions, Source, is_event_store
from recsys_plugins.readers.sqlite import with_log


class Events(Reader):
    """A server's store of events, as of one moment, even while the server writes to it."""

    name = "events"

    def find(self, path: Path) -> Source | None:
        return Source(with_log(path)) if is_event_store(path) else None

    def table(self, source: Source, options: ReadOptions) -> recsys_core.Table:
        import pyarrow as pa

        text, number = pa.string(), pa.float64()
        schema = pa.schema(
            {"user": text, "item": text} | dict.fromkeys(["time", "rating", "weight"], number)
        )
        batches = EventStore(path := source.ratings[0]).batches()
        events = pa.Table.from_batches((pa.record_batch(own, schema) for own in batches), schema)
        # As a date, since small numbers would be taken for years or days.
        microseconds = (events["time"].to_numpy() * 1e6).round().astype("datetime64[us]")
        events = events.set_column(2, "time", pa.array(microseconds))
        unused = [name for name in ("rating", "weight") if events[name].null_count == len(events)]
        if options.precedent:
            unused = [*unused, "rating"] if options.precedent.is_log else ["weight"]
        table = recsys_core.Table.of(events.drop_columns(sorted(set(unused))), path)
        return replace(table, roles={"user": 0, "item": 1, "time": 2})
