import math

import numpy as np
import pandas as pd
import pytest

import recsys_core
from recsys_core import Ids, RecsysError, Scale
from recsys_core.data.holdouts import ByRule


def pairs(data):
    frame = data if isinstance(data, pd.DataFrame) else data.to_frame()
    return set(zip(frame.user, frame.item, strict=True))


@pytest.mark.parametrize("rule", ["random:0.3", "kfold:4", "time:0.2", "last:3"])
def test_a_split_is_a_seeded_partition(frame, rule):
    train, test = recsys_core.split(frame, rule, seed=1)
    assert pairs(train) | pairs(test) == pairs(frame)
    assert len(train) + len(test) == len(frame)
    assert pairs(recsys_core.split(frame, rule, seed=1)[1]) == pairs(test)


def test_random_takes_the_first_tenth_of_numpys_shuffle(frame):
    order = np.arange(len(frame))
    np.random.RandomState(0).shuffle(order)
    assert pairs(recsys_core.split(frame)[1]) == pairs(
        frame.iloc[order[: math.ceil(len(frame) / 10)]]
    )


def test_folds_test_every_rating_once(frame):
    data = recsys_core.load(frame)
    tested = np.concatenate([ByRule("kfold:7").split(data, fold).test.keys for fold in range(7)])
    assert sorted(tested) == sorted(data.keys)


def test_time_and_last_hold_out_the_latest(frame):
    train, test = recsys_core.split(frame, "time:0.2")
    assert train.time.max() <= test.time.min()
    latest = frame.sort_values("time").groupby("user").tail(3)
    assert pairs(recsys_core.split(frame, "last:3")[1]) == pairs(latest)
    assert len(recsys_core.split(frame, "last:999")[0]) == frame.user.nunique()


def test_a_split_by_time_needs_times(frame):
    with pytest.raises(RecsysError, match="needs times"):
        recsys_core.split(frame.drop(columns="time"), "time:0.1")


def test_keep_known_moves_unseen_ids_back(frame):
    held = pd.concat(
        [frame[frame.user == "u1"], frame[frame.user == "u2"][:2], frame[:1].assign(item="new")]
    )
    train, test = recsys_core.split(frame, holdout=held, keep_known=True)
    assert pairs(test) == pairs(frame[frame.user == "u2"][:2])
    assert pairs(train) == pairs(pd.concat([frame, held])) - pairs(test)


def test_filters_and_the_scale_see_the_training_part_alone():
    frame = pd.DataFrame(
        {"user": [1, 2, 3, 1, 2], "item": list("aaabb"), "rating": [2, 3, 2, 3, 9]}
    )
    train, test = recsys_core.split(frame, holdout=frame[4:], min_item_ratings=2)
    assert set(train.to_frame().item) == {"a"}
    assert (train.scale.high, test.rating.tolist()) == (3, [9])


def test_split_prints_a_seeded_subset(cli, ratings):
    whole, some, again = (
        cli("split", "-d", ratings, "--split", "random:0.5", *limit).out.splitlines()
        for limit in ([], ["--limit", 9], ["--limit", 9])
    )
    assert some == again
    assert sum(not line.endswith(":") for line in some) == 9
    assert set(some) < set(whole)
    assert cli("split", "-d", ratings).refused("--split")


def test_any_id_survives_the_trip_through_a_probe(cli):
    ids = ["a b", "x,y", 'q"', "é", "a:b", "007"]
    pd.DataFrame([(u, i, 3) for u in ids for i in ids], columns=["user", "item", "rating"]).to_csv(
        "r.csv"
    )
    probe = cli("split", "-d", "r.csv", "--split", "random:0.5").out
    result = cli("run", "-d", "r.csv", stdin=probe)
    assert result.out.endswith("RMSE: 0.00\n")
    assert "no held-out answer" not in result.err


@pytest.mark.parametrize(
    ("ratings", "levels"),
    [
        ([1, 2, 5], [1, 2, 3, 4, 5]),
        ([0.5, 1, 2], [0.5, 1, 1.5, 2]),
        ([3], [3]),
        ([-1.7, 0.01, 9.3], []),
    ],
)
def test_the_scale_comes_from_the_data(ratings, levels):
    assert Scale.of(np.array(ratings, np.float32)) == Scale(min(ratings), max(ratings), levels)


def test_a_first_small_lookup_agrees_with_later_ones():
    ids, asked = Ids([f"id{number}" for number in range(500)]), ["id7", "nobody", "id499", "id7"]
    assert [ids.locate(asked).tolist() for _ in range(2)] == [[7, 500, 499, 7]] * 2


def test_each_front_end_spells_an_option_its_own_way(cli, ratings):
    assert cli("build", "-d", ratings, "--min-item-ratings", 99).refused("--min-item-ratings or")
    with pytest.raises(RecsysError, match="Lower min_item_ratings= or"):
        recsys_core.load(ratings, min_item_ratings=99)


AWKWARD = [
    "a b", "12 34", "a:b", "a:", ":", "a: b:", "12:30", "x,y", 'q"', '"', "#a", "# b",
    "1 2005-01-01", "a::b", "a;b|c", "-",
    "a\tb", "'=1", "Film, The: Part 2 (1999)", "1,0", "a\x0bb",
]  # fmt: skip


@pytest.mark.parametrize("label", AWKWARD)
def test_run_and_holdouts_take_any_probe_that_split_prints(cli, write, label):
    rows = [(user, item, 3) for item in (label, "x") for user in (label, "u", "v")]
    pd.DataFrame(rows, columns=["user", "item", "rating"]).to_parquet("r.parquet")
    pd.DataFrame(rows[:4], columns=["user", "item", "rating"]).to_parquet("held.parquet")
    probe = write("p.in", cli("split", "-d", "r.parquet", "--holdout", "held.parquet").out)
    for holdout in ("stdin", probe):
        result = cli("run", "-d", "r.parquet", "--holdout", holdout, stdin=probe.read_bytes())
        assert (result.out.count("3.0\n"), "no held-out" in result.err) == (4, False), result.err
    asked = cli("predict", probe, "-d", "r.parquet", "-p", "mean", "--json").rows
    assert len({(row["user"], row["item"]) for row in asked}) == 4
    assert cli("accept", probe, "-d", "r.parquet", "--update").code == 0
    assert cli("accept", probe, "-d", "r.parquet", "--max-rmse", 1).code == 0


@pytest.mark.parametrize("held", [["user", "item"], ["user", "item", "rating"]])
@pytest.mark.parametrize("kept", [["user", "item", "rating", "time"], ["user", "item"]])
def test_a_split_in_place_equals_one_that_copies(held, kept, write):
    random, rows = np.random.RandomState(0), np.arange(300_000)
    columns = {"user": rows // 300, "item": rows % 300, "rating": random.randint(1, 6, len(rows))}
    table = pd.DataFrame(columns | {"time": 10**9 + rows})
    path, holdout = write("r.parquet", table[kept].to_parquet()), table[held][5::7]
    data = recsys_core.load(path)
    before = data.to_frame()
    splits = (recsys_core.split(source, holdout=holdout) for source in (path, data))
    for in_place, copied in zip(*splits, strict=True):
        pd.testing.assert_frame_equal(in_place.to_frame(), copied.to_frame())
    assert pairs(in_place) == pairs(holdout.astype(str))
    pd.testing.assert_frame_equal(data.to_frame(), before)


def test_a_split_spares_the_dataset_that_a_reader_keeps(frame, write, monkeypatch):
    kept = recsys_core.load(frame)
    before = kept.to_frame()
    monkeypatch.setattr("recsys_plugins.readers.parquet.Parquet.read", lambda *_: kept)
    train, _ = recsys_core.split(write("r.parquet", frame[:9].to_parquet()), holdout=frame[:5])
    assert len(train) == len(frame) - 5
    pd.testing.assert_frame_equal(kept.to_frame(), before)


def with_unrated(write, code, spell, last):
    """Sixty days of ratings, and items that were only seen: on day 10, on day 50, and `last`."""
    days = [spell(day) for day in pd.date_range("2005-01-01", periods=60)]
    rows = [f"u{day % 6},i{day // 6},{1 + day % 5},{days[day]}" for day in range(60)]
    seen = {"late": days[50], "early": days[10], "last": last}
    rows[30:30] = [f"u1,{item},{code},{time}" for item, time in seen.items()]
    return write("seen.csv", "\n".join(["user,item,rating,time", *rows]))


@pytest.mark.parametrize("code", ["", "0"])
@pytest.mark.parametrize(
    "spell",
    [
        "{:%Y-%m-%d}".format,
        "{:%d/%m/%Y}".format,
        lambda day: f"{day.timestamp():.0f}",
        lambda day: day.timestamp() + 0.5,
    ],
)
def test_a_split_by_time_trains_only_on_what_was_seen_before_it(write, code, spell):
    data = recsys_core.load(with_unrated(write, code, spell, last=""), missing="0")
    train, _ = recsys_core.split(data, "time:0.5")
    assert len(data.unrated) == 3
    assert data.catalog.items.take(train.unrated.item) == ["early"]


@pytest.mark.parametrize("last", ["never", "0001-01-01"])
def test_an_unrated_rows_time_need_not_be_readable(write, last):
    data = recsys_core.load(with_unrated(write, "", "{:%Y-%m-%d}".format, last))
    assert len(data.unrated) == 3
    assert not len(recsys_core.split(data, "time:0.5")[0].unrated)
