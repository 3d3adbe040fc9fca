"""A map over tasks, here or on a Dask cluster. Both give the same results in the same order."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self, TypeVar

from recsys_core.plugins.registry import Registry
from recsys_core.runtime.errors import RecsysError

T = TypeVar("T")
R = TypeVar("R")
S = TypeVar("S", bound="Shipped")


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
    try:
        import distributed  # noqa: F401
    except ImportError as error:
        remedy = 'In a clone of recsys, run: pip install ".[cluster]"'
        raise RecsysError(f"--cluster needs the 'cluster' extra (Dask). {remedy}") from error
    from recsys_core.compute.remote import remote_map

    return remote_map(work, shared, tasks, *cluster)
