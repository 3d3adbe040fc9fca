"""The one vocabulary from ids to indices."""

import re
from array import array
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, count, repeat
from typing import Any

import numpy as np

from recsys_core.data.arrays import Array, spans
from recsys_core.data.hashing import LONGEST_TEXT, HashTable

_WHOLE_FLOAT = re.compile(r"(0|[1-9]\d*)[.,]0")
_PLAIN_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")
"""As Python spells an integer, and within an int64. `007` is not the number 7."""
_MANY = 1000  # ids, for a table to be worth building


def clean_id(text: str) -> str:
    """Spaces around an id go, as does the `.0` that a column of floats leaves."""
    text = text.strip()
    return text[:-2] if _WHOLE_FLOAT.fullmatch(text) else text


def id_text(value: object) -> str:
    """Ids are text, and `1`, `1.0` and `"1"` are the same id."""
    if type(value) is int:  # needs no cleaning, which is slow
        return str(value)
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
        if isinstance(ids, str) or not hasattr(ids, "__iter__"):
            return self.locate([id_text(ids)])
        if hasattr(ids, "factorize") and not isinstance(ids.dtype, np.dtype):
            # A pandas column of text or categories, which is slow to turn into Python objects.
            codes, distinct = ids.factorize(use_na_sentinel=False)
            return np.asarray(self.index(distinct.tolist()).take(codes))
        values: Any = np.ravel(ids) if hasattr(ids, "shape") else ids
        if not isinstance(values, np.ndarray | list):
            values = list(values)
        if len(values) < _MANY:
            return self._by_text(values)
        pieces = (values[span] for span in spans(len(values), 1 << 15))
        found = np.concatenate(list(map(self._as_they_stand, pieces)))
        if len(missed := np.flatnonzero(found < 0)):
            in_list = isinstance(values, list)
            rest = [values[at] for at in missed.tolist()] if in_list else values[missed]
            found[missed] = self._by_text(rest)
        return found

    def _by_text(self, ids: Any) -> Array:
        """The rule for any id: it is found by its `id_text`."""
        values = ids.tolist() if isinstance(ids, np.ndarray) else ids
        distinct = list(dict.fromkeys(values))
        found = self.locate(list(map(id_text, distinct))).tolist()
        positions = dict(zip(distinct, found, strict=True))
        return np.fromiter(map(positions.__getitem__, values), np.int32, len(values))

    def _as_they_stand(self, ids: Any) -> Array:
        """A shortcut for the ids that equal a label, as a number or as text. Others get -1."""
        if isinstance(ids, list) or ids.dtype.hasobject:
            ids = self._typed(ids)
        if isinstance(ids, list) or ids.dtype.kind not in "Uiuf":
            return np.full(len(ids), -1, np.int32)
        if ids.dtype.kind == "U":
            return self._texts.get(ids)
        with np.errstate(invalid="ignore"):
            whole = ids.astype(np.int64, copy=False)
        return np.where(whole == ids, self._numbers.get(whole), -1)

    def _typed(self, ids: Any) -> Any:
        """Python objects as an array of integers or of text, if they go into one."""
        with suppress(TypeError, ValueError, OverflowError):
            if type(ids[0]) is int or isinstance(ids[0], np.integer):
                return np.asarray(array("q", ids))  # unlike NumPy, it cuts off no fraction
            if isinstance(ids[0], str):
                # Wider than any label, so that an id that is cut short matches none.
                return np.fromiter(ids, f"U{self._texts.keys.itemsize // 4 + 1}", len(ids))
        return ids

    @cached_property
    def _numbers(self) -> HashTable:
        at = np.flatnonzero([bool(_PLAIN_NUMBER.fullmatch(label)) for label in self.labels])
        return HashTable.of(np.fromiter(map(int, self.take(at)), np.int64, len(at)), at)

    @cached_property
    def _texts(self) -> HashTable:
        # NumPy would drop a NUL from the end.
        at = np.flatnonzero([len(own) <= LONGEST_TEXT and "\0" not in own for own in self.labels])
        return HashTable.of(np.array(self.take(at), str), at)

    def take(self, index: Array) -> list[str]:
        """The id at each index."""
        return list(map(self.labels.__getitem__, index.tolist()))

    def extended(self, labels: Collection[str]) -> Ids:
        """These ids, followed by the new ones among `labels`."""
        return Ids(list(dict.fromkeys([*self.labels, *labels]))) if labels else self
