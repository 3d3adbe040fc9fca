"""JSON: one record on each line, or an array of records. `json_records.py` parses."""

from pathlib import Path

import recsys_core
from recsys_core import Reader, ReadOptions, RecsysError, Source, Text
from recsys_plugins.readers.folders import beside

_STARTS = (b'{"', b"{'", b"[{", b"[[", b"[]", b"{}")


class Json(Reader):
    """JSON Lines, a JSON array of records, or an object that holds one such array."""

    name = "json"

    def find(self, path: Path) -> Source | None:
        try:
            head = next(Text.of_file(path).pieces(1 << 12), b"") if path.is_file() else b""
        except RecsysError:
            return None
        found = b"".join(head.split()).startswith(_STARTS) or (head and path.suffix == ".json")
        return beside([path], path.parent) if found else None

    def table(self, source: Source, options: ReadOptions) -> recsys_core.Table:
        from recsys_plugins.readers.json_records import json_table  # it loads Arrow

        return json_table(Text.of_file(source.ratings[0], options.encoding))
