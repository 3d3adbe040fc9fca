"""What the training ratings say of each user and each item, as inputs for the trees."""

import numpy as np

from recsys_core import Array, Baseline, Dataset, totals

_BINS = 5


def profiles(train: Dataset, baseline: Baseline) -> tuple[Array, Array]:
    """For users, then items: the count, mean, spread, effect and the share of each rating."""
    scale = train.scale
    if 1 < len(scale.levels) <= 11:
        level, bins = scale.level(train.rating), len(scale.levels)
    else:
        edges = np.linspace(scale.low, scale.high, _BINS + 1)[1:-1]
        level, bins = np.searchsorted(edges, train.rating), _BINS
    error = train.rating - baseline.predict(train.pairs)

    def side(row: Array, counts: Array, effect: Array, partner_counts: Array) -> list[Array]:
        def mean(values: Array) -> Array:
            return np.asarray(totals(row, len(counts), values) / counts.clip(1))

        centred = train.rating - train.mean
        spread = np.sqrt((mean(np.square(centred)) - np.square(mean(centred))).clip(0))
        unexplained, popularity = mean(np.square(error)), mean(np.log(partner_counts))
        columns = [counts, mean(centred), spread, effect, unexplained, popularity]
        return columns + [mean(level == at) for at in range(bins)]

    users = side(train.user, train.user_counts, baseline.user, train.item_counts[train.item])
    items = side(train.item, train.item_counts, baseline.item, train.user_counts[train.user])
    items.append(np.nan_to_num(train.catalog.years))
    return np.column_stack(users).astype(np.float32), np.column_stack(items).astype(np.float32)
