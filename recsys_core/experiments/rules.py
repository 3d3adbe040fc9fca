"""The split that data gets if the user names none."""

from collections.abc import Callable

import numpy as np

from recsys_core.cache.store import Cache
from recsys_core.data.arrays import NO_TIME
from recsys_core.data.dataset import Dataset
from recsys_core.experiments.sources import DataSource, OnDisk
from recsys_core.plugins import defaults


def default_rule(data: Dataset) -> str:
    """The split for this data, if the user names none."""
    all_dated = data.is_log and bool(np.all(data.pairs.time != NO_TIME))
    return defaults.DATED_LOG_SPLIT if all_dated else defaults.SPLIT


def remembered_rule(source: DataSource, cache: Cache, load: Callable[[], Dataset]) -> str:
    """The `default_rule` of a source. `load` is called only if the cache does not know it."""
    key = source.key if cache.folder and isinstance(source, OnDisk) else None
    about = f"the default split, for {source.name}"
    return cache.fetch("rule", key, str, lambda: default_rule(load()), about)
