"""The metrics of lists, against other libraries."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

import recsys_core
from recsys_core import Catalog, Dataset, Ids, RecsysError, Registry, TopLists

RANDOM = np.random.RandomState(0)
USERS, ITEMS, NEW = 80, 30, 3
ORDER = np.array([RANDOM.permutation(ITEMS) for _ in range(USERS)])
LIKED = RANDOM.random((USERS, ITEMS)) < RANDOM.random((USERS, 1)) * 0.4
JUDGED = LIKED.any(axis=1)
HAS = (RANDOM.random((200, ITEMS)) < RANDOM.random(ITEMS)) & (np.arange(ITEMS) >= NEW)


def dataset(user, item, users, items):
    catalog = Catalog.of(*(Ids(list(map(str, range(count)))) for count in (users, items)))
    ones = np.ones(len(user), np.float32)
    return Dataset(user.astype(np.int32), item.astype(np.int32), ones, None, catalog)


def lists_of(k):
    hits = np.take_along_axis(LIKED, ORDER[:, :k], axis=1)
    train = dataset(*np.nonzero(HAS), *HAS.shape)
    return TopLists(ORDER[:, :k], hits, LIKED.sum(axis=1), int(HAS.any(axis=0).sum()), train)


def score(name, k, lists=None):
    return Registry().evaluators.make(name, k=k).score_lists(lists or lists_of(k))


@pytest.mark.parametrize("k", [1, 5, ITEMS])
def test_accuracy_matches_scikit_learn(k):
    liked, place = LIKED[JUDGED], np.argsort(ORDER)[JUDGED]
    listed = place < k
    first = liked & (place == np.where(liked, place, ITEMS).min(axis=1, keepdims=True))
    found = [(own & top).any() for own, top in zip(liked, listed, strict=True)]
    # scikit-learn has no cut-off, so its averages over the listed hits are weighted here.
    precisions = [
        metrics.average_precision_score(own[top], -at[top]) * own[top].sum() / own.sum()
        for own, top, at in zip(liked[found], listed[found], place[found], strict=True)
    ]
    reciprocal = metrics.label_ranking_average_precision_score(first[found], -place[found])
    hit = metrics.recall_score(first, listed, average="samples")
    wanted = {
        "ndcg": metrics.ndcg_score(liked, -place, k=k),
        "precision": metrics.precision_score(liked, listed, average="samples"),
        "recall": metrics.recall_score(liked, listed, average="samples"),
        "hit": hit,
        "mrr": reciprocal * hit,
        "map": sum(precisions) / len(liked),
    }
    assert {name: score(name, k) for name in wanted} == pytest.approx(wanted)


@pytest.mark.parametrize("k", [2, 7])
def test_variety_follows_the_formulas(k):
    cosine, pairs = metrics.pairwise.cosine_similarity(HAS.T), np.triu_indices(k, 1)
    alike = [cosine[np.ix_(own, own)][pairs].mean() for own in ORDER[:, :k]]
    share = HAS.sum(axis=0).clip(1) / HAS.any(axis=1).sum()
    known = set(np.flatnonzero(HAS.any(axis=0)))
    assert score("diversity", k) == pytest.approx(1 - np.mean(alike))
    assert score("novelty", k) == pytest.approx(-np.log2(share[ORDER[:, :k]]).mean())
    assert score("coverage", k) == len(known & set(ORDER[:, :k].ravel())) / len(known)


def test_coverage_counts_only_training_items():
    lists = lists_of(1)
    assert score("coverage", 1, replace(lists, items=lists.items % NEW)) == 0
    assert score("coverage", ITEMS) == 1


@pytest.mark.parametrize(
    "name", ["ndcg", "precision", "recall", "hit", "mrr", "map", "novelty", "diversity"]
)
def test_a_user_without_a_list_scores_0(name):
    one = TopLists(np.array([[5, 6, -1]]), np.array([[False, True, False]]), np.array([1]), ITEMS)
    one = replace(one, train=lists_of(1).train)
    items, hits = np.vstack([one.items, [-1] * 3]), np.vstack([one.hits, [False] * 3])
    two = replace(one, items=items, hits=hits, relevant=np.array([1, 1]))
    assert score(name, 3, two) == pytest.approx(score(name, 3, one) / 2)
    assert score(name, 3, two) > 0


def test_lists_without_training_data_still_work():
    bare = replace(lists_of(ITEMS), train=None)
    assert (score("coverage", ITEMS, bare), score("hit", ITEMS, bare)) == (1, 1)
    with pytest.raises(RecsysError, match="needs the training data"):
        score("novelty", ITEMS, bare)


def test_diversity_stays_small_with_an_item_and_a_user_that_have_everything():
    size = 100_000
    others = np.arange(1, size)
    user = np.concatenate([np.arange(size), 0 * others])
    train = dataset(user, np.concatenate([np.zeros(size), others]), size, size)
    items = np.column_stack([0 * others, *((others + step) % (size - 1) + 1 for step in range(9))])
    lists = TopLists(items, items < 0, 0 * others, size, train)
    score("diversity", 2)  # compiling is not what is measured
    tracemalloc.start()
    found, peak = score("diversity", 10, lists), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == pytest.approx(1 - (36 + 9 / np.sqrt(size)) / 45)
    assert peak < 100e6


def test_the_jackknife_scores_each_list_once_and_gives_the_same_margin(frame):
    calls = []

    class Once(Registry().evaluators["diversity"]):
        def score_each(self, lists):
            calls.append(len(lists.items))
            return super().score_each(lists)

    class Afresh(Registry().evaluators["diversity"]):
        def score_lists(self, lists):
            return super().score_lists(lists)

    once, afresh = (recsys_core.evaluate(frame, ["mean", "ease"], m()) for m in (Once, Afresh))
    assert len(calls) == 4  # for each predictor: the score, and the jackknife
    assert once.margin.max() == pytest.approx(afresh.margin.max())
