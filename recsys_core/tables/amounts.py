"""Weights as people write them. The whole column settles what a point or a comma means."""

import math
import re
from collections.abc import Sequence

import numpy as np

from recsys_core.data.arrays import Array
from recsys_core.runtime.errors import BadValue, quoted
from recsys_core.tables.values import NUMBER, is_missing, number

LARGEST = 1e15
_GROUPED = re.compile(
    r"[-+−]?[1-9]\d{0,2}(?P<group>[.,'’\s])(?:\d{2,3}(?P=group))*\d{3}"
    r"(?:(?!(?P=group))(?P<point>[.,])\d+)?"
)
AMOUNT = f"{_GROUPED.pattern}|{NUMBER.pattern}"
"""A number, perhaps with its thousands set apart."""
_EITHER = re.compile(r"[-+−]?[1-9]\d{0,2}([.,])\d{3}")
_OTHER_MARK = {".": ",", ",": "."}


def parse_weights(texts: Sequence[str], *, counts: bool) -> Array:
    """Distinct weights as float32, with NaN for an empty one. `counts` have no fractions."""
    bare = [text.strip() for text in texts]
    doubtful = {match[1]: text for text in bare if (match := _EITHER.fullmatch(text))}
    points = {mark for mark, text in doubtful.items() if _is_point(mark, text, bare, counts=counts)}
    weights = np.array([_value(text, points) for text in bare], float)
    for at in np.flatnonzero(~(np.abs(weights) <= LARGEST)).tolist():
        if not is_missing(text := bare[at]) and text not in ("-", "–", "—"):
            cause = "is not a number" if np.isnan(weights[at]) else "is too large"
            raise BadValue(f"the weight {quoted(text)} {cause}. Correct it or empty it.", text)
    return weights.astype(np.float32)


def _value(text: str, points: set[str]) -> float:
    if (either := _EITHER.fullmatch(text)) and either[1] in points:
        return number(text)
    grouped = _GROUPED.fullmatch(text)
    return number(text.replace(grouped["group"], "") if grouped else text)


def _is_point(mark: str, example: str, texts: Sequence[str], *, counts: bool) -> bool:
    """Whether the mark in a number such as `1,274` starts a fraction."""
    clear = [text for text in texts if not _EITHER.fullmatch(text)]
    shown = set(map(_decimal_mark, clear))
    if mark in shown and _OTHER_MARK[mark] not in shown:
        return True
    if mark not in shown:
        whole = [abs(own) for own in map(number, clear) if not math.isnan(own)]
        spaced = any(_GROUPED.fullmatch(text) for text in clear)
        # Whole numbers that run up to the hundreds, and no further, go on in the thousands.
        runs_on = 100 <= max(whole, default=0) < 1000
        if _OTHER_MARK[mark] in shown or ((counts or runs_on) and not spaced):
            return False
        if not whole and mark == ".":  # a program wrote three decimals throughout
            return True
    thousands = example.replace(mark, "")
    cause = f"the weight {quoted(example)} could be {thousands} or {number(example):g}"
    raise BadValue(f"{cause}. Write it as {thousands} or as {example}0.", example)


def _decimal_mark(text: str) -> str | None:
    """The decimal mark that a number shows, or that its separators rule in."""
    if grouped := _GROUPED.fullmatch(text):
        return grouped["point"] or _OTHER_MARK.get(grouped["group"])
    return next((mark for mark in ".," if mark in text and NUMBER.fullmatch(text)), None)
