"""Logs, and predictors that only rank, in the commands that score, build and report."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import recsys_core
from recsys_core import NO_TIME, RecsysError
from recsys_core.plugins import defaults
from recsys_core.plugins.named import NamedPlugins
from recsys_core.sources.loading import OnDisk

PLUGIN = """
from dataclasses import replace
import numpy as np, pandas as pd
from recsys_core import Predictor, Reader, RecsysError, Source, hookimpl, load

class Shop(Reader):
    name = "shop"
    def find(self, path):
        return Source([path]) if path.suffix == ".events" else None
    def read(self, source, options):
        return replace(load(pd.read_csv(source.ratings[0]).assign(rating=1)), is_log=True)

class Counts(Predictor):
    name = "counts"
    power: float = 1
    def fit(self, train):
        return train.item_counts.clip(1) ** self.power
    def score_items(self, state, rated):
        return np.tile(state, (len(rated), 1))

class Unfit(Counts):
    name = "unfit"
    def fit(self, train):
        raise AssertionError("fitting began")

class Picky(Counts):
    name = "picky"
    def check(self, train):
        raise RecsysError("picky needs other data.")

@hookimpl
def recsys_readers():
    return [Shop]

@hookimpl
def recsys_predictors():
    return [Counts, Unfit, Picky]
"""
LIST_METRICS = ["ndcg", "recall", "hit", "coverage"]


class Unread(io.BytesIO):
    def read(self, *_):
        raise AssertionError("it waited for stdin")

    read1 = readinto = readline = read


def as_log(frame):
    return replace(recsys_core.load(frame.assign(rating=1)), is_log=True)


@pytest.fixture
def events(frame, write):
    return write("shop.events", frame.drop(columns="rating").to_csv(index=False))


@pytest.fixture
def command(cli, write):
    plugin = write("mine.py", PLUGIN)
    return lambda *words, **options: cli(*words, "--plugin", plugin, **options)


@pytest.fixture
def built_in(monkeypatch):
    """As if these were the built-in predictors."""
    others, names = NamedPlugins.built_in.fget, ["mean", "ease", "counts", "picky"]

    def chosen(self):
        return (
            [name for name in names if name in self] if self.kind == "predictor" else others(self)
        )

    monkeypatch.setattr(NamedPlugins, "built_in", property(chosen))


def page(path="report.html"):
    return BeautifulSoup(Path(path).read_bytes(), "html.parser")


def texts(document, selector):
    return [element.text for element in document.select(selector)]


def test_a_log_gets_the_rankers_the_list_metrics_and_its_last_events(command, events, built_in):
    result = command("evaluate", "-d", events, "--json")
    assert [row["predictor"] for row in result.rows] == ["ease", "counts"]
    assert list(result.rows[0])[1:5] == LIST_METRICS
    assert "holdout: last:1" in result.err
    assert "left out picky: picky needs other data" in result.err
    assert command("evaluate", "-d", events, "-p", "picky").refused("needs other data")
    assert command("evaluate", "-d", events, "-p", "mean").refused("needs ratings")


@pytest.mark.parametrize(
    ("metrics", "predictors"),
    [
        ([], ["mean", "ease"]),
        (["-m", "hit", "-m", "mae"], ["mean", "ease"]),
        (["-m", "hit"], ["mean", "ease", "counts"]),
    ],
)
def test_ratings_get_the_predictors_that_give_the_metrics(
    command, ratings, built_in, metrics, predictors
):
    rows = command("evaluate", "-d", ratings, *metrics, "--json").rows
    assert [row["predictor"] for row in rows] == predictors


def test_a_named_ranker_brings_the_list_metrics(command, ratings):
    rows = command("evaluate", "-d", ratings, "-p", "mean", "-p", "counts", "--json").rows
    assert list(rows[1])[1:5] == LIST_METRICS


@pytest.mark.parametrize("verb", [["evaluate"], ["tune", "--grid", "power=1,2"]])
def test_a_rating_metric_is_refused_before_any_fit(command, ratings, events, verb):
    for data, cause in ((ratings, "unfit only ranks"), (events, "is a log")):
        assert command(*verb, "-d", data, "-p", "unfit", "-m", "mae").refused(cause, "ndcg", "mrr")


@pytest.mark.parametrize("undated", [slice(1), slice(None)])
def test_a_log_with_any_undated_event_is_split_at_random(frame, undated):
    log = as_log(frame)
    assert len(recsys_core.split(log)[1]) == frame.user.nunique()
    (time := log.time.copy())[undated] = NO_TIME
    assert len(recsys_core.split(replace(log, time=time))[1]) == np.ceil(len(log) / 10)


def test_the_split_is_chosen_with_one_reading_and_then_with_none(command, events, monkeypatch):
    loads, load = [], OnDisk.load
    monkeypatch.setattr(OnDisk, "load", lambda self: loads.append(self.name) or load(self))
    for _ in range(2):  # a warm run loads the data once, to score against it
        loads.clear()
        assert command("evaluate", "-d", events, "-p", "counts").code == 0
        assert len(loads) == 1


def test_each_new_held_out_pair_is_relevant_once(frame):
    log = as_log(frame)
    random = np.random.RandomState(0)
    log = log.select(random.randint(0, len(log), 2 * len(log)))
    log = replace(log, time=random.permutation(len(log)))
    train, test = recsys_core.split(log, "random:0.3")
    had, held = (part.to_frame().groupby("user").item.agg(set) for part in (train, test))
    lists = recsys_core.fit(train).recommend(held.index, 5).groupby("user").item.agg(set)
    new = {user: items - had[user] for user, items in held.items()}
    recall = np.mean(
        [len(items & lists[user]) / len(items) for user, items in new.items() if items]
    )
    table = recsys_core.evaluate(log, defaults.LOG_PREDICTOR["fit"], "recall@5", split="random:0.3")
    assert table["recall@5"][0] == pytest.approx(recall)


def test_a_log_of_nothing_but_repeats_cannot_be_scored(frame, caplog):
    log = as_log(frame)
    twice = replace(log.select(np.tile(np.arange(len(log)), 2)), time=np.arange(2 * len(log)))
    with pytest.raises(RecsysError, match="undefined"):
        recsys_core.evaluate(twice, "ease")
    assert "each repeats a pair" in caplog.text
    assert "The ladder of rankers" not in texts(page(recsys_core.report(twice)), "h2")


def test_tune_chooses_a_ranker_by_ndcg(command, events, ratings, frame):
    for data in (events, ratings):
        rows = command("tune", "-d", data, "-p", "counts", "--grid", "power=-1,1", "--json").rows
        assert sum(row["test_ndcg"] is not None for row in rows) == 1
    log, held = as_log(frame), as_log(frame[:50])
    default, last = (
        recsys_core.tune(log, "ease", "penalty=1,99", holdout=held, validation=rule)
        for rule in (None, "last:1")
    )
    assert default.ndcg.tolist() == last.ndcg.tolist()


def test_commands_that_need_ratings_refuse(command, events, ratings, write):
    write("pairs.csv", "user,item\nu1,i1\n")
    write("job.in", "i1:\nu1\n")
    assert command("build", "-d", events, "-o", "log.npz").code == 0
    assert command("build", "-d", ratings, "-p", "counts", "-o", "ranker.npz").code == 0
    for source, cause in [
        (["-d", events, "--holdout", "none"], "no ratings to predict"),
        (["-d", events, "--holdout", "none", "-p", "ease"], "no ratings to predict"),
        (["-d", ratings, "-p", "unfit"], "only ranks"),
        (["--model", "log.npz"], "no ratings to predict"),
        (["--model", "ranker.npz"], "only ranks"),
    ]:
        assert command("run", *source, stdin=Unread()).refused(cause)
        assert command("accept", "job.in", "--update", *source).refused(cause)
        assert command("predict", "pairs.csv", *source).refused(cause)
        if "-d" in source:
            assert command("cache", "export", "out", "--format", "pickle", *source).refused(cause)
    assert command("run", "-d", events, stdin="i1:\nu1\n").refused("no ratings to predict")


def test_a_log_gets_its_own_default_predictor(command, events, frame, monkeypatch):
    monkeypatch.setitem(defaults.LOG_PREDICTOR, "recommend", "counts")
    assert recsys_core.fit(as_log(frame)).predictor.name == "ease"
    assert command("cache", "export", "out", "-d", events).code == 0
    assert set(np.load("out/train.npz")) == {"user", "item", "user_ids", "item_ids", "time"}
    assert recsys_core.load_model("out/model.npz").is_log
    asked = "recommend", "-d", events, "--user", "u1", "--json"
    named = command(*asked, "-p", "counts").rows
    monkeypatch.setattr(OnDisk, "load", lambda self: pytest.fail("a warm run loaded the data"))
    assert command(*asked).rows == named


def test_split_prints_a_logs_pairs(command, events, frame):
    lines = command("split", "-d", events, "--split", "last:1").out.split()
    assert sorted(line for line in lines if line[-1] != ":") == sorted(set(frame.user))


def test_the_report_on_a_log(command, events, built_in):
    for _ in range(2):  # it replaces its own kind
        assert command("report", "-d", events, "-p", "counts:power=-1").code == 0
    assert texts(page(), "h2") == [
        "Size and gaps", "Distributions", "The long tail", "The most popular", "Time",
        "The ladder of rankers", "Example lists",
    ]  # fmt: skip
    [row] = command("evaluate", "-d", events, "-p", "counts:power=-1", "--json").rows
    assert f"{row['ndcg']:.4f}" in texts(page(), "td")
    assert "rating" not in " ".join(texts(page(), "h1, dt, figcaption")).lower()
    assert command("report", "-d", events, "-p", "mean").refused("needs ratings")


@pytest.mark.parametrize("weights", [np.arange(1, 9999), np.linspace(0.01, 1, 9999), np.ones(9999)])
def test_a_logs_report_shows_weights_and_keeps_text_as_text(frame, weights):
    trap = "</li><script>alert(1)</script> $x^$"
    log = as_log(frame.assign(title=trap).drop(columns="time"))
    log = replace(log, rating=weights[: len(log)].astype(np.float32), has_weights=True)
    document = page(recsys_core.report(log))
    assert any(caption.startswith("Weights") for caption in texts(document, "figcaption"))
    assert set(texts(document, "li")) == {trap}
    assert not document.select("script")


def test_a_tiny_log_has_a_report():
    log = as_log(pd.DataFrame({"user": ["a", "b"], "item": ["x", "x"]}))
    assert "The long tail" in texts(page(recsys_core.report(log)), "h2")


def test_a_ranker_adds_the_list_sections_to_a_ratings_report(command, ratings):
    assert command("report", "-d", ratings, "-p", "counts").code == 0
    last = ["Where the best model errs", "The ladder of rankers", "Example lists"]
    assert texts(page(), "h2")[-3:] == last
