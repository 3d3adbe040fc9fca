import numpy as np
import pytest
from sklearn import metrics

import recsys_core
from recsys_core import Registry, Scale

RANDOM = np.random.RandomState(0)
SCALE = Scale(0.5, 3, [0.5, 1, 1.5, 2, 2.5, 3])
ACTUAL = RANDOM.choice([0.5, 1, 2, 2.5], 500)
PREDICTED = (ACTUAL + RANDOM.normal(0, 0.4, 500)).clip(0.8, 2.6)
CLASSES = (2 * ACTUAL).astype(int), np.rint(2 * PREDICTED).astype(int)


def score(spec):
    return Registry().evaluators.make(spec).score(ACTUAL, PREDICTED, SCALE)


def test_errors_and_accuracy_match_scikit_learn():
    assert score("rmse") == pytest.approx(metrics.root_mean_squared_error(ACTUAL, PREDICTED))
    assert score("mae") == pytest.approx(metrics.mean_absolute_error(ACTUAL, PREDICTED))
    assert score("accuracy") == pytest.approx(metrics.accuracy_score(*CLASSES))


@pytest.mark.parametrize("average", ["macro", "weighted", "micro"])
@pytest.mark.parametrize(
    ("name", "peer"), [("f1", metrics.f1_score), ("sensitivity", metrics.recall_score)]
)
def test_class_metrics_match_scikit_learn(name, peer, average):
    overall, *each = score(f"{name}:average={average},per_class=true").values()
    assert overall == pytest.approx(peer(*CLASSES, average=average, zero_division=0))
    assert each == pytest.approx(peer(*CLASSES, labels=range(1, 7), average=None, zero_division=0))


def test_specificity_is_the_recall_of_the_other_classes():
    wanted = [metrics.recall_score(CLASSES[0] != c, CLASSES[1] != c) for c in range(1, 6)]
    overall, *each = score("specificity:per_class=true").values()
    assert (overall, each[:5]) == (pytest.approx(np.mean(wanted)), pytest.approx(wanted))


def test_ranking_metrics_score_the_lists_that_recommend_gives(frame):
    train, test = recsys_core.split(frame, "random:0.3")
    test = test.to_frame()
    lists = recsys_core.fit(train, "ease").recommend(test.user.unique(), 5)
    ndcg, precision, recall = [], [], []
    for user, liked in test[test.rating >= 4].groupby("user").item.agg(set).items():
        listed = lists.item[lists.user == user].tolist()
        hits = [item in liked for item in [*listed, *(liked - set(listed))]]
        ndcg.append(metrics.ndcg_score([hits], [-np.arange(len(hits))], k=5))
        precision.append(sum(hits[:5]) / 5)
        recall.append(sum(hits[:5]) / len(liked))
    names = ["ndcg@5", "precision@5", "recall:k=5", "coverage@5"]
    row = recsys_core.evaluate(frame, "ease", names, split="random:0.3").iloc[0]
    wanted = [*map(np.mean, (ndcg, precision, recall)), lists.item.nunique() / frame.item.nunique()]
    assert row[names].tolist() == pytest.approx(wanted)
