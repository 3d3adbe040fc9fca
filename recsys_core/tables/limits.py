"""Limits on input, far above real use. Input past one is refused at once."""

from recsys_core.runtime.errors import RecsysError

LINE_BYTES = 1 << 20
RATINGS = 2_000_000_000
EXPANDED_BYTES = 100 * 10**9
EXPANSION_RATIO = 200
EXPANSION_GRACE = 16 * 10**6
ARCHIVE_MEMBERS = 100_000


def check_expansion(name: object, packed: int, expanded: int) -> None:
    """Refuse what has grown from `packed` bytes to too many."""
    if expanded > min(EXPANDED_BYTES, EXPANSION_GRACE + EXPANSION_RATIO * packed):
        raise RecsysError(
            f"{name}: it expands past the limit of {EXPANSION_RATIO} times its size, or "
            f"{EXPANDED_BYTES // 10**9} GB. If you trust it, unpack it and name the result."
        )
