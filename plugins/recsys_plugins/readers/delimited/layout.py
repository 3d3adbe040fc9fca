"""The shape of a text table: its separator, its header, and the lines above it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from recsys_core import NUMBER, Block, RecsysError, limits, number, roles

SEPARATORS = ("::", "\t", ";", ",", "|", " ")
UNIT = "\x1f"  # stands in for `::`, as parsers take one character
BLOCK_HEAD = re.compile(r"""[ \t"]*([^\s:,;|"]+)[ \t]*:[\s",;|]*|"((?:[^"]|"")+)":\s*""")
"""A `movie:` line, as it is, as a spreadsheet saves it, or with its id in quotes."""
_SAMPLE_LINES = 200


@dataclass(frozen=True)
class Layout:
    """How to cut a text into cells, and where its rows start."""

    separator: str
    width: int
    header: list[str] | None
    skip: int = 0
    """Lines before the first row, the header included."""
    above: int = 0
    """Lines of text before the table, such as a title."""
    colons_in_cells: bool = True


def records(
    block: Block, separator: str, *, keep_spaces: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Each row's line offset and cells. `keep_spaces` keeps those that start an unquoted cell."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.LINE_BYTES))
    text = block.data.decode(errors="replace")
    if separator == " ":
        text = re.sub(r"(?m)^ +| +$", "", text)
    if separator == "::":
        reader = csv.reader(io.StringIO(text.replace("::", UNIT)), delimiter=UNIT, quotechar=None)
    else:
        skip = not keep_spaces or separator == " " or f'{separator} "' in text[:10_000]
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=skip)
    offset = 0
    try:
        for cells in reader:
            yield offset, cells
            offset = reader.line_num
    except csv.Error as error:
        raise RecsysError(f"{block.place(offset)}: a quote is never closed. Close it.") from error


def checked_records(
    block: Block, separator: str, *, keep_spaces: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty. A cell may span lines, but not lines that look like rows."""
    for offset, cells in records(block, separator, keep_spaces=keep_spaces):
        for line in (line for cell in cells if "\n" in cell for line in cell.split("\n")[1:]):
            if len(inner := line.split(separator)) >= max(len(cells), 2) and _is_data(inner):
                raise RecsysError(
                    f"{block.place(offset)}: a quote opens here and swallows the rows below. "
                    "Close it or remove it."
                )
        if cells:
            yield offset, cells


def filled(cells: list[str]) -> int:
    """How many cells are not blank."""
    return sum(bool(cell.strip()) for cell in cells)


def sniff(block: Block, names: str | None = None) -> Layout:
    """Find the table in a file's first lines. `names` is the value of the `columns` option."""
    separator, width, rows = _best_split(_sample(block))
    if not rows:
        raise RecsysError(f"{block.name}: the file is empty. Name a file that has rows.")
    header, skip = _find_header(rows, width, names)
    above = sum(offset < skip for offset, _ in rows) - (header is not None)
    return Layout(separator, width, header, skip, above, _has_colons(rows, skip))


def block_layout(block: Block) -> Layout | None:
    """The layout of the rows below `movie:` lines. A probe's header is `user` alone."""
    lines = _sample(block).data.decode().split("\n")
    if not (heads := [at for at, line in enumerate(lines) if BLOCK_HEAD.fullmatch(line)]):
        return None
    body = "\n".join("" if at in heads else line for at, line in enumerate(lines))
    separator, width, rows = _best_split(Block(body.encode(), block.name, block.line))
    header, skip = _find_header(rows, width, None)
    early = [cells for offset, cells in rows if offset < heads[0]]
    rest = [cells for offset, cells in rows if offset > heads[0]]
    # Below a title such as `Ratings:`, the third cell is a rating and not a time.
    titled = width > 3 or (width == 3 and all(abs(number(cells[-1])) <= 100 for cells in rest))
    if (header and skip > heads[0]) or any(map(_is_data, early)) or (titled and len(heads) == 1):
        return None
    rated = any(abs(number(cells[1])) <= 100 for cells in rest if len(cells) > 1)
    colons = _has_colons(rows, heads[0])
    return Layout(separator, width, None if rated else ["user"], heads[0], len(early), colons)


def _sample(block: Block) -> Block:
    lines = block.data[: 1 << 21].split(b"\n", 5000)[:-1]
    blank = sum(not line.strip(b" \t,;|") or line.endswith(b":") for line in lines)
    return Block(b"\n".join([*lines[: _SAMPLE_LINES + blank], b""]), block.name, block.line)


def _has_colons(rows: list[tuple[int, list[str]]], skip: int) -> bool:
    return any(":" in cell for offset, cells in rows if offset >= skip for cell in cells)


def _best_split(sample: Block) -> tuple[str, int, list[tuple[int, list[str]]]]:
    """The separator that cuts most lines into the same number of cells; the earlier on a tie."""
    best: tuple[float, str, int, list[tuple[int, list[str]]]] | None = None
    for separator in SEPARATORS:
        if separator != "," and separator.encode() not in sample.data:
            continue
        rows = [(offset, cells) for offset, cells in records(sample, separator) if filled(cells)]
        widths = Counter(len(cells) for _, cells in reversed(rows) if len(cells) > 1)
        width, agreeing = widths.most_common(1)[0] if widths else (1, 0)
        # Commas and spaces also occur inside cells, so they must be clearly better to win.
        # More columns make a coincidence less likely.
        score = agreeing * {",": 0.9, "|": 0.85, " ": 0.4}.get(separator, 1)
        score *= 1 + 0.02 * min(width, 10)
        if best is None or score > best[0]:
            best = score, separator, width, rows
    assert best is not None
    return best[1:]


def _is_data(cells: list[str]) -> bool:
    return any(NUMBER.fullmatch(cell.strip()) for cell in cells)


def _find_header(
    rows: list[tuple[int, list[str]]], width: int, names: str | None
) -> tuple[list[str] | None, int]:
    """The header, if there is one, and the offset of the line where the rows start."""
    given = {roles.plain(part.partition("=")[2]) for part in (names or "").split(",")} - {""}

    def named(cells: list[str]) -> int:
        return len(roles.by_header(cells)) + len(given & set(map(roles.plain, cells)))

    def is_header(cells: list[str]) -> bool:
        counting = [cell.strip() for cell in cells] == ["", *map(str, range(width - 1))]
        wide = len(cells) >= width - 1 and filled(cells) >= max(2, width - 2)
        return counting or (wide and (named(cells) > 1 or not _is_data(cells)))

    # The rows start at the first full line with a number; the header is the best line above.
    full = (
        at
        for at, (_, cells) in enumerate(rows)
        if _is_data(cells) and filled(cells) >= min(width, 3) and not is_header(cells)
    )
    first = next(full, len(rows))
    candidates = [at for at in range(first) if is_header(rows[at][1])]
    if candidates:
        at = max(candidates, key=lambda at: (named(rows[at][1]), at))
        cells = rows[at][1]
        if first < len(rows) or named(cells):
            header = ([""] * (width - len(cells)) + cells)[:width]  # R leaves out the first name
            end = rows[at + 1][0] if at + 1 < len(rows) else rows[at][0] + 1
            return [cell.strip() for cell in header], end
    # Without a header, only a line with a single cell of words can be a title.
    body = (offset for offset, cells in rows if not _is_title(cells, width))
    return None, next(body, 0)


def _is_title(cells: list[str], width: int) -> bool:
    words = len(cells) != width and not _is_data(cells[:1]) and not _is_data(cells[1:2])
    return width > 1 and (words or (filled(cells) == 1 and not _is_data(cells)))
