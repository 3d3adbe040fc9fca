import numpy as np
import pandas as pd
import pytest

import recsys_core
from recsys_core import Evaluator, RecsysError, Registry
from recsys_core.testing import generated_log, generated_ratings

SIDES = [("history", "user"), ("popularity", "item")]


@pytest.fixture
def parts():
    """Training and test ratings, with users and items of each small band, and new ones."""
    frame = generated_ratings(80, 70, 0.6)[["user", "item", "rating"]]
    user, item = (frame[side].str[1:].astype(int) for side in ("user", "item"))
    held = np.random.RandomState(0).random(len(frame)) > np.minimum(user / 50, item / 40) * 0.7
    return frame[~held], frame[held]


def band_of(ids, train, side):
    counts = ids.map(train[side].value_counts()).fillna(0)
    names = [f"new {side}s", "1 to 4", "5 to 19", "20 to 49", "50 to 199"]
    return pd.cut(counts, [0, 1, 5, 20, 50, 200], right=False, labels=names)


@pytest.mark.parametrize(("by", "side"), SIDES)
def test_a_band_scores_as_if_only_its_ratings_were_held_out(parts, root, by, side):
    train, test = parts
    metrics = [name for name in Registry().evaluators if name != "coverage" or by == "history"]
    metrics += ["within", "f1:per_class=true"]
    plugins = [root / "examples" / "within_evaluator.py"]

    def evaluate(held, **options):
        spec = "bayes:sweeps=30"
        return recsys_core.evaluate(train, spec, metrics, holdout=held, plugins=plugins, **options)

    table = evaluate(test, by=by).set_index("band")
    groups = {"all": test} | dict(
        list(test.groupby(band_of(test[side], train, side), observed=True))
    )
    assert list(table.index) == list(groups)
    assert list(groups)[:5] == ["all", f"new {side}s", "1 to 4", "5 to 19", "20 to 49"]
    for name, held in groups.items():
        alone = evaluate(held).drop(columns=["fit_seconds", "predict_seconds"]).iloc[0]
        assert table.loc[name, alone.index].to_dict() == pytest.approx(alone.to_dict())
        assert table.loc[name, "count"] == len(held)


def test_coverage_by_popularity_is_the_share_of_the_bands_items_that_is_listed(parts):
    train, test = parts
    table = recsys_core.evaluate(train, "ease", "coverage@3", holdout=test, by="popularity")
    listed = recsys_core.fit(train, "ease").recommend(list(test.user.unique()), n=3).item
    items = pd.Series(train.item.unique())
    shares = items.isin(listed).groupby(band_of(items, train, "item"), observed=True).mean()
    found = table.set_index("band")["coverage@3"]
    assert found[list(shares.index)].tolist() == pytest.approx(shares.tolist())
    assert np.isnan(found["new items"])


@pytest.mark.parametrize("by", ["history", "popularity"])
def test_bands_add_up_over_folds_and_each_has_its_best(frame, by):
    asked = frame, ["mean", "effects"], ["rmse", "ndcg"]
    table = recsys_core.evaluate(*asked, split="kfold:3", by=by)
    whole = table[table.band == "all"].drop(columns=["band", "count"])
    plain = recsys_core.evaluate(*asked, split="kfold:3")
    pd.testing.assert_frame_equal(whole, plain, check_dtype=False)
    assert table.groupby("predictor")["count"].sum().tolist() == [2 * len(frame)] * 2
    assert table[table.best].rmse.tolist() == table.groupby("band", sort=False).rmse.min().tolist()


def test_a_log_is_banded_by_distinct_items():
    log = generated_log(users=20, length=12)
    repeats = pd.DataFrame({"user": "fan", "item": ["i1"] * 9 + ["i2"], "plays": 1})
    log = pd.concat([log, repeats.assign(time=log.time[:10])], ignore_index=True)
    table = recsys_core.evaluate(log[["user", "item", "plays", "time"]], "popular", by="history")
    assert table[["band", "count"]].to_numpy().tolist()[:2] == [["all", 21], ["1 to 4", 1]]


def test_a_band_without_a_score_is_shown_as_such(cli, parts, write):
    train, test = parts
    test = test.assign(rating=test.rating.where(test.user != "u0", 1))
    train, test = train[train.user != "u0"], test[test.user.isin([*train.user, "u0"])]
    files = [write(f"{len(own)}.csv", own.to_csv(index=False)) for own in (train, test)]
    asked = "evaluate", "-d", files[0], "--holdout", files[1], "-m", "ndcg", "--by", "history"
    asked += "-p", "popular", "-p", "ease"
    row = cli(*asked, "--json").rows[2]
    assert (row["band"], row["ndcg"], row["best"], row["margin"]) == (
        "new users",
        None,
        False,
        None,
    )
    result = cli(*asked)
    assert result.out.split()[:5] == ["predictor", "by", "history", "count", "ndcg"]
    assert result.out.splitlines()[3].split()[:5] == [
        "popular",
        "new",
        "users",
        str(row["count"]),
        "-",
    ]
    assert "relevant" not in result.err


class Sizes(Evaluator):
    name = "sizes"

    def score(self, actual, predicted, scale):
        return {"": 1.0, f"{len(actual)}": 0.0}


def test_a_metric_may_have_other_columns_in_each_band(frame):
    table = recsys_core.evaluate(frame, "mean", Sizes(), by="history")
    assert all(row[f"sizes[{row['count']}]"] == 0 for _, row in table.iterrows())


def test_an_unknown_breakdown_is_refused_before_the_data_is_read(cli):
    assert cli("evaluate", "-d", "missing.csv", "--by", "age").refused("history, popularity")
    with pytest.raises(RecsysError, match="Did you mean 'history'"):
        recsys_core.evaluate("missing.csv", by="histroy")
