"""nDCG and time of the rankers beside implicit, on the same splits in one run."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from harness import Bench, header, list_length, ndcg, peer_ndcg, reference_split, relevant, row

import recsys_core
from recsys_core import Catalog, Dataset, Model, people_spans, thread_map
from recsys_core.models.ranking import ListRules, top_for_users, top_items

SETS = {
    "lastfm": ["implicit-256"],
    "book-crossing": ["implicit-256", "implicit-bm25"],
    "beauty": ["implicit-256", "implicit-bm25"],
    "gowalla": ["implicit-256"],
    "ml-1m-undated": ["implicit-16", "implicit-32", "implicit-64"],
    "ml-100k": ["implicit-16", "implicit-32", "implicit-64"],
}
OURS = ["popular", "ease", "ials", "cascade"]


def reference_splits(bench: Bench) -> None:
    header("nDCG", "implicit", *(f"`{spec}`" for spec in OURS))
    times = []
    for name in filter(bench.wants, SETS):
        train, test = reference_split(folder := bench.options.data / name)
        exported, wanted, k = bench.export(train, test), relevant(train, test), list_length(folder)
        peers = [bench.peer(job, exported) for job in SETS[name]]
        scores = [peer_ndcg(peer.result, exported, wanted, k) for peer in peers]
        peer, ours = peers[np.argmax(scores)], [bench.ours(spec, folder) for spec in OURS]
        row(f"`{name}`", max(scores), *(float(own.result) for own in ours))
        ratios = (f"{own} ({peer.seconds / own.seconds:.2g}×)" for own in ours[1:])
        times.append([f"`{name}`", peer, *ratios])
    header("Fit and all lists", "implicit", *(f"`{spec}`" for spec in OURS[1:]))
    for cells in times:
        row(*cells)


def stored(data: Dataset, spec: str) -> Model:
    with tempfile.TemporaryDirectory() as folder:
        recsys_core.fit(data, spec).save(path := Path(folder, "model.npz"))
        model = recsys_core.load_model(path)
        _ = model.history
    return model


def papers_protocol(folder: Path) -> None:
    """The fit sees neither of a user's last two events, and a list follows all but the last."""
    known, test = recsys_core.split(folder, "last:1")
    train, histories = recsys_core.split(known, "last:1")[0], known.histories()
    bare = replace(train, catalog=Catalog.of(train.catalog.users, train.catalog.items))

    def score(model: Model) -> float:
        batches = [np.arange(known.n_users)[s] for s in people_spans(known.n_users, known.n_items)]
        lists = thread_map(
            lambda own: top_items(model, histories.take(own), own, ListRules(10))[0], batches
        )
        return ndcg(np.vstack(list(lists)), test.user, test.item)

    header("`beauty`, the papers' protocol", "`next`", "`cascade`, without tags", "`cascade`")
    row(
        "nDCG@10",
        *(score(stored(*own)) for own in [(bare, "next"), (bare, "cascade"), (train, "cascade")]),
    )


def forward_in_time(folder: Path) -> None:
    specs = [*OURS[:3], "next", "cascade"]
    header("`ml-1m-half` as a log", *(f"`{spec}`" for spec in specs))
    for split in "last:1", "time:0.1":
        options = {"columns": "rating=none", "split": split, "cache": False}
        row(f"`{split}`", *recsys_core.evaluate(folder, specs, "ndcg", **options).ndcg)


def new_items(folder: Path) -> None:
    """A tenth of the items lose all of their ratings, and keep their descriptions."""
    data = recsys_core.load(folder)
    new = np.random.RandomState(0).random(data.n_items) < 0.1
    train, test = data.select(~new[data.item]), data.select(new[data.item])
    test = test.select(relevant(train, test) & (train.user_counts[test.user] > 0))
    users = np.flatnonzero(test.user_counts)

    def lists(model: Model, allowed: np.ndarray | None) -> np.ndarray:
        found = np.full((data.n_users, 10), -1)
        found[users] = top_for_users(model, users, ListRules(10, allowed))[0]
        return found

    header(
        "New items of `book-crossing`",
        "nDCG@10 among new items",
        "Among all",
        "Places that are new",
    )
    chance = np.random.RandomState(0).choice(np.flatnonzero(new), (data.n_users, 10))
    row("At random", ndcg(chance, test.user, test.item), "", "")
    for spec in "content", "cascade":
        model = stored(train, spec)
        among_new, among_all = lists(model, new), lists(model, None)
        scores = (ndcg(own, test.user, test.item) for own in (among_new, among_all))
        row(f"`{spec}`", *scores, f"{new[among_all[users]].mean():.0%}")

    readers, labels = data.matrix().tocsc().astype(bool).astype(float), data.catalog.items.labels
    lengths, cosines = np.sqrt(data.item_counts.clip(1)), []
    for item in np.flatnonzero(new & (data.item_counts > 0))[:300]:
        near = data.catalog.items.index(model.similar(labels[item]).item)
        own = (readers.T @ readers[:, [item]]).toarray()[:, 0] / lengths / lengths[item]
        cosines.append([own[near].mean(), np.delete(own, item).mean()])
    print(
        "\n`similar`: readers' cosine {:.4f}; of any item, {:.4f}".format(*np.mean(cosines, axis=0))
    )


def main() -> None:
    bench = Bench(__doc__, real=True)
    reference_splits(bench)
    more = {
        "papers": (papers_protocol, "beauty"),
        "time": (forward_in_time, "ml-1m-half"),
        "new": (new_items, "book-crossing"),
    }
    for measure, name in map(more.get, filter(bench.wants, more)):
        measure(bench.options.data / name)


if __name__ == "__main__":
    main()
