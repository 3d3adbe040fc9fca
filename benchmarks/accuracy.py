"""RMSE beside the peers, on the same splits, with defaults and from saved models."""

from harness import Bench, header, reference_split, rmse, row

import recsys_core
from recsys_core import Dataset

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
OURS = ["knn", "pairs", "als", "bayes", "blend"]


def compare(bench: Bench, name: str, train: Dataset, test: Dataset) -> None:
    exported = bench.export(train, test)
    *surprise, myfm = (
        rmse(bench.peer(job, exported, reuse=True).result, train, test)
        for job in [*SURPRISE, "myfm"]
    )
    ours = []
    for spec in OURS:
        recsys_core.fit(train, spec).save(saved := bench.work / "model.npz")
        ours.append(rmse(recsys_core.load_model(saved).predict_pairs(test.pairs), train, test))
    row(f"`{name}`", min(surprise), myfm, *ours)


def main() -> None:
    bench = Bench(__doc__, real=True)
    folder, columns = bench.options.data, ["Surprise", "myFM", *(f"`{spec}`" for spec in OURS)]
    header("At random", *columns)
    for name in filter(bench.wants, SETS):
        compare(bench, name, *reference_split(folder / name))
    header("Forward in time", *columns)
    for name in filter(bench.wants, DATED):
        compare(bench, name, *recsys_core.split(folder / name, "time:0.1"))


if __name__ == "__main__":
    main()
