"""The choice between running tasks here and running them on a Dask cluster."""

from functools import partial

from recsys_core.plugins.registry import Registry
from recsys_core.runtime.errors import Option, RecsysError
from recsys_core.runtime.threads import TaskMap


def task_map(address: str | None, registry: Registry) -> TaskMap:
    """The map of the scheduler at this address, whose workers get our plugins; or the local one."""
    if address is None:
        return map
    try:
        from recsys_core.experiments.remote import remote_map  # Dask is optional
    except ImportError as error:
        remedy = 'In a clone of recsys, run: pip install ".[cluster]"'
        raise RecsysError(f"{Option('cluster')} needs the extra with Dask. {remedy}") from error
    return partial(remote_map, address, registry)
