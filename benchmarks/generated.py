"""Generated files for timing, each written once. No accuracy is claimed from them."""

from pathlib import Path

import numpy as np
import pandas as pd

import recsys_core
from recsys_core.sample.generate import Shape, write


def netflix(work: Path, shape: Shape, *, one_file_each: bool = False) -> Path:
    folder = work / "-".join(map(str, ["netflix", *vars(shape).values(), one_file_each]))
    if not (folder / "movie_titles.txt").exists():
        write(folder, shape, one_file_each=one_file_each)
    return folder


def blocks(work: Path, shape: Shape) -> Path:
    """All of the ratings in one file of `movie:` blocks."""
    if not (path := work / f"blocks-{shape.ratings}.txt").exists():
        path.write_bytes(
            b"".join(part.read_bytes() for part in sorted(netflix(work, shape).glob("combined*")))
        )
    return path


def colons(work: Path, shape: Shape) -> Path:
    """A `::` file in order of user, with times in seconds, as MovieLens has it."""
    if not (path := work / f"colons-{shape.ratings}.dat").exists():
        data = recsys_core.load(netflix(work, shape))
        time = data.time + np.random.RandomState(0).randint(0, 86_400, len(data))
        table = pd.DataFrame(
            {"u": data.user + 1, "i": data.item + 1, "r": data.rating.astype(int), "t": time}
        )
        path.write_text(
            table.sort_values(["u", "i"]).to_csv(header=False, index=False).replace(",", "::")
        )
    return path


def saved(suffix: str, work: Path, shape: Shape) -> Path:
    """The rows of the `::` file, with a header, as `.jsonl` or `.parquet`."""
    if not (path := work / f"table-{shape.ratings}{suffix}").exists():
        table = pd.read_csv(colons(work, shape), sep=":", header=None, usecols=[0, 2, 4, 6])
        table.columns = ["user", "item", "rating", "timestamp"]
        if suffix == ".parquet":
            table.to_parquet(path)
        else:
            table.to_json(path, orient="records", lines=True)
    return path


def text_ids(work: Path, shape: Shape) -> Path:
    """A CSV with long text ids and its titles beside it."""
    if not (path := work / f"text-{shape.ratings}-{shape.items}" / "ratings.csv").exists():
        data = recsys_core.load(netflix(work, shape))
        table, catalog = data.to_frame(), data.catalog
        path.parent.mkdir(exist_ok=True)
        titles = {
            "item": [f"sku-{label}" for label in catalog.items.labels],
            "title": catalog.titles[:-1],
        }
        pd.DataFrame(titles).to_csv(path.with_name("items.csv"), index=False)
        table.assign(
            user="person-" + table.user + "@example.org", item="sku-" + table["item"]
        ).to_csv(path, index=False)
    return path


def log(work: Path, events: int, users: int, items: int) -> Path:
    """Dated events as Parquet. Activity and popularity are skewed, and users keep to a niche."""
    if not (path := work / f"log-{events}-{users}-{items}.parquet").exists():
        random = np.random.default_rng(0)
        activity = random.lognormal(0, 1.1, users)
        user = np.repeat(
            np.arange(users, dtype=np.int32), random.multinomial(events, activity / activity.sum())
        )
        popularity = np.cumsum(1 / (np.arange(items) + 30))
        item = np.searchsorted(popularity, random.random(events) * popularity[-1])
        niches = max(items // 500, 1)
        in_niche = (item - item % niches + user % niches) % items
        item = np.where(random.random(events) < 0.6, in_niche, item).astype(np.int32)
        time = 1_500_000_000 + random.integers(0, 10**8, events)
        pd.DataFrame({"user": user, "item": item, "timestamp": time}).to_parquet(path)
    return path
