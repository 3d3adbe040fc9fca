"""Compiled loops, run in parallel over ranges of rows."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from recsys_core.runtime.feedback import log, track
from recsys_core.runtime.threads import thread_count, thread_map

_SMALL = 20_000  # work below this is not worth waking a thread for
_LARGE = 4_000_000  # work above this is cut further, so that Ctrl-C is prompt


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile with numba: cached on disk, free of the GIL, and exact in its arithmetic."""
    return _compiled(function)


def fast_kernel[F: Callable[..., Any]](function: F) -> F:
    """As `kernel`, but sums may be reordered so that they vectorise."""
    return _compiled(function, fastmath={"reassoc", "contract", "arcp", "nsz"})


def _compiled[F: Callable[..., Any]](function: F, **settings: Any) -> F:
    # Nothing calls a kernel from C, and the wrapper for that takes time to compile.
    always = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = _numba().njit(**always, **settings)(function)
    # With no folder to write to, each process compiles anew. With JIT off, there is no method.
    with suppress(RuntimeError, AttributeError):
        compiled.enable_caching()
    return cast(F, compiled)


def over_rows(
    work: Callable[..., object], cost: NDArray[Any] | int, *args: Any, label: str = ""
) -> None:
    """Call `work(first, stop, *args)` in parallel on ranges of rows.

    `cost` is the number of rows, or the running total of their work, as in `Rows.start`.
    Each row must write to places of its own; the result then ignores the thread count.
    """
    rows, total = (cost, cost) if isinstance(cost, int) else (len(cost) - 1, int(cost[-1]))
    if rows == 1:  # one person's list is asked for often, and must be quick
        work(0, rows, *args)
        return
    parts = max(min(total // _SMALL, thread_count() * (2 if total > 10 * _SMALL else 1)), 1)
    parts = max(parts, min(total // _LARGE, 1000))
    if parts == 1:
        work(0, rows, *args)
        return
    inner = np.arange(1, parts) * total // parts
    cuts = inner if isinstance(cost, int) else np.searchsorted(cost, inner)
    ranges = list(pairwise(sorted({0, *cuts.tolist(), rows})))
    done = thread_map(lambda span: work(*span, *args), ranges)
    for _ in track(done, label, len(ranges)) if label else done:
        pass


@cache
def _numba() -> Any:
    """Numba, set to announce the first compilation: it takes seconds, and looks like a hang."""
    import numba
    from numba.core import event

    announced: list[bool] = []

    def announce(_: object) -> None:
        if not announced and sys.stderr is not None:
            announced.append(True)
            log.info("compiling kernels for this machine; they are kept if a folder can be written")

    methods = {"on_start": staticmethod(announce), "on_end": staticmethod(lambda _: None)}
    event.register("numba:compile", type("Announcer", (event.Listener,), methods)())
    return numba
