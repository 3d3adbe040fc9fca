"""Time, peak memory and accuracy beside the peers, on the same data in one run."""

from functools import partial

import generated
from harness import Bench, header, reference_split, rmse, row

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
]
LONG, WIDE = Shape(10**7, 69_878, 10_677, 1), Shape(10**7, 480_189, 1_777, 1)
READS = [
    ("Read 10 million `::` rows", generated.colons, LONG, "pandas-colons"),
    ("Read 10 million rows of blocks", generated.blocks, WIDE, "pandas-blocks"),
    ("Read 10 million JSON Lines", partial(generated.saved, ".jsonl"), LONG, "pandas-lines"),
    ("Read 10 million Parquet rows", partial(generated.saved, ".parquet"), LONG, "pandas-parquet"),
]


def main() -> None:
    bench = Bench(__doc__, real=True)
    folder = bench.options.data / "ml-1m-undated"
    train, test = reference_split(folder)
    exported, peers = bench.export(train, test), {}
    header("Work", "Peer", "Its time and memory", "Its score", "recsys", "Our score", "Faster by")
    for work, spec, name, job in FITS:
        if bench.wants(work):
            peer = peers[job] = peers.get(job) or bench.peer(job, exported)
            own = bench.ours(spec, folder)
            scores = rmse(peer.result, train, test), rmse(own.result, train, test)
            row(work, name, peer, scores[0], own, scores[1], f"{peer.seconds / own.seconds:.1f}×")
    for work, make, shape, job in READS:
        if bench.wants(work):
            path = make(bench.work, shape)
            peer, own = bench.peer(job, path), bench.ours("read", path)
            assert peer.result == own.result == shape.ratings
            row(work, "pandas", peer, "", own, "", f"{peer.seconds / own.seconds:.1f}×")


if __name__ == "__main__":
    main()
