"""Our output against an expected file, which may have been through an editor or a spreadsheet."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from recsys_core.data.ids import clean_id
from recsys_core.running.probes import Probe
from recsys_core.runtime.errors import Option, RecsysError, quoted
from recsys_core.tables.text import Text
from recsys_core.tables.unpacking import Unzip
from recsys_core.tables.values import number

_PADDING = ' \t",;|'
_FOOTER = re.compile(r"rmse\b[\s:=,;\"]*(\S+?)\"?", re.IGNORECASE)


@dataclass(frozen=True)
class Line:
    """A `movie:` line, a prediction or the footer."""

    kind: str
    text: str
    value: float
    number: int


def output_lines(text: str, name: object = "our output") -> list[Line]:
    """The lines that count, without blank ones and titles."""
    lines: list[Line] = []
    for at, written in enumerate(text.split("\n"), 1):
        if not (bare := written.strip(_PADDING)):
            continue
        if footer := _FOOTER.fullmatch(bare):
            line = Line("footer", bare, number(footer[1]), at)
        elif bare.endswith(":"):
            line = Line("movie", clean_id(bare[:-1].strip('"')) + ":", 0, at)
        else:
            line = Line("prediction", bare, number(bare), at)
        if not math.isnan(line.value):
            lines.append(line)
        elif lines:  # before the first movie, words are a title
            raise RecsysError(
                f"{name}, line {at}: {quoted(bare)} is not a movie, a prediction or an RMSE. "
                f"Correct it, or rewrite the file with {Option('update')}."
            )
    return lines


def is_output(path: Path) -> bool:
    """Whether the file starts as a run's output does: perhaps a title, and then a `movie:` line."""
    try:
        lines = Text.of_file(path).head().data.decode().split("\n")
    except RecsysError:
        return False
    written = [bare for line in lines if (bare := line.strip(_PADDING))]
    return not written or any(line.endswith(":") for line in written[:5])


def expected_text(path: Path, unzip: Unzip) -> str:
    """The content of an expected file, which must exist and have some."""
    text = Text.of_file(path, unzip=unzip).whole().data.decode() if path.exists() else ""
    if not text.strip():
        state = "empty" if path.exists() else "missing"
        raise RecsysError(f"{path}: the expected file is {state}. Use {Option('update')}.")
    return text


def differences(
    ours: Sequence[Line], expected: Sequence[Line], probes: Sequence[Probe], tolerance: float
) -> Iterator[str]:
    """Each line that differs, with its movie and customer. The blocks must be the same."""
    customers = (customer for probe in probes for customer in probe.customers)
    movie = ""
    for own, other in zip_longest(ours, expected):
        subject = "the footer" if (own or other).kind == "footer" else "the blocks"
        if own and own.kind == "movie":
            movie = own.text[:-1]
        elif own and own.kind == "prediction":
            subject = f"movie {movie}, customer {next(customers)}"
        aligned = own and other and own.kind == other.kind
        aligned = aligned and (own.kind != "movie" or own.text == other.text)
        if not aligned or abs(own.value - other.value) > tolerance + 1e-12:
            place = f"line {other.number}" if other else "the end"
            texts = (line.text if line else "nothing" for line in (other, own))
            yield "{}: {}: expected {}, got {}".format(place, subject, *texts)
        if not aligned:
            return
