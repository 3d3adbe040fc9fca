"""Time, peak memory and accuracy beside the peers, on the same data in one run."""

import sys
from functools import partial
from pathlib import Path

import generated
from harness import Bench, Measured, header, ndcg, reference_split, rmse, row

import recsys_core
from recsys_core.sample.generate import Shape

FITS = [
    ("Fit and predict, `bayes`", "bayes", "myFM", "myfm"),
    ("Fit and predict, `blend`", "blend", "myFM", "myfm"),
    (
        "Fit and predict, user `knn` (msd)",
        "knn:by=user,similarity=msd,center=none",
        "Surprise",
        "surprise-user-knn",
    ),
    ("Fit and predict, `knn`", "knn", "LensKit", "lenskit"),
    ("Fit, `als`", "als", "cmfrec", "cmfrec"),
    ("Fit and predict, `effects`", "effects", "Surprise", "surprise-baseline"),
    ("Fit and top 10 for all, `ease`", "ease", "implicit", "implicit-64"),
]
LONG, WIDE = Shape(10**7, 69_878, 10_677, 1), Shape(10**7, 480_189, 1_777, 1)
READS = [
    ("Read 10 million `::` rows", generated.colons, LONG, "pandas-colons"),
    ("Read 10 million rows of blocks", generated.blocks, WIDE, "pandas-blocks"),
    ("Read 10 million JSON Lines", partial(generated.saved, ".jsonl"), LONG, "pandas-lines"),
    ("Read 10 million Parquet rows", partial(generated.saved, ".parquet"), LONG, "pandas-parquet"),
]


def ours(bench: Bench, job: str, source: Path) -> Measured:
    return bench.job(sys.executable, "product.py", job, source, bench.work / "ours.npz")


def main() -> None:
    bench = Bench(__doc__, real=True)
    folder = bench.options.data / "ml-1m-undated"
    train, test = reference_split(folder)
    exported, peers = bench.export(train, test), {}
    header("Work", "Peer", "Its time and memory", "Its score", "recsys", "Our score", "Faster by")
    for work, spec, name, job in FITS:
        if bench.wants(work):
            peer = peers[job] = peers.get(job) or bench.peer(job, exported)
            own = ours(bench, spec, folder)
            if spec == "ease":
                table = recsys_core.evaluate(train, spec, "ndcg", holdout=test, cache=False)
                scores = ndcg(peer.result, exported), table.ndcg[0]
            else:
                scores = rmse(peer.result, train, test), rmse(own.result, train, test)
            row(work, name, peer, scores[0], own, scores[1], f"{peer.seconds / own.seconds:.1f}×")
    for work, make, shape, job in READS:
        if bench.wants(work):
            path = make(bench.work, shape)
            peer, own = bench.peer(job, path), ours(bench, "read", path)
            assert peer.result == own.result == shape.ratings
            row(work, "pandas", peer, "", own, "", f"{peer.seconds / own.seconds:.1f}×")


if __name__ == "__main__":
    main()
