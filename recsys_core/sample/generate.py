"""Generate ratings with planted tastes and dates: `python -m recsys_core.sample.generate DIR`.

The defaults give the bundled sample. `--ratings 100480507` gives the Netflix Prize's shape, and
smaller numbers give its shape with fewer users.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated

import numpy as np
import pyarrow as pa
import typer
from pyarrow import csv

from recsys_core.data.arrays import Array
from recsys_core.runtime.feedback import track

_FIRST_DAY, _LAST_DAY = np.array(["1999-11-11", "2005-12-31"], "datetime64[D]").astype(int)
_TASTES, _PARTS = 6, 4
NOISE = 0.6
"""The standard deviation of a rating around its score, before it is rounded."""
_ADJECTIVES = (
    "Amber Borrowed Crooked Distant Eleventh Forgetful Gentle Hollow Idle Jealous Lunar Marble "
    "Naïve Orphaned Paper Quiet Rusty Salted Tidal Unlikely Velvet Wandering"
)
_NOUNS = (
    "Almanac Ballroom Café Dirigible Equator Ferryman Greenhouse Harpsichord Inkwell Jubilee "
    "Kitemaker Lamplighter Meridian Notary Orchard Piñata Quarry Rooftop Semaphore Tramline"
)


@dataclass(frozen=True)
class Shape:
    """How much to generate. `probe` is roughly how many pairs `probe.txt` lists."""

    ratings: int
    users: int
    items: int
    probe: int

    @classmethod
    def like_netflix(cls, ratings: int) -> Shape:
        """All of the Prize's films, with its users and probe scaled to this many ratings."""
        share = ratings / 100_480_507
        return cls(ratings, max(round(480_189 * share), 1), 17_770, round(1_408_395 * share))


SAMPLE = Shape(ratings=40_000, users=800, items=300, probe=2_000)


class World:
    """Users and items with hidden traits. The legacy generator's streams never change."""

    def __init__(self, shape: Shape, seed: int) -> None:
        self.shape, self.random = shape, (random := np.random.RandomState(seed))
        # Netflix's median user has 96 ratings against a mean of 209; its median film 561 of 5,654.
        self.activity = random.lognormal(0, 1.2, shape.users).astype(np.float32)
        skew = 2.3 if shape.items > 1000 else 1.1
        self.counts = self._counts(random.lognormal(0, skew, shape.items))
        self.ids = np.sort(random.choice(5 * shape.users, shape.users, replace=False)) + 1
        self.years = 2005 - random.exponential(12, shape.items).astype(int).clip(max=90)
        tenure = (_LAST_DAY - _FIRST_DAY) * random.beta(1.2, 2.5, shape.users)
        self.joined, sizes = _LAST_DAY - tenure.astype(int), (shape.users, shape.items)
        self.user_bias, self.item_bias = (random.normal(0, 0.45, n) for n in sizes)
        self.tastes, self.styles = (random.normal(0, 0.48, (n, _TASTES)) for n in sizes)
        self.moods = random.normal(0, 0.25, 1 << 16)

    def _counts(self, popularity: Array) -> Array:
        """Each item's number of ratings: at least one, and from at most half of the users."""
        ratings, most = self.shape.ratings, max(self.shape.users // 2, 1)
        if not len(popularity) <= ratings <= most * len(popularity):
            raise typer.BadParameter(f"{ratings:,} ratings cannot fill {len(popularity):,} films")
        low, high = 0.0, ratings / popularity.min()
        for _ in range(100):
            middle = (low + high) / 2
            enough = (popularity * middle).clip(1, most).astype(int).sum() > ratings
            low, high = (low, middle) if enough else (middle, high)
        counts: Array = (popularity * low).clip(1, most).astype(int)
        counts[np.flatnonzero(counts < most)[: ratings - counts.sum()]] += 1
        return counts

    def blocks(self) -> Iterator[tuple[int, Array, Array, Array]]:
        """Each item with its users' ids, their ratings and the days."""
        random, cumulative = self.random, np.cumsum(self.activity, dtype=float)
        for item, count in enumerate(self.counts.tolist()):
            user = np.empty(0, int)
            while len(user) < count:
                draws = np.sort(random.random_sample(2 * count)) * cumulative[-1]
                user = np.append(user, np.searchsorted(cumulative, draws))
                user = np.unique(user, return_counts=True)[0]  # which sorts, and is quicker
            user = random.permutation(user)[:count]
            day = self.days(user, item)
            score = self.scores(user, item, day) + random.normal(0, NOISE, count)
            rating = np.rint(score).clip(1, 5).astype(np.int8)
            yield item + 1, self.ids[user], rating, day.astype(np.int32)

    def days(self, user: Array, item: int) -> Array:
        """When these users rate an item. People rate in sittings, a few weeks apart."""
        first = np.maximum(self.joined[user], self._released(item))
        waited = ((_LAST_DAY - first) * self.random.random_sample(len(user)) ** 2).astype(int)
        return np.asarray(first + waited // 40 * 40)

    def scores(self, user: Array, item: int, day: Array) -> Array:
        """Their ratings before noise and rounding. Each sitting has its mood."""
        taste = self.tastes[user] @ self.styles[item]
        mood = self.moods[(user * 7919 + day) % len(self.moods)]
        score = 3.55 + self.user_bias[user] + self.item_bias[item] + taste
        return np.asarray(score + (mood + 0.006 * (day - self._released(item)) / 365))

    def _released(self, item: int) -> int:
        return int(np.datetime64(str(self.years[item]), "D").astype(int))

    def titles(self) -> str:
        """The text of `movie_titles.txt`, with invented names."""
        names = [f"The {a} {noun}" for a, noun in product(_ADJECTIVES.split(), _NOUNS.split())]
        names = self.random.permutation(names).tolist()
        parts = ((names[at % len(names)], at // len(names) + 1) for at in range(self.shape.items))
        titles = (name + (f", Part {part}" if part > 1 else "") for name, part in parts)
        rows = zip(self.years, titles, strict=True)
        return "".join(f"{at},{year},{title}\n" for at, (year, title) in enumerate(rows, 1))


def write(
    folder: Path, shape: Shape = SAMPLE, seed: int = 0, *, one_file_each: bool = False
) -> None:
    """Write `combined_data_N.txt` or a `training_set` folder, the titles and `probe.txt`."""
    world, probe = World(shape, seed), []
    inside = folder / "training_set" if one_file_each else folder
    inside.mkdir(parents=True, exist_ok=True)
    parts, started = _PARTS if shape.ratings > 5_000_000 else 1, set()
    for item, user, rating, day in track(world.blocks(), "Generating", shape.items):
        part = (item - 1) * parts // shape.items + 1
        name = f"mv_{item:07}.txt" if one_file_each else f"combined_data_{part}.txt"
        with (inside / name).open("ab" if name in started else "wb") as file:
            file.write(b"%d:\n" % item)
            table = pa.table([user, rating, pa.array(day, pa.date32())], names=list("urd"))
            csv.write_csv(table, file, csv.WriteOptions(include_header=False))
        started.add(name)
        if len(held := user[world.random.random_sample(len(user)) < shape.probe / shape.ratings]):
            probe.append(f"{item}:\n" + "".join(f"{customer}\n" for customer in held.tolist()))
    (folder / "probe.txt").write_bytes("".join(probe).encode())
    (folder / "movie_titles.txt").write_bytes(world.titles().encode("latin-1"))


def main(
    folder: Path,
    ratings: Annotated[int | None, typer.Option(help="In Netflix's shape, this many.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    training_set: Annotated[bool, typer.Option(help="Write one file for each film.")] = False,
) -> None:
    """Write generated ratings in a Netflix Prize layout."""
    if folder.exists() and any(folder.iterdir()):
        raise typer.BadParameter(f"{folder} is not empty; name a new folder")
    shape = Shape.like_netflix(ratings) if ratings else SAMPLE
    write(folder, shape, seed, one_file_each=training_set)


if __name__ == "__main__":
    typer.run(main)
