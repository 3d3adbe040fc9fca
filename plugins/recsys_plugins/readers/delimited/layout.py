"""The shape of a text table: its separator, its header, and the lines above it."""

import re
from collections import Counter
from dataclasses import dataclass
from io import BytesIO
from itertools import islice

from recsys_core import NUMBER, Block, ReadOptions, RecsysError, limits, names, number
from recsys_plugins.readers.delimited.records import filled, records

BLOCK_HEAD = re.compile(r"""[ \t"]*([^\s:,;|"]+)[ \t]*:[\s",;|]*|"((?:[^"]|"")+)":\s*""")
"""A `movie:` line, as it is, as a spreadsheet saves it, or with its id in quotes."""
_SEPARATORS = "\t;,|"
_SINGLE_QUOTES = re.compile(r"(^|[\t;,|])'[^'\n]*'([\t;,|]|$)")
_SAMPLE_LINES = 200

Rows = list[tuple[int, list[str]]]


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
    quote: str = '"'


def sniff(block: Block, options: ReadOptions) -> Layout:
    """Find the table in a file's first lines."""
    sample = _sample(block)
    separator, quote = _dialect(sample, options.separator)
    if not (rows := _rows(sample, separator, quote)):
        raise RecsysError(f"{block.name}: the file is empty. Name a file that has rows.")
    limits.check_width(block.name, width := _width(rows))
    header, skip = _find_header(rows, width, options.columns)
    above = sum(offset < skip for offset, _ in rows) - (header is not None)
    return Layout(separator, width, header, skip, above, _has_colons(rows, skip), quote)


def block_layout(block: Block) -> Layout | None:
    """The layout of the rows below `movie:` lines. A probe's header is `user` alone."""
    lines = _sample(block).data.decode().split("\n")
    if not (heads := [at for at, line in enumerate(lines) if BLOCK_HEAD.fullmatch(line)]):
        return None
    body = "\n".join("" if at in heads else line for at, line in enumerate(lines))
    sample = Block(body.encode(), block.name, block.line)
    rows = _rows(sample, separator := _dialect(sample, None)[0])
    header, skip = _find_header(rows, width := _width(rows), None)
    early = [cells for offset, cells in rows if offset < heads[0]]
    rest = [cells for offset, cells in rows if offset > heads[0]]
    # Below a title such as `Ratings:`, the third cell is a rating and not a time.
    titled = width > 3 or (width == 3 and all(abs(number(cells[-1])) <= 100 for cells in rest))
    if (header and skip > heads[0]) or any(map(_has_number, early)) or (titled and not heads[1:]):
        return None
    rated = any(abs(number(cells[1])) <= 100 for cells in rest if len(cells) > 1)
    colons = _has_colons(rows, heads[0])
    return Layout(separator, width, None if rated else ["user"], heads[0], len(early), colons)


def _sample(block: Block) -> Block:
    """The first lines, of which blank ones and `movie:` lines do not count."""
    end = count = 0
    for line in islice(BytesIO(block.data), 5000):
        end, count = end + len(line), count + (line.strip(b" \t,;|\n")[-1:] not in (b"", b":"))
        if count == _SAMPLE_LINES or end > 1 << 21:
            break
    return Block(block.data[:end], block.name, block.line)


def _rows(sample: Block, separator: str, quote: str = '"') -> Rows:
    return [(offset, cells) for offset, cells in records(sample, separator, quote) if filled(cells)]


def _width(rows: Rows) -> int:
    widths = Counter(len(cells) for _, cells in reversed(rows) if len(cells) > 1)
    return widths.most_common(1)[0][0] if widths else 1


def _dialect(sample: Block, given: str | None) -> tuple[str, str]:
    """The separator and the quote. The sniffer is slow to load, so it settles only real doubts."""
    text = sample.data.decode()
    lines = [line for line in text.split("\n") if line.strip(" \t,;|")]
    if given and given in text:
        return given, '"'
    if 2 * sum("::" in line for line in lines) > len(lines):
        return "::", '"'
    rivals = [separator for separator in _SEPARATORS if separator in text]
    if 2 * sum(bool(_SINGLE_QUOTES.search(line)) for line in lines) <= len(lines):
        widths = {s: [len(cells) for _, cells in _rows(sample, s)] for s in rivals}
        # All rows may agree or, below a title, the later half of them.
        for part in (0, 2):
            steady = [s for s, w in widths.items() if _steady(w[part and len(w) // part :])]
            if len(steady) == 1:
                return steady[0], '"'
            if steady:
                rivals = steady
                break
        else:
            spaced = [len(cells) for _, cells in _rows(sample, " ")] if " " in text else []
            if spaced and (not rivals or _steady(spaced[len(spaced) // 2 :])):
                return " ", '"'
        if len(rivals) < 2:
            return (*rivals, ",")[0], '"'
    import clevercsv

    found = clevercsv.Detector().detect("\n".join(lines)[: 1 << 14], delimiters=rivals)
    quote = "'" if found and found.quotechar == "'" else '"'
    return (found and found.delimiter) or max(rivals or ",", key=text.count), quote


def _steady(widths: list[int]) -> bool:
    return len(set(widths)) == 1 and widths[0] > 1


def _has_colons(rows: Rows, skip: int) -> bool:
    return any(":" in cell for offset, cells in rows if offset >= skip for cell in cells)


def _has_number(cells: list[str]) -> bool:
    return any(NUMBER.fullmatch(cell.strip()) for cell in cells)


def _find_header(rows: Rows, width: int, columns: str | None) -> tuple[list[str] | None, int]:
    """The header, if there is one, and the offset of the line where the rows start."""
    given = set(names.given(columns).values()) - {"", "none"}

    def named(cells: list[str]) -> int:
        return sum(names.plain(cell) in given or names.is_label(cell) for cell in cells[:50])

    def is_header(cells: list[str]) -> bool:
        bare, numbers = [cell.strip() for cell in cells], list(map(str, range(width)))
        # pandas numbers columns from 0. A row may read so too, but user 0 or 1 then follows.
        first = bare == numbers and cells is rows[0][1] and len(rows) > 1
        counting = bare == ["", *numbers[:-1]] or (
            first and (width > 3 or rows[1][1][0] not in ("0", "1"))
        )
        wide = len(cells) >= min(width - 1, used) and filled(cells) >= max(2, used - 2)
        return counting or (wide and (named(cells) > 1 or not _has_number(cells)))

    # Separators at the end of every line make columns that nothing fills.
    used = max(
        (len("".join("x" if c.strip() else " " for c in r).rstrip()) for _, r in rows), default=0
    )
    used = min(used, width)
    # The rows start at the first full line with a number; the header is the best line above.
    full = (
        at
        for at, (_, cells) in enumerate(rows)
        if _has_number(cells) and filled(cells) >= min(used, 3) and not is_header(cells)
    )
    first = next(full, len(rows))
    candidates = [at for at in range(first) if is_header(rows[at][1])]
    if candidates:
        at = max(candidates, key=lambda at: (named(rows[at][1]), at if first < len(rows) else -at))
        cells = [cell.strip() for cell in rows[at][1]]
        if first < len(rows) or named(cells):
            # R leaves out the name of the first column, but only of one that the rows fill.
            header = [""] * (used - len(cells)) + cells + [""] * width
            return header[:width], rows[at + 1][0] if at + 1 < len(rows) else rows[at][0] + 1
    # Without a header, only a line with a single cell of words can be a title.
    body = (offset for offset, cells in rows if not _is_title(cells, width))
    return None, next(body, 0)


def _is_title(cells: list[str], width: int) -> bool:
    words = len(cells) != width and not _has_number(cells[:2])
    return width > 1 and (words or (filled(cells) == 1 and not _has_number(cells)))
