"""The sections on the data itself. One that the data cannot fill is left out."""

from collections.abc import Iterator, Sequence

import numpy as np

from recsys_core.data.arrays import DAY, NO_TIME, Array, totals
from recsys_core.data.dataset import Dataset
from recsys_core.reporting import charts
from recsys_core.reporting.sections import Bar, Bars, Chart, Section

_SHOWN = 15


def data_sections(data: Dataset) -> Iterator[Section]:
    """Size, distributions, the most rated, genres and time, in the page's order."""
    yield _size(data)
    yield _distributions(data)
    yield Section("The most rated", "", most_common(data))
    if data.catalog.genres.names:
        yield _genres(data)
    if figures := [*calendar(data), *_release_years(data)]:
        yield Section("Time", "", figures)


def _size(data: Dataset) -> Section:
    users, items = np.count_nonzero(data.user_counts), np.count_nonzero(data.item_counts)
    facts = {
        "ratings": f"{len(data):,}",
        "users": f"{users:,}",
        "items": f"{items:,}",
        "sparsity": f"{1 - len(data) / users / items:.2%}",
        "mean rating": f"{data.mean:.3f}",
        "duplicates dropped": f"{data.notes.duplicates:,}",
        "empty ratings skipped": f"{data.notes.empty_ratings:,}",
    }
    return Section("Size and gaps", f"Ratings run from {data.scale}.", facts=facts | gaps(data))


def gaps(data: Dataset) -> dict[str, str]:
    """How many rows lack a time, and how many of their items lack each description."""
    catalog, rated = data.catalog, data.item_counts > 0
    missing = {
        f"{data.row_noun}s without a time": data.pairs.time == NO_TIME,
        "items without a title": np.array([not title for title in catalog.titles])[rated],
        "items without a year": np.isnan(catalog.years)[rated],
        "items without a genre": (catalog.genres.rows.counts == 0)[rated],
    }
    return {name: "all" if mask.all() else f"{mask.sum():,}" for name, mask in missing.items()}


def _distributions(data: Dataset) -> Section:
    if levels := data.scale.levels:
        counts = totals(data.scale.level(data.rating), len(levels))
        figures = [
            charts.columns("The ratings given", "rating", "ratings", np.array(levels), counts)
        ]
    else:
        figures = [charts.histogram("The ratings given", "rating", "ratings", data.rating)]
    return Section("Distributions", "", [*figures, *activity(data)])


def activity(data: Dataset) -> Iterator[Chart]:
    """How many rows each user has, and each item."""
    rows = f"{data.row_noun}s"
    for side, counts in (("user", data.user_counts), ("item", data.item_counts)):
        caption = f"{rows.title()} per {side} (median {np.median(counts[counts > 0]):,.0f})"
        yield charts.histogram(caption, rows, f"{side}s", counts[counts > 0], log=True)


def most_common(data: Dataset) -> list[Bars]:
    """The titles with the most rows, and any genres."""
    counts, genres = data.item_counts, data.catalog.genres
    figures = [_largest("Titles", {data.catalog.item_name(i): counts[i] for i in _top(counts)})]
    if genres.names:
        by_genre = totals(genres.rows.index, len(genres.names), counts[genres.rows.row])
        figures.append(
            _largest("Genres", {genres.names[at]: by_genre[at] for at in _top(by_genre)})
        )
    return figures


def _top(counts: Array, shown: int = _SHOWN) -> list[int]:
    return [at for at in np.argsort(-counts, kind="stable")[:shown].tolist() if counts[at]]


def _largest(caption: str, counts: dict[str, float]) -> Bars:
    return Bars(caption, [Bar(name, count, f"{count:,.0f}") for name, count in counts.items()])


def _genres(data: Dataset) -> Section:
    genres = data.catalog.genres
    powers = (None, data.rating, np.square(data.rating))
    moments = [totals(data.item, data.n_items, power) for power in powers]
    codes, labels = genres.combinations
    tagged = np.flatnonzero(genres.rows.counts)
    figures = [
        _means(
            "Single genres", genres.names, genres.rows.index, [m[genres.rows.row] for m in moments]
        ),
        _means("The most-rated combinations", labels, codes[tagged], [m[tagged] for m in moments]),
    ]
    text = "Each line spans two standard errors to either side of the mean."
    return Section("Mean rating by genre", text, [figure for figure in figures if figure.bars])


def _means(caption: str, names: Sequence[str], group: Array, moments: list[Array]) -> Bars:
    count, total, squares = (totals(group, len(names), moment) for moment in moments)
    mean = total / count.clip(1)
    error = 2 * np.sqrt((squares / count.clip(1) - mean**2).clip(0) / (count - 1).clip(1))
    shown = sorted(_top(count, 20), key=lambda at: -mean[at])
    bars = [
        Bar(names[at].replace("|", ", "), mean[at], f"{mean[at]:.2f} ± {error[at]:.2f}", error[at])
        for at in shown
    ]
    return Bars(caption, bars, dots=True)


def calendar(data: Dataset) -> Iterator[Chart]:
    """The rows by year, month and day, if any has a time."""
    if not data.has_times:
        return
    time, rows = data.pairs.time, f"{data.row_noun}s"
    days, counts = np.unique(time[time != NO_TIME] // DAY, return_counts=True)
    dates = days.astype("datetime64[D]")
    years = dates.astype("datetime64[Y]")
    year = years.astype(int) + 1970
    periods = {
        "year": (year, year.min(), year.max()),
        "month": (dates.astype("datetime64[M]").astype(int) % 12 + 1, 1, 12),
        "day of the year": ((dates - years).astype(int) + 1, 1, 366),
    }
    for name, (period, first, last) in periods.items():
        sums = totals(period - first, last - first + 1, counts)
        x = np.arange(first, last + 1)
        yield charts.columns(f"{rows.title()} by {name}", name, rows, x, sums)


def _release_years(data: Dataset) -> Iterator[Chart]:
    dated = np.flatnonzero(~np.isnan(data.catalog.years) & (data.item_counts > 0))
    if len(dated):
        years, group = np.unique(data.catalog.years[dated], return_inverse=True)
        sums = totals(group, len(years), totals(data.item, data.n_items, data.rating)[dated])
        means = sums / totals(group, len(years), data.item_counts[dated])
        yield charts.lines(
            "Mean rating by release year", "release year", "mean rating", years, {"": means}
        )
