"""Lines as rows of cells, one at a time. This is the careful reading; Arrow does the quick one."""

import csv
import re
from collections.abc import Iterator, Sequence
from functools import cache

from recsys_core import NUMBER, Block, RecsysError, limits

_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}.*")


def filled(cells: Sequence[str]) -> int:
    """How many cells are not blank."""
    return sum(bool(cell.strip()) for cell in cells)


@cache
def spaces_outside_quotes(separator: str) -> str:
    """A pattern whose matches, replaced by their group, leave no space around a quoted cell."""
    edge = re.escape(separator)
    return rf'("[^"]*")(?: +(?=[{edge}\n]|$))?|(?<![^{edge}\n]) +(?=")'


def records(block: Block, separator: str, quote: str = '"') -> Iterator[tuple[int, list[str]]]:
    """The line offset and the cells of each row that is not an empty line.

    A quoted cell may span lines, unless the next line is a row like its own. The quote is then
    only text, as it is wherever it does not enclose a cell: some programs never quote.
    """
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.LINE_BYTES))
    text = block.data.decode()
    if separator == " ":
        text = re.sub(r"(?m)^ +| +$| +(?= )", "", text)
    lines, at = text.split("\n")[:-1], 0
    while at < len(lines):
        line, used = lines[at], 1
        cells = line.split(separator)
        if quote in line and separator != "::":
            parsed, used = _quoted(lines, at, separator, quote)
            if used > 1 and _alike(cells, lines[at + 1].split(separator), quote):
                parsed, used = None, 1
            if not parsed and any(_is_quoted_number(cell, quote) for cell in cells):
                cause = "a quote opens here, and is not closed in its cell"
                raise RecsysError(f"{block.place(at)}: {cause}. Close it or remove it.")
            cells = parsed or cells
        if line:
            yield at, cells
        at += used


def _quoted(lines: list[str], at: int, separator: str, quote: str) -> tuple[list[str] | None, int]:
    """The cells of the row that starts here and its number of lines, if it keeps to a dialect."""

    def following() -> Iterator[str]:
        first = lines[at]
        if separator != " " and quote == '"' and (' "' in first or '" ' in first):
            first = re.sub(spaces_outside_quotes(separator), r"\1", first)
        yield first + "\n"
        yield from (lines[later] + "\n" for later in range(at + 1, len(lines)))

    for escape in (None, "\\") if f"\\{quote}" in lines[at] else (None,):
        dialect = {"delimiter": separator, "quotechar": quote, "escapechar": escape}
        reader = csv.reader(following(), strict=True, **dialect)  # type: ignore[arg-type]
        try:
            return next(reader), reader.line_num
        except csv.Error:
            continue
    return None, 1


def _alike(row: list[str], below: list[str], quote: str) -> bool:
    """Whether two lines have numbers, dates and words in the same places."""

    def kind(cell: str) -> str:
        bare = cell.strip()
        return "number" if NUMBER.fullmatch(bare) else "date" if _DATE.fullmatch(bare) else "words"

    if len(row) != len(below):
        return False
    plain = [(a, b) for a, b in zip(row, below, strict=True) if a and b and quote not in a + b]
    # A sentence has spaces after its commas, where the row above has none.
    same = all(kind(a) == kind(b) and (a[0] == " ") == (b[0] == " ") for a, b in plain)
    return same and any(" " not in b.strip() for _, b in plain)


def _is_quoted_number(cell: str, quote: str) -> bool:
    return cell.startswith(quote) and bool(NUMBER.fullmatch(cell[1:]))
