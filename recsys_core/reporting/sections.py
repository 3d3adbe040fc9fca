"""What a page is made of. Text is kept apart from markup until the template escapes it."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Chart:
    """A drawing of numbers, which holds none of the users' text."""

    caption: str
    svg: bytes


@dataclass(frozen=True)
class Bar:
    """One row of `Bars`. `text` is its value as shown, and `error` half of its interval."""

    label: str
    value: float
    text: str
    error: float = 0.0
    note: str = ""


@dataclass(frozen=True)
class Bars:
    """Labelled values. With `dots`, the axis does not start at 0 and errors are drawn."""

    caption: str
    bars: Sequence[Bar]
    dots: bool = False

    def percent(self, value: float) -> str:
        """Where a value lies along the axis, for a CSS width."""
        high = max(bar.value + bar.error for bar in self.bars)
        low = min(bar.value - bar.error for bar in self.bars) if self.dots else 0
        return f"{100 * max(value - low, 0) / (high - low or 1):.1f}"


@dataclass(frozen=True)
class Lists:
    """Lists of text side by side, each under its heading."""

    caption: str
    columns: dict[str, list[str]]


@dataclass(frozen=True)
class Section:
    """A heading with a sentence, figures and a list of facts."""

    title: str
    text: str
    figures: Sequence[Chart | Bars | Lists] = ()
    facts: dict[str, str] = field(default_factory=dict)
