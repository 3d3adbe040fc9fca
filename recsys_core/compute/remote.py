"""The Dask side of the map over tasks."""

import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin, get_worker

from recsys_core.compute.cluster import Shipped
from recsys_core.plugins.registry import Registry
from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.threads import cached_property, in_order, set_threads

_CONNECT_SECONDS, _WORKER_SECONDS = 5, 30
_PREFIX = "recsys-"
_ONE_TASK = threading.Lock()


class _Parcel(WorkerPlugin):  # type: ignore[misc]
    """The shared data, as a worker plugin. Scattered data would not do: Dask trims its copies,
    and loses the last one with a dead worker. A plugin also reaches workers that join later."""

    def __init__(self, shared: Shipped, registry: Registry) -> None:
        self.kind, self.packed = type(shared), shared.packed()
        self.release = registry.release
        self.files = {f"{at}_{f.path.name}": f.source for at, f in enumerate(registry.files)}

    @cached_property
    def opened(self) -> Shipped:
        """On the worker: write out the plugin files, which last as long as the parcel."""
        self.folder = tempfile.TemporaryDirectory(prefix=_PREFIX)
        for name, code in self.files.items():
            Path(self.folder.name, name).write_bytes(code)
        registry = Registry(Path(self.folder.name, name) for name in self.files)
        if registry.release != self.release:
            raise RecsysError("a worker runs another release of recsys. Install this one on it.")
        return self.kind.unpacked(self.packed, registry)


def _on_worker(work: Callable[[Any, Any], Any], parcel: str, task: Any) -> Any:
    worker = get_worker()
    with _ONE_TASK:  # one task at a time, with all of the worker's threads
        set_threads(worker.state.nthreads)
        return work(worker.plugins[parcel].opened, task)


def _abandoned(dask_scheduler: Any) -> list[str]:
    """The parcels of clients that were killed before they could remove them."""
    ours = (name for name in dask_scheduler.worker_plugins if name.startswith(_PREFIX))
    return [name for name in ours if name.removeprefix(_PREFIX) not in dask_scheduler.clients]


def _result(client: Client, future: Any) -> Any:
    """Dask would wait for ever once every worker is gone."""
    while True:
        with suppress(TimeoutError):
            future.exception(timeout=1)
            return future.result()
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)


def remote_map(
    work: Callable[[Any, Any], Any],
    shared: Shipped,
    tasks: Sequence[Any],
    address: str,
    registry: Registry,
) -> Iterator[Any]:
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RecsysError(
            f"cannot reach a Dask scheduler at {address} ({error}). "
            "Check the address, or start one with 'dask scheduler'."
        ) from error
    with client:
        if not tasks:
            return
        parcel = _PREFIX + client.id
        try:
            for name in client.run_on_scheduler(_abandoned):
                client.unregister_worker_plugin(name)
            client.register_plugin(_Parcel(shared, registry), parcel)
            yield from in_order(
                lambda task: client.submit(_on_worker, work, parcel, task, pure=False),
                lambda future: _result(client, future),
                tasks,
                ahead=4 * sum(client.nthreads().values()) + 4,
            )
        except (OSError, ImportError, CancelledError, KilledWorker) as error:
            raise RecsysError(
                f"the cluster at {address} cannot finish the job ({error}). Check that every "
                f"machine has recsys, and start workers with 'dask worker {address}'."
            ) from error
        finally:
            with suppress(Exception):  # the scheduler may be gone
                client.unregister_worker_plugin(parcel)
