"""RMSE beside the peers, on the same splits, with defaults and from saved models."""

from dataclasses import replace

import numpy as np
from harness import Bench, header, reference_split, rmse, row

import recsys_core
from recsys_core import Catalog, Dataset, Model, Registry

SETS = [
    "ml-100k",
    "ml-1m-undated",
    "ml-1m-half",
    "ml-latest-small",
    "netflix-109k",
    "netflix-dense",
    "courses",
]
DATED = ["ml-100k", "ml-1m-half", "ml-latest-small", "netflix-109k"]
SURPRISE = ["surprise-baseline", "surprise-item-knn", "surprise-svd"]
OURS = ["effects", "knn", "pairs", "als", "bayes", "blend"]
Cells = list[object]


def saved(bench: Bench, train: Dataset, spec: str) -> Model:
    recsys_core.fit(train, spec).save(path := bench.work / "model.npz")
    return recsys_core.load_model(path)


def error(model: Model, train: Dataset, test: Dataset) -> float:
    return rmse(model.predict_pairs(test.pairs), train, test)


def peers(bench: Bench, train: Dataset, test: Dataset) -> Cells:
    if bench.options.alone:
        return ["", ""]
    exported = bench.export(train, test)
    *surprise, myfm = (
        rmse(bench.peer(job, exported, reuse=True).result, train, test)
        for job in [*SURPRISE, "myfm"]
    )
    return [min(surprise), myfm]


def chances(model: Model, test: Dataset) -> Cells:
    """Log-loss, calibration, and the stated and the observed chance of the 90% intervals."""
    stated, steps = model.probabilities(test.pairs), np.array(model.scale.levels)
    metrics = (Registry().evaluators.make(name) for name in ("log-loss", "calibration"))
    scores = [metric.score_probabilities(test.rating, stated, model.scale) for metric in metrics]
    ends = model.predict(test.to_frame().drop(columns="rating"), interval=0.9)
    inside = (ends[["low"]].to_numpy() <= steps) & (steps <= ends[["high"]].to_numpy())
    observed = np.mean((ends.low <= test.rating) & (test.rating <= ends.high))
    return [*map(float, scores), f"{(stated * inside).sum(axis=1).mean():.3f}", f"{observed:.3f}"]


def newcomers(models: dict[str, Model], train: Dataset, test: Dataset) -> Cells:
    user, item = train.user_counts[test.user] == 0, train.item_counts[test.item] == 0
    return [
        " / ".join(f"{error(models[spec], train, part):.3f}" for spec in ("bayes", "effects"))
        + f" ({len(part) / len(test):.0%})"
        for part in map(test.select, (~user & ~item, user, item))
    ]


def rare_books(bench: Bench) -> None:
    train, test = reference_split(bench.options.data / "book-crossing")
    bare = replace(train, catalog=Catalog.of(train.catalog.users, train.catalog.items))
    bare = replace(bare, catalog=replace(bare.catalog, attributes=train.catalog.attributes))
    rare = test.select(train.item_counts[test.item] < 3)
    header("`book-crossing`", f"{len(rare):,} ratings of rare books", "All")
    for name, data, spec in (
        ("`effects`", train, "effects"),
        ("`bayes`, told nothing of the books", bare, "bayes"),
        ("`bayes`", train, "bayes"),
    ):
        model = saved(bench, data, spec)
        row(name, error(model, train, rare), error(model, train, test))


def main() -> None:
    bench = Bench(__doc__, real=True, alone={"action": "store_true", "help": "without the peers"})
    folder, sure, new = bench.options.data, [], []
    for title, names in (("At random", SETS), ("Forward in time", DATED)):
        header(title, "Surprise", "myFM", *(f"`{spec}`" for spec in OURS))
        for name in filter(bench.wants, names):
            path, forward = folder / name, names is DATED
            train, test = recsys_core.split(path, "time:0.1") if forward else reference_split(path)
            models = {spec: saved(bench, train, spec) for spec in OURS}
            errors = (error(model, train, test) for model in models.values())
            row(f"`{name}`", *peers(bench, train, test), *errors)
            sure.append([f"`{name}`", title.lower(), *chances(models["bayes"], test)])
            new += [[f"`{name}`", *newcomers(models, train, test)]] if forward else []
    header("`bayes` / `effects`", "Known pairs", "New users", "New items")
    for cells in new:
        row(*cells)
    header("`bayes`", "Split", "`log-loss`", "`calibration`", "90% intervals: stated", "Observed")
    for cells in sure:
        row(*cells)
    if bench.wants("book-crossing"):
        rare_books(bench)


if __name__ == "__main__":
    main()
