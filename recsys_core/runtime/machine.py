"""The cores and the memory that this process may use, within its container's limits."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from recsys_core.runtime.errors import Option, RecsysError

_GROUPS, _MEMBERSHIPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_TRIVIAL_BYTES = 200e6


def visible_cores() -> int:
    """The cores that the process may run on, whatever share of their time it gets."""
    return os.process_cpu_count() or 1


def default_threads() -> int:
    """The least of the visible cores, a container's CPU quota and `OMP_NUM_THREADS`."""
    limits = [visible_cores()]
    with suppress(ValueError):
        limits.append(int(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]))
    for group in _control_groups("cpu"):
        words = _words(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        with suppress(ValueError):  # no files, or a quota of "max"
            quota, period = map(int, words)
            limits.append(math.ceil(quota / period))
    return min(limit for limit in limits if limit > 0)


def require_memory(needed: float, work: str) -> None:
    """Refuse work that cannot fit in memory, before it starts."""
    if needed > _TRIVIAL_BYTES and needed > (free := _free_bytes()):
        raise RecsysError(
            f"{work} needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is "
            "free. Use smaller options (such as a lower rank), a lighter predictor, or fewer "
            f"ratings ({Option('min_item_ratings')}, {Option('min_user_ratings')})."
        )


def _free_bytes() -> int:
    import psutil

    free: int = psutil.virtual_memory().available
    for group in _control_groups("memory"):
        with suppress(ValueError):  # no files, or a limit of "max"
            [limit] = map(int, _words(group, "memory.max", "memory.limit_in_bytes"))
            # Cached files count as used too, but give way. What processes hold does not.
            stat = _words(group, "memory.stat")
            held = dict(zip(stat[::2], map(int, stat[1::2]), strict=True))
            own = psutil.Process().memory_info().rss
            free = min(free, limit - held.get("anon", held.get("total_rss", own)))
    return free


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of the process's cgroups and their ancestors, whose limits all apply."""
    yield from (_GROUPS, _GROUPS / controller)  # version 2, then version 1
    for membership in _words(_MEMBERSHIPS.parent, _MEMBERSHIPS.name):
        controllers, _, path = membership.partition(":")[2].partition(":")
        if not controllers or controller in controllers.split(","):
            root, own = _GROUPS / controller if controllers else _GROUPS, Path(path.strip("/"))
            yield from (root / group for group in [own, *own.parents])


def _words(folder: Path, *names: str) -> list[str]:
    words = []
    for name in names:
        with suppress(OSError):
            words += (folder / name).read_text().split()
    return words
