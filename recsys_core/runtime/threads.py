"""One budget of threads for every pool: kernels, numba, BLAS, Arrow and LightGBM."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

from recsys_core.runtime.errors import RecsysError

T = TypeVar("T")
R = TypeVar("R")

exclusive = threading.RLock()
"""Held during fits and predictions: numba's fallback pool aborts if two threads enter it."""

_POOLS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_on_pool = threading.local()
_budget = _CORES


def thread_count() -> int:
    """How many threads the caller may use: one, if it is on the pool already."""
    return 1 if hasattr(_on_pool, "abandoned") else _budget


def set_threads(count: int) -> None:
    """Limit every thread pool, now and when its library is loaded later."""
    global _budget
    if count < 1:
        raise RecsysError(f"--threads {count} leaves nothing to work with. Use 1 or more.")
    _budget = min(count, _CORES)
    numba = sys.modules.get("numba")
    os.environ.update(dict.fromkeys(_POOLS[:-1] if numba else _POOLS, str(_budget)))
    if numba:
        numba.set_num_threads(min(_budget, numba.config.NUMBA_NUM_THREADS))
    if "pyarrow" in sys.modules:
        sys.modules["pyarrow"].set_cpu_count(_budget)
    if "numpy" in sys.modules:
        from threadpoolctl import threadpool_limits

        threadpool_limits(_budget)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Keyed by process, as a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix="recsys")


def in_order(
    submit: Callable[[T], Any], result: Callable[[Any], R], tasks: Iterable[T], ahead: int
) -> Iterator[R]:
    """Results in the order of the tasks, with at most `ahead` futures outstanding."""
    pending: deque[Future[Any]] = deque()
    try:
        for task in tasks:
            pending.append(submit(task))
            if len(pending) >= ahead:
                yield result(pending.popleft())
        while pending:
            yield result(pending.popleft())
    finally:
        for future in pending:
            future.cancel()


def thread_map(work: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
    """`map` on the thread pool, for work that releases the GIL. A nested call runs in place."""
    if thread_count() == 1:
        for task in tasks:
            stop_if_abandoned()
            yield work(task)
        return
    pool, abandoned = _pool(_budget, os.getpid()), threading.Event()

    def pooled(task: T) -> R:
        _on_pool.abandoned = abandoned
        return work(task)

    try:
        yield from in_order(
            lambda task: pool.submit(pooled, task), Future.result, tasks, 2 * _budget
        )
    finally:
        abandoned.set()


def stop_if_abandoned() -> None:
    """End work on the pool that nobody waits for any more, as after Ctrl-C."""
    if hasattr(_on_pool, "abandoned") and _on_pool.abandoned.is_set():
        raise CancelledError


def side_by_side(*steps: Callable[[], R]) -> Iterator[R]:
    """Run independent steps at once or, with more threads than steps, each on all the threads."""
    run = thread_map if thread_count() <= len(steps) else map
    return iter(run(lambda step: step(), steps))


def serial_blas() -> AbstractContextManager[object]:
    """One thread for BLAS: inside parallel work, or where sums must ignore the thread count."""
    from threadpoolctl import threadpool_limits

    limits: AbstractContextManager[object] = threadpool_limits(1, "blas")
    return limits
