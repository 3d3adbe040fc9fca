"""The one vocabulary from ids to indices."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress, count, repeat
from typing import Any

import numpy as np

from recsys_core.data.arrays import Array
from recsys_core.runtime.threads import cached_property

_WHOLE_FLOAT = re.compile(r"(0|[1-9]\d*)[.,]0")


def clean_id(text: str) -> str:
    """Spaces around an id go, as does the `.0` that a column of floats leaves."""
    text = text.strip()
    return text[:-2] if _WHOLE_FLOAT.fullmatch(text) else text


def id_text(value: object) -> str:
    """Ids are text, and `1`, `1.0` and `"1"` are the same id."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return clean_id(str(value))


def cell_text(value: object) -> str:
    """A typed cell as text, which is empty for None, NaN, and pandas' NA and NaT."""
    missing = value is None or (not isinstance(value, str) and str(value) in ("nan", "<NA>", "NaT"))
    return "" if missing else id_text(value)


@dataclass(eq=False)
class Ids:
    """Ids in index order. One more index, `unknown`, stands for every other id."""

    labels: list[str]
    _searched = False

    @property
    def unknown(self) -> int:
        """The index after the last id's, which is also the number of ids."""
        return len(self.labels)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return dict(zip(self.labels, range(len(self.labels)), strict=True))

    def locate(self, labels: Sequence[str]) -> Array:
        """The index of each id, given as clean text."""
        if self._searched or 20 * len(labels) > len(self.labels):
            positions = self._positions
        else:  # for a first, small question, a scan is quicker than building the dictionary
            hits = compress(count(), map(set(labels).__contains__, self.labels))
            positions = {self.labels[at]: at for at in hits}
        self._searched = True
        return np.fromiter(map(positions.get, labels, repeat(self.unknown)), np.int32, len(labels))

    def index(self, ids: Any) -> Array:
        """The index of one id or of many, given as numbers or text."""
        if isinstance(ids, str) or not isinstance(ids, Iterable):
            ids = [ids]
        values = np.ravel(ids).tolist() if hasattr(ids, "shape") else list(ids)
        distinct = list(dict.fromkeys(values))
        found = self.locate(list(map(id_text, distinct))).tolist()
        positions = dict(zip(distinct, found, strict=True))
        return np.fromiter(map(positions.__getitem__, values), np.int32, len(values))

    def take(self, index: Array) -> list[str]:
        """The id at each index."""
        return list(map(self.labels.__getitem__, index.tolist()))

    def extended(self, labels: Collection[str]) -> "Ids":
        """These ids, followed by the new ones among `labels`."""
        return Ids(list(dict.fromkeys([*self.labels, *labels]))) if labels else self
