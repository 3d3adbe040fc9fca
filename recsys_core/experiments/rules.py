"""The split that data gets if the user names none."""

from collections.abc import Callable

import numpy as np

from recsys_core.cache.store import Cache
from recsys_core.data.arrays import NO_TIME
from recsys_core.data.dataset import Dataset
from recsys_core.data.splits import Split
from recsys_core.plugins import defaults
from recsys_core.runtime.errors import Option
from recsys_core.runtime.feedback import log
from recsys_core.sources.loading import DataSource, OnDisk


def default_rule(data: Dataset) -> str:
    """The split for this data, if the user names none."""
    return defaults.DATED_LOG_SPLIT if data.is_log and _all_dated(data) else defaults.SPLIT


def warn_of_default(split: Split) -> None:
    """Say what the default split of ratings flatters, if they could be split by time instead."""
    if not split.train.is_log and _all_dated(split.train) and _all_dated(split.test):
        log.warning(
            "a random split flatters: test ratings have neighbours in time among the training "
            "ratings. To test on the future, give %s",
            str(Option("split", defaults.FUTURE_SPLIT)),
        )


def _all_dated(data: Dataset) -> bool:
    return bool(np.all(data.pairs.time != NO_TIME))


def remembered_rule(source: DataSource, cache: Cache, load: Callable[[], Dataset]) -> str:
    """The `default_rule` of a source. `load` is called only if the cache does not know it."""
    key = source.key if cache.folder and isinstance(source, OnDisk) else None
    about = f"the default split, for {source.name}"
    return cache.fetch("rule", key, str, lambda: default_rule(load()), about)
