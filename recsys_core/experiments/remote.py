"""The Dask side of the map over tasks."""

import pickle
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from platform import python_version
from typing import Any

import distributed
from distributed import Client, WorkerPlugin, get_worker

from recsys_core.plugins.registry import Registry
from recsys_core.runtime.errors import RecsysError, option_spelling
from recsys_core.runtime.threads import in_order, set_threads

_CONNECT_SECONDS, _WORKER_SECONDS = 5, 30
_PREFIX = "recsys-"
_ONE_TASK = threading.Lock()


class _Parcel(WorkerPlugin):  # type: ignore[misc]
    """The work and its data, as a worker plugin. Scattered data would not do: Dask trims its
    copies, and loses the last with a dead worker. A plugin also reaches workers that join later."""

    def __init__(self, work: Callable[[Any], Any], registry: Registry) -> None:
        # It stays pickled until the worker has the classes of our plugin files.
        self.pickled = pickle.dumps((work, option_spelling.get()), pickle.HIGHEST_PROTOCOL)
        self.release, self.files = registry.release, registry.files

    @cached_property
    def opened(self) -> Any:
        """On the worker: write out the plugin files, which last as long as the parcel."""
        self.folder = tempfile.TemporaryDirectory(prefix=_PREFIX)
        files = [replace(f, path=Path(self.folder.name, f"{f.module}.py")) for f in self.files]
        for file in files:
            file.path.write_bytes(file.source)
        if Registry(files).release != self.release:
            raise RecsysError("a worker runs another release of recsys. Install this one on it.")
        return pickle.loads(self.pickled)


def _on_worker(parcel: str, task: bytes) -> Any:
    worker = get_worker()
    with _ONE_TASK:  # with all of the worker's threads
        set_threads(worker.state.nthreads)
        work, spelling = worker.plugins[parcel].opened
        option_spelling.set(spelling)
        return work(pickle.loads(task))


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
    address: str, registry: Registry, work: Callable[[Any], Any], tasks: Sequence[Any]
) -> Iterator[Any]:
    """`map` on the workers of the scheduler at `address`. `work` travels to each worker once."""
    same = f"Dask {distributed.__version__} and Python {python_version()}, as here"
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except Exception as error:  # another version of Dask can fail in any way
        raise RecsysError(
            f"cannot reach a Dask scheduler at {address} ({error}). Check the address, or start "
            f"one with 'dask scheduler'. It needs {same}."
        ) from error
    with client:
        if not tasks:
            return
        parcel, contents = _PREFIX + client.id, _Parcel(work, registry)
        try:
            for name in client.run_on_scheduler(_abandoned):
                client.unregister_worker_plugin(name)
            client.register_plugin(contents, parcel)
            yield from in_order(
                lambda task: client.submit(_on_worker, parcel, pickle.dumps(task), pure=False),
                lambda future: _result(client, future),
                tasks,
                ahead=4 * sum(client.nthreads().values()) + 4,
            )
        except RecsysError, MemoryError:
            raise
        except Exception as error:
            raise RecsysError(
                f"the cluster at {address} cannot finish the job ({error}). Every machine needs "
                f"recsys, {same}. Start workers with 'dask worker {address}'."
            ) from error
        finally:
            with suppress(Exception):  # the scheduler may be gone
                client.unregister_worker_plugin(parcel)
