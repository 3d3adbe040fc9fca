"""Updates beside a full fit: with a tenth more data at once, and ten times in a row."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from harness import Bench, header, list_length, ndcg, reference_split, relevant, rmse, row

import recsys_core
from recsys_core import Dataset, Model
from recsys_core.models.ranking import ListRules, top_for_users

STEP = 1.04  # the most for which all ten updates resume
CASES = [
    ("bayes", "ml-1m-undated"),
    ("bayes", "ml-1m-half"),
    ("bayes", "ml-100k"),
    ("als", "ml-1m-undated"),
    ("als", "ml-1m-half"),
    ("ials", "gowalla"),
    ("ials", "lastfm"),
    ("ials", "ml-1m-undated"),
]


def timed(work: Callable[[], Model]) -> tuple[float, Model]:
    """The best of up to five runs that start within five seconds."""
    seconds: list[float] = []
    while len(seconds) < 5 and sum(seconds) < 5:
        start, model = time.perf_counter(), work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), model


def score(model: Model, train: Dataset, test: Dataset, k: int) -> float:
    if model.gives_ratings:
        return rmse(model.predict_pairs(test.pairs), train, test)
    users, lists = np.flatnonzero(test.user_counts), np.full((test.n_users, k), -1)
    lists[users] = top_for_users(model, users, ListRules(k))[0]
    wanted = relevant(train, test)
    return ndcg(lists, test.user[wanted], test.item[wanted])


def measure(spec: str, train: Dataset, test: Dataset, k: int) -> list[object]:
    """The new rows are the latest where there are times, and otherwise a random part."""
    order = np.random.RandomState(0).permutation(len(train))
    if train.has_times:
        order = np.argsort(train.time, kind="stable")

    def rows(start: float, stop: float) -> Dataset:
        return train.select(np.sort(order[int(start * len(order)) : int(stop * len(order))]))

    old, new = recsys_core.fit(rows(0, 1 / 1.1), spec), rows(1 / 1.1, 1)
    old.update(new)  # loads the kernels
    fit, whole = timed(lambda: recsys_core.fit(replace(train), spec))
    update, once = timed(lambda: old.update(new))
    tenfold = recsys_core.fit(rows(0, STEP**-10), spec)
    for step in range(-10, 0):
        tenfold = tenfold.update(rows(STEP**step, STEP ** (step + 1)))
    scores = (score(model, train, test, k) for model in (old, whole, once, tenfold))
    return [f"{fit:.2f} s", f"{update:.2f} s", f"{fit / update:.1f}×", *scores]


def main() -> None:
    bench = Bench(__doc__, real=True)
    scores = "Score before", "Of the fit", "Of the update", "Of ten updates"
    header("Predictor", "Data", "A full fit", "An update", "Faster by", *scores)
    for spec, name in CASES:
        if bench.wants(f" {spec} {name}"):
            folder = bench.options.data / name
            row(
                f"`{spec}`",
                f"`{name}`",
                *measure(spec, *reference_split(folder), list_length(folder)),
            )


if __name__ == "__main__":
    main()
