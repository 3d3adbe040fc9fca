"""Refusing work that cannot fit in memory, before it starts."""

from contextlib import suppress
from pathlib import Path

from recsys_core.runtime.errors import RecsysError

_TRIVIAL = 200e6
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def require_memory(needed: float, work: str) -> None:
    if needed > _TRIVIAL and needed > (free := _free_bytes()):
        raise RecsysError(
            f"{work} needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is "
            "free. Use smaller options (such as a lower rank), a lighter predictor such as "
            "effects, or fewer ratings (--min-item-ratings, --min-user-ratings)."
        )


def _free_bytes() -> int:
    import psutil

    free: int = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # no container, or one without a limit
        free = min(free, int(_CONTAINER_LIMIT.read_text()) - psutil.Process().memory_info().rss)
    return free
