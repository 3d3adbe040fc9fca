"""What a reader is given: the files of a data set, and the options that settle their doubts."""

import codecs
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from recsys_core.data.notes import Layout
from recsys_core.data.scale import Scale
from recsys_core.runtime.errors import Option, RecsysError, unknown
from recsys_core.tables.values import number

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class Precedent:
    """What a model's training data has settled for new rows, which are too few to be judged."""

    is_log: bool
    scale: Scale
    codes: Sequence[float]
    layout: Layout


@dataclass(frozen=True)
class ReadOptions:
    """The options that bear on reading. They are part of the data's cache key."""

    columns: str | None = None
    """Roles in column order (`item,user,rating`) or by header (`user=account,item=sku`).

    `rating=none`, a weight, or an order without a rating makes the table a log.
    """
    dates: str | None = None
    """`dmy` or `mdy`, for dates such as 01/02/2005."""
    separator: str | None = None
    """Of delimited text in which it occurs."""
    encoding: str | None = None
    """Of text that is not UTF-8."""
    rows: str | None = None
    """`users` or `items`: what the rows of a wide sheet or a matrix are."""
    missing: str | None = None
    """The numbers that mean "not rated", with commas between them, or `none`."""
    scale: str | None = None
    """The lowest and the highest rating, as `LOW:HIGH`."""
    features: str | None = None
    """Columns that describe users or items, whatever they hold, with commas between them."""
    side: bool = False
    """Whether the table describes items or users, and is not one of ratings or pairs."""
    precedent: Precedent | None = None
    """If the rows are for an update."""

    def __post_init__(self) -> None:
        for name, choices in (("dates", ["dmy", "mdy"]), ("rows", ["users", "items"])):
            if getattr(self, name) not in (None, *choices):
                raise unknown(f"value of {Option(name)}", str(getattr(self, name)), choices)
        if self.separator is not None:
            separator = _SEPARATOR_NAMES.get(self.separator.lower(), self.separator)
            object.__setattr__(self, "separator", separator)
            if (len(separator.encode()) != 1 and separator != "::") or separator in '"\r\n':
                raise self._bad("separator", "one ASCII character, ::, tab or space")
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except LookupError as error:
            raise self._bad("encoding", "a name such as cp1251 or shift_jis") from error
        if any(map(math.isnan, self.codes or ())):
            raise self._bad("missing", "numbers such as 0 or -1,99, or none")
        if self.scale and not (len(self.bounds) == 2 and self.bounds[0] < self.bounds[1]):
            raise self._bad("scale", "the lowest and the highest rating, as in 1:5")

    def _bad(self, name: str, wanted: str) -> RecsysError:
        return RecsysError(f"cannot read {Option(name, getattr(self, name))}. Give {wanted}.")

    @property
    def codes(self) -> list[float] | None:
        """The numbers in `missing`, or None to find them from the counts."""
        if self.missing is None:
            return None
        return [] if self.missing.lower() == "none" else list(map(number, self.missing.split(",")))

    @property
    def bounds(self) -> list[float]:
        """The two ends of `scale`, or nothing."""
        return list(map(number, self.scale.split(":"))) if self.scale else []


@dataclass(frozen=True)
class Source:
    """The files of one data set. Their content is its cache key, so list all that you read."""

    ratings: list[Path]
    items: Path | None = None
    users: Path | None = None
    probe: Path | None = None
    others: Sequence[Path] = ()
    """A folder's further tables, to try as side tables. Without `ratings`, one holds those."""
