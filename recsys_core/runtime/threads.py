"""One budget of threads for every pool: kernels, numba, BLAS, Arrow and LightGBM.

Each calling thread has a pool of its own, so that no caller's work queues behind another's.
"""

import functools
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from typing import Any

from recsys_core.runtime.errors import Option, RecsysError
from recsys_core.runtime.forking import after_fork
from recsys_core.runtime.machine import default_threads, visible_cores

TaskMap = Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]
"""`map`, here or on a cluster: the same results in the same order. Work must pickle."""

_POOLS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
_budget = default_threads()
_inner_turns: ContextVar[threading.RLock | None] = ContextVar("turns", default=None)


class _Shared:
    """What threads share. A forked child starts afresh: it has none of its parent's threads."""

    def reset(self) -> None:
        self.turns, self.own = threading.RLock(), threading.local()
        self.blas_lock, self.blas_users, self.blas_limit = threading.Lock(), 0, ExitStack()


_shared = _Shared()
_shared.reset()
after_fork(_shared.reset)


@contextmanager
def taking_turns() -> Iterator[None]:
    """Around code that may not be thread-safe, such as numba's `parallel=True`.

    What it starts itself, on the pool too, takes turns under a lock of its own.
    """
    with _inner_turns.get() or _shared.turns:
        outer = _inner_turns.set(threading.RLock())
        try:
            yield
        finally:
            _inner_turns.reset(outer)


def thread_count() -> int:
    """How many threads the caller may use: the budget or, on a pool, its share of that."""
    return getattr(_shared.own, "share", _budget)


def set_threads(count: int) -> None:
    """Limit every thread pool, now and when its library is loaded later."""
    global _budget
    if count < 1:
        raise RecsysError(f"{Option('threads', count)} leaves nothing to work with. Use 1 or more.")
    _budget = min(count, visible_cores())
    numba = sys.modules.get("numba")
    os.environ.update(dict.fromkeys(_POOLS[:-1] if numba else _POOLS, str(_budget)))
    if numba:
        numba.set_num_threads(min(_budget, numba.config.NUMBA_NUM_THREADS))
    if "pyarrow" in sys.modules:
        sys.modules["pyarrow"].set_cpu_count(_budget)
    if "numpy" in sys.modules:
        from threadpoolctl import threadpool_limits

        threadpool_limits(_budget)


def in_order[T, R](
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


def thread_map[T, R](work: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
    """`map` on the thread pool, for work that releases the GIL. A nested call runs in place."""
    if thread_count() > 1:
        yield from _pooled(work, tasks, thread_count())
        return
    for task in tasks:
        stop_if_abandoned()
        yield work(task)


def side_by_side[R](*steps: Callable[[], R]) -> Iterator[R]:
    """Run independent steps at once or, with more threads than steps, each on all the threads."""
    if thread_count() <= len(steps):
        return thread_map(lambda step: step(), steps)
    # Not on the caller's thread: OpenMP hangs in the forked child of a thread that has used it.
    return _pooled(lambda step: step(), steps, 1)


def _pooled[T, R](work: Callable[[T], R], tasks: Iterable[T], threads: int) -> Iterator[R]:
    pools, share = vars(_shared.own).setdefault("pools", {}), thread_count() // threads
    if threads not in pools:
        pools[threads] = ThreadPoolExecutor(threads, thread_name_prefix="recsys")
    abandoned = threading.Event()

    def run(task: T) -> R:
        _shared.own.abandoned, _shared.own.share = abandoned, share
        return work(task)

    def submit(task: T) -> Any:
        return pools[threads].submit(copy_context().run, run, task)

    try:
        yield from in_order(submit, Future.result, tasks, 2 * threads)
    finally:
        abandoned.set()


def stop_if_abandoned() -> None:
    """End work on the pool that nobody waits for any more, as after Ctrl-C."""
    if hasattr(_shared.own, "abandoned") and _shared.own.abandoned.is_set():
        raise CancelledError


@contextmanager
def serial_blas() -> Iterator[None]:
    """One thread for BLAS: inside parallel work, or where sums must ignore the thread count.

    The setting is the whole process's, so it is restored only when its last user leaves.
    """
    with _shared.blas_lock:
        if not _shared.blas_users:
            _shared.blas_limit.enter_context(_blas(len(sys.modules)).limit(limits=1))
        _shared.blas_users += 1
    try:
        yield
    finally:
        with _shared.blas_lock:
            _shared.blas_users -= 1
            if not _shared.blas_users:
                _shared.blas_limit.close()


@functools.lru_cache(1)
def _blas(modules: int) -> Any:
    """Finding the libraries takes milliseconds, so that is repeated only after an import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
