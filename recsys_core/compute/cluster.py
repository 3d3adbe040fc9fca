"""A map over tasks, here or on a Dask cluster. Both give the same results in the same order."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

from recsys_core.compute.threads import exclusive, in_order, set_threads
from recsys_core.errors import RecsysError
from recsys_core.plugins.registry import Registry

T = TypeVar("T")
R = TypeVar("R")
S = TypeVar("S", bound="Shipped")

_CONNECT_SECONDS, _WORKER_SECONDS = 5, 30


class Shipped:
    """What all tasks share. It travels to each worker once, free of paths and plugin classes."""

    def packed(self) -> Any:
        raise NotImplementedError

    @classmethod
    def unpacked(cls, packed: Any, registry: Registry) -> Self:
        raise NotImplementedError


def task_map(
    work: Callable[[S, T], R], shared: S, tasks: Sequence[T], cluster: tuple[str, Registry] | None
) -> Iterator[R]:
    """`work(shared, task)` for each task. `cluster` is a scheduler's address, with our plugins."""
    if cluster is None:
        return (work(shared, task) for task in tasks)
    return _on_cluster(work, shared, tasks, *cluster)


class _Parcel:
    def __init__(self, shared: Shipped, registry: Registry) -> None:
        self.kind, self.packed = type(shared), shared.packed()
        self.release = registry.release
        self.plugins = [(path.name, source) for path, source in registry.files.items()]

    @cached_property
    def opened(self) -> Shipped:
        """On the worker: write out the plugin files, which last as long as the parcel."""
        self.folder = tempfile.TemporaryDirectory(prefix="recsys-")
        paths = [
            Path(self.folder.name, f"{at}_{name}") for at, (name, _) in enumerate(self.plugins)
        ]
        for path, (_, source) in zip(paths, self.plugins, strict=True):
            path.write_bytes(source)
        registry = Registry(paths)
        if registry.release != self.release:
            raise RecsysError("a worker runs another release of recsys. Install this one on it.")
        return self.kind.unpacked(self.packed, registry)


def _on_worker(work: Callable[[Any, T], R], parcel: _Parcel, task: T) -> R:
    from distributed import get_worker

    with exclusive:  # one task at a time, with all of the worker's threads
        set_threads(get_worker().state.nthreads)
        return work(parcel.opened, task)


def _on_cluster(
    work: Callable[[S, T], R], shared: S, tasks: Sequence[T], address: str, registry: Registry
) -> Iterator[R]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        remedy = 'In a clone of recsys, run: pip install ".[cluster]"'
        raise RecsysError(f"--cluster needs the 'cluster' extra (Dask). {remedy}") from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RecsysError(
            f"cannot reach a Dask scheduler at {address} ({error}). "
            "Check the address, or start one with 'dask scheduler'."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
            if tasks:
                [parcel] = client.scatter([_Parcel(shared, registry)], broadcast=True, hash=False)
                yield from in_order(
                    lambda task: client.submit(_on_worker, work, parcel, task, pure=False),
                    tasks,
                    ahead=4 * sum(client.nthreads().values()) + 4,
                )
        except (OSError, CancelledError, KilledWorker) as error:
            raise RecsysError(
                f"the cluster at {address} has no worker that can finish the job ({error}). "
                f"Start workers with 'dask worker {address}', and run it again."
            ) from error
