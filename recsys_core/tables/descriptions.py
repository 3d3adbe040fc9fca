"""A column that has one value for each user or item, and what its texts hold."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recsys_core.data.ids import clean_id
from recsys_core.data.notes import ColumnUse
from recsys_core.tables.values import is_missing, number

ITEM_ROLES = ("title", "year", "genres")
OTHER = "other"
"""The role of a column that is none of those, and is a feature if it passes the rules."""
MAY_LEAK = "numbers, which may be totals of held-out ratings; name it as a feature to use it"
NAMED_LIKE_A_TOTAL = "named like a rating or a total, so it may hold held-out ratings"

_LISTED_NAME = re.compile(r"""["']name["']: *["'](.+?)["'] *[,}]""")
_ENTRY = re.compile(r""""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s,\[\]][^,\[\]]*)""")
_QUANTITY = re.compile(r"[-+$€£\[]?[.,]?\d.*|[★⭐☆½*]+")
_AGE_BANDS = (0, 18, 25, 35, 45, 50, 56)  # MovieLens's own
_MOST_NUMBERS, _BANDS = 100, 10


@dataclass(frozen=True)
class Description:
    """One column's text for each user or item. `use` is filled in with what becomes of it."""

    side: str
    use: ColumnUse
    texts: dict[str, str]
    role: str | None = None
    """If that is known already: `title`, `feature`, `age` and so on."""

    @cached_property
    def distinct(self) -> list[str]:
        """The texts that are not blank, each once."""
        return [text for text in dict.fromkeys(self.texts.values()) if not is_missing(text)]

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most values start with a number, as `12 likes` and `85%` do, or are stars."""
        texts = self.distinct[:500]
        return 2 * sum(bool(_QUANTITY.fullmatch(text)) for text in texts) > len(texts)

    def coarse(self, name: str) -> dict[str, str]:
        """The label for each text. Ages and other numbers with many values go into bands."""
        texts, length = self.distinct, 1 if name == "zip" else None
        coarse = {text: clean_id(text).casefold()[:length] for text in texts}
        edges: Sequence[float] = _AGE_BANDS if name == "age" else ()
        if not edges and self.role == "feature" and len(texts) > _MOST_NUMBERS and self.is_numeric:
            numbers = list(map(number, self.texts.values()))
            edges = np.nanquantile(numbers, np.arange(_BANDS) / _BANDS, method="lower").tolist()
        banded = (text for text in texts if edges and number(text) >= edges[0])
        return coarse | {
            text: f"{edges[bisect_right(edges, number(text)) - 1]:g}+" for text in banded
        }


def listed(text: str, separators: str) -> list[str]:
    """The entries of a list, as Python or JSON prints it or with these characters between them."""
    if text.startswith(("[", "{")) and text.endswith(("]", "}")):
        entries = _LISTED_NAME.findall(text) or list(map("".join, _ENTRY.findall(text[1:-1])))
    else:
        entries = re.split(f"[{separators}]", text)
    return [own.strip() for own in entries if not is_missing(own) and own != "(no genres listed)"]
