"""One column's parts as they are read, kept so that joining them seldom takes a second copy."""

import numpy as np

from recsys_core.data.arrays import Array
from recsys_core.tables import columns
from recsys_core.tables.columns import Coded


class Collected:
    """The first parts go into one array, for as long as they fit it. Any others wait in a list."""

    def __init__(self, room: int) -> None:
        """`room` is in rows, and at least the first part's. What is not filled takes no memory."""
        self._room, self._filled = room, 0
        self._start: Array = np.empty(0)
        self._later: list[Array | Coded] = []

    def add(self, part: Array | Coded) -> None:
        """The next rows, of which there are some."""
        if isinstance(part, Coded):
            self._later.append(part)
            return
        if not (self._filled or self._later):
            self._start = np.empty(self._room, part.dtype)
        end = self._filled + len(part)
        if self._later or end > self._room or part.dtype != self._start.dtype:
            self._later.append(columns.pooled(part) if part.flags.owndata else part)
        else:
            self._start[self._filled : end], self._filled = part, end

    def release(self) -> list[Array | Coded]:
        """Hand over the parts, once. If there is only one array, it is the caller's to change."""
        start, later = self._start, self._later
        del self._start, self._later
        start.resize(self._filled, refcheck=False)  # no view of it exists
        return [start, *later] if self._filled else later


def concatenated(parts: list[Array]) -> Array:
    """The only part, or else a copy of all. The list is emptied on the way, to free its memory."""
    if len(parts) == 1:
        return parts.pop()
    whole, at = np.empty(sum(map(len, parts)), parts[0].dtype), 0
    while parts:
        part = parts.pop(0)
        whole[at : (at := at + len(part))] = part
    return whole
