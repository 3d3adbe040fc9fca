"""The sections on a log itself."""

from collections.abc import Iterator

import numpy as np

from recsys_core.data.dataset import Dataset
from recsys_core.reporting import charts
from recsys_core.reporting.describing import activity, calendar, gaps, most_common
from recsys_core.reporting.sections import Chart, Section


def log_sections(data: Dataset) -> Iterator[Section]:
    """Size, distributions, the long tail, the most popular and time, in the page's order."""
    yield _size(data)
    yield Section("Distributions", "", [*activity(data), *_weights(data)])
    yield _long_tail(data)
    yield Section("The most popular", "By their number of events.", most_common(data))
    if figures := list(calendar(data)):
        yield Section("Time", "", figures)


def _size(data: Dataset) -> Section:
    users, items = np.count_nonzero(data.user_counts), np.count_nonzero(data.item_counts)
    pairs = len(data.per_pair)
    facts = {
        "events": f"{len(data):,}",
        "users": f"{users:,}",
        "items": f"{items:,}",
        "distinct pairs": f"{pairs:,}",
        "sparsity": f"{1 - pairs / users / items:.2%}",
        "repeat events": f"{1 - pairs / len(data):.1%}",
        "users with one item": f"{np.count_nonzero(data.per_pair.user_counts == 1):,}",
    }
    text = "A log: each row is an event, and none has a rating."
    return Section("Size and gaps", text, facts=facts | gaps(data))


def _weights(data: Dataset) -> Iterator[Chart]:
    if data.has_weights:
        weights = data.rating.astype(np.float64)
        # Counts, such as plays, span orders of magnitude.
        counts = bool(weights.min() >= 1 and np.all(weights % 1 == 0))
        caption = f"Weights (median {np.median(weights):g})"
        yield charts.histogram(caption, "weight", "events", weights, log=counts)


def _long_tail(data: Dataset) -> Section:
    counts = np.sort(data.item_counts[data.item_counts > 0])[::-1]
    share = np.append(0, np.cumsum(counts)) / len(data)
    percents = np.linspace(0, 100, 101)
    curve = 100 * np.interp(percents, np.linspace(0, 100, len(share)), share)
    head = int(np.searchsorted(share, 0.5))
    text = f"Half of the events are on {head:,} of the {len(counts):,} items."
    series = {"this log": curve, "if all were equally popular": percents}
    caption, x_label = "Share of events against share of items", "% of items, most popular first"
    chart = charts.lines(caption, x_label, "% of events", percents, series)
    return Section("The long tail", text, [chart])
