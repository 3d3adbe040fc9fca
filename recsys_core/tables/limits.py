"""Limits on input, far above real use. Input past one is refused at once."""

from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.machine import require_memory

LINE_BYTES = 1 << 20
RATINGS = 2_000_000_000
COLUMNS = 30_000
JSON_DEPTH = 50
EXPANDED_BYTES = 100 * 10**9
EXPANSION_RATIO = 200
EXPANSION_GRACE = 16 * 10**6
ARCHIVE_MEMBERS = 100_000
_BYTES_IN_A_ROW = 40


def check_expansion(name: object, packed: int, expanded: int) -> None:
    """Refuse what has grown from `packed` bytes to too many."""
    if expanded > min(EXPANDED_BYTES, EXPANSION_GRACE + EXPANSION_RATIO * packed):
        raise RecsysError(
            f"{name}: it expands past the limit of {EXPANSION_RATIO} times its size, or "
            f"{EXPANDED_BYTES // 10**9} GB. If you trust it, unpack it and name the result."
        )


def check_rows(name: object, rows: int) -> None:
    """Refuse a table with too many rows."""
    if rows > RATINGS:
        raise RecsysError(f"{name}: over {RATINGS:,} rows. Use a sample.")


def check_size(name: object, rows: int) -> None:
    """For a format that states its size: refuse at once what would not fit in memory."""
    check_rows(name, rows)
    require_memory(_BYTES_IN_A_ROW * rows, f"reading {name}")


def check_width(name: object, columns: int) -> None:
    """Refuse a table with too many columns."""
    if columns > COLUMNS:
        raise RecsysError(f"{name}: over {COLUMNS:,} columns. Save one row for each rating.")
