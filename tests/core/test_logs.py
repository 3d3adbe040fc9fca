"""Tables without ratings: how they are told from ratings, read and held out. All are generated."""

import json
import pickle
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import io, sparse

import recsys_core
from recsys_core import RecsysError
from recsys_core.experiments.planning import plan
from recsys_core.sources.options import Options

RANDOM, COUNT = np.random.RandomState(0), 400
LOG = pd.DataFrame(
    {
        "user": RANDOM.randint(100, 130, COUNT),
        "item": RANDOM.randint(500, 520, COUNT),
        "plays": np.ceil(RANDOM.lognormal(4, 2, COUNT)).astype(int),
        "time": 1_500_000_000 + 3600 * RANDOM.permutation(COUNT),
    }
)
PAIRS, DATED = LOG[["user", "item"]], LOG[["user", "item", "time"]]
STARS = RANDOM.randint(1, 6, COUNT)
RATED = PAIRS.assign(rating=STARS, time=LOG.time)


def saved(frame, name="t.csv", **options):
    frame.to_csv(name, index=False, **options)
    return name


def rows(data):
    """A log's events, as tuples of whole numbers."""
    assert data.is_log
    return as_rows(data.to_frame().astype("int64"))


def as_rows(frame):
    return list(frame.itertuples(index=False, name=None))


def loaded(data, **options):
    return rows(recsys_core.load(data, **options))


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("table", [PAIRS, DATED], ids=["pairs", "dated"])
def test_a_table_without_ratings_has_an_event_for_each_row(table, header):
    assert loaded(saved(table, header=header)) == as_rows(table)


@pytest.mark.parametrize("name", ["plays", "Quantity", "play_count", "msPlayed", "watch_time"])
def test_an_amount_is_the_weight(name):
    assert loaded(saved(LOG.rename(columns={"plays": name}))) == as_rows(LOG)


OTHERS = {
    "unit_price": STARS + 0.99,
    "amount": STARS * 3.25,
    "order_id": np.arange(COUNT) // 3,
    "event_type": STARS,
    "action": RANDOM.choice(["view", "cart", "buy"], COUNT),
    "duration": LOG["item"] - 300,
    "avg_rating": LOG["item"] % 7 / 2,
    "Unnamed: 0": np.arange(COUNT),
}


@pytest.mark.parametrize("name", OTHERS)
def test_other_columns_are_neither_rating_nor_weight(name):
    assert loaded(saved(DATED.assign(**{name: OTHERS[name]}))) == as_rows(DATED)
    assert loaded(saved(LOG.assign(**{name: OTHERS[name]}))) == as_rows(LOG)


DOUBTS = {
    "评分": STARS * 1.37 + RANDOM.random(COUNT),
    "ocena": RANDOM.choice(["dobra", "zła"], COUNT),
    "liked": STARS > 2,
    "action": RANDOM.choice(["like", "dislike"], COUNT),
    "comfort_level": STARS,
    "rank": STARS,
    "x7q": LOG.plays,
}


@pytest.mark.parametrize("name", DOUBTS)
def test_a_column_that_may_hold_ratings_is_never_passed_over(cli, name):
    path = saved(LOG.assign(**{name: DOUBTS[name]}))
    assert cli("inspect", "-d", path).refused(f"rating={name}", "--columns rating=none")
    assert loaded(path, columns="rating=none") == as_rows(LOG)


@pytest.mark.parametrize(
    "text",
    [
        LOG.to_csv(index=False, header=False),
        RATED[["item", "rating"]].to_csv(index=False, header=False),
        "kto,co\n" + PAIRS.astype(str).radd("x").to_csv(index=False, header=False),
        "".join(f"{n},Film {'abc'[n % 3]}\n" for n in range(30)),
        "isbn,imprint\n" + "".join(f"{n + 700},House {n % 7}\n" for n in range(30)),
    ],
    ids=["amounts", "no user", "an unknown header", "titles", "a catalogue"],
)
def test_what_may_be_no_log_is_refused_with_the_option(cli, write, text):
    assert cli("inspect", "-d", write("t.csv", text)).refused("--columns")


@pytest.mark.parametrize("parts", [1, 2])
def test_a_probe_is_never_a_log(write, parts):
    for part in range(parts):
        path = write(f"d/mv_{part}.txt", f"{part + 1}:\n30\n31\n7:\n30\n")
    with pytest.raises(RecsysError, match="a probe"):
        recsys_core.load(path if parts == 1 else "d", columns="rating=none")


def test_unnamed_rival_scales_may_also_be_a_log(cli):
    path = saved(PAIRS.assign(slot=STARS, reordered=STARS % 2))
    assert cli("inspect", "-d", path).refused("rating=slot", "rating=reordered", "rating=none")


@pytest.mark.parametrize("name", ["reordered", "is_gift", "interaction"])
def test_a_lone_flag_is_refused_with_the_option_for_each_reading(cli, name):
    path = saved(DATED.assign(**{name: STARS % 2}))
    assert cli("inspect", "-d", path).refused(f"--columns rating={name}", "--columns rating=none")
    assert loaded(path, columns="rating=none") == as_rows(DATED)
    assert set(recsys_core.load(path, columns=f"rating={name}").rating) == {0, 1}


@pytest.mark.parametrize("name", ["liked", "is_favorite", "rating", "label", "vote", None])
def test_a_flag_that_is_named_as_a_liking_or_has_no_header_is_the_rating(name):
    data = recsys_core.load(saved(PAIRS.assign(**{name or "x": STARS % 2}), header=bool(name)))
    assert (data.is_log, set(data.rating)) == (False, {0, 1})


def test_a_log_takes_no_scale():
    with pytest.raises(RecsysError, match="a log has no ratings"):
        recsys_core.load(LOG, scale="1:5")


def test_rival_amounts_are_refused_with_the_option_for_each(cli):
    path = saved(LOG.assign(hours=STARS))
    assert cli("inspect", "-d", path).refused("--columns weight=plays", "--columns weight=hours")
    assert loaded(path, columns="weight=plays") == as_rows(LOG)
    assert loaded(path, columns="weight=none") == as_rows(DATED)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize(
    ("columns", "wanted"),
    [("rating=none", DATED), ("user,item,-,time", DATED), ("user,item,weight,time", RATED)],
)
def test_the_option_reads_ratings_as_a_log(columns, wanted, header):
    assert loaded(saved(RATED, header=header), columns=columns) == as_rows(wanted)


def test_naming_a_weight_makes_a_log_and_rules_a_rating_out():
    assert loaded(RATED, columns={"weight": "rating"}) == as_rows(RATED)
    with pytest.raises(RecsysError, match="a rating and a weight"):
        recsys_core.load(LOG.assign(stars=STARS), columns="rating=stars,weight=plays")


def test_movielens_and_netflix_folders_may_be_read_as_logs(write):
    write("ml/ratings.dat", RATED.to_csv(index=False, header=False).replace(",", "::"))
    assert loaded("ml", columns="rating=none") == as_rows(DATED)
    write("nf/training_set/mv_0000001.txt", "1:\n30,4,2005-01-02\n31,2,2005-01-03\n")
    assert [row[:2] for row in loaded("nf", columns="rating=none")] == [(30, 1), (31, 1)]


def weights(name, cells):
    table = pd.DataFrame({"user": 1, "item": range(len(cells)), name: cells})
    return recsys_core.load(saved(table, sep=";"), columns=f"weight={name}").rating.tolist()


@pytest.mark.parametrize(
    ("name", "cells", "wanted"),
    [
        *(("plays", ["14", f"1{mark}274"], [14, 1274]) for mark in ",. '\u00a0\u202f"),
        ("plays", ["1,234,567", "1,274"], [1234567, 1274]),
        ("hours", ["1.5", "1.274"], [1.5, 1.274]),
        ("hours", ["1,5", "1,274"], [1.5, 1.274]),
        ("hours", ["1.5", "1,274", "2,000.25"], [1.5, 1274, 2000.25]),
        ("hours", ["1,5", "1.274"], [1.5, 1274]),
        ("hours", ["0.125", "1.274"], [0.125, 1.274]),
        ("weight", ["3", "870", "1,274"], [3, 870, 1274]),
        ("quantity", ["2", "", "-1", "0", "NA"], [2, 1, -1, 0, 1]),
    ],
)
def test_weights_as_people_write_them(name, cells, wanted):
    assert weights(name, cells) == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("cells", "words"),
    [(["2", "1,274"], "could be 1274 or 1.274"), (["2", "many"], "'many' is not a number")],
)
def test_a_weight_that_cannot_be_told_is_refused_with_its_line(cells, words):
    with pytest.raises(RecsysError, match=f"line 3.*{words}"):
        weights("hours", cells)


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_rows_without_a_user_are_skipped_and_counted(cli, name):
    guest = LOG.index % 4 == 0
    table = LOG.assign(user=LOG.user.mask(guest)).reindex(range(COUNT + 1))  # the last is blank
    (table.to_csv if name == "t.csv" else table.to_parquet)(name, index=False)
    assert loaded(name) == loaded(table) == as_rows(LOG[~guest])
    assert rows(recsys_core.split(LOG, holdout=name)[1]) == as_rows(LOG[~guest])
    for _ in ("cold", "warm"):
        assert "skipped 100 rows with an empty user" in cli("inspect", "-d", name).err


def test_a_log_needs_some_user_and_every_item(cli, write):
    assert cli("inspect", "-d", write("a.csv", "user,item\n,1\n,2\n")).refused("user is empty")
    text = "user,item\n,\n1,2\n2,\n"
    assert cli("inspect", "-d", write("b.csv", text)).refused("line 4", "item is empty")


def test_every_format_gives_the_same_log(write):
    LOG.to_parquet("t.parquet")
    write("t.json", json.dumps(LOG.to_dict("records")))
    with closing(sqlite3.connect("t.db")) as database:
        LOG.to_sql("listens", database, index=False)
        pd.DataFrame({"item": [500], "title": ["One"]}).to_sql("songs", database, index=False)
    typed = ["user_id:token", "item_id:token", "plays:float", "timestamp:float"]
    saved(LOG, "t.inter", sep="\t", header=typed)
    for data in (LOG, pa.table(LOG), "t.parquet", "t.json", "t.db", "t.inter"):
        assert loaded(data) == as_rows(LOG)


def test_the_cells_of_a_matrix_or_a_sheet_are_events_unless_they_are_zero():
    once = LOG.drop_duplicates(["user", "item"]).iloc[:, :3]
    matrix = sparse.coo_array((once.plays, (once.user, once["item"])))
    io.mmwrite("m.mtx", sparse.coo_array((once.plays, (once.user - 1, once["item"] - 1))))
    once.pivot_table("plays", "user", "item", fill_value=0).to_csv("w.csv")
    (once.pivot_table("plays", "user", "item") > 0).astype(int).to_csv("flags.csv")
    for data in (matrix, "m.mtx", "w.csv"):
        assert sorted(loaded(data, columns="weight=value")) == sorted(as_rows(once))
    for data in (matrix, "m.mtx", "flags.csv"):
        assert sorted(loaded(data, columns="rating=none")) == sorted(as_rows(once.iloc[:, :2]))


def test_a_folder_means_its_ratings_or_else_its_one_log(write):
    write("d/catalogue.csv", "item,title,brand\n500,One,a\n501,Two,a\n")
    saved(LOG, "d/listens.csv")
    assert loaded("d") == as_rows(LOG)
    saved(PAIRS, "d/views.csv")
    with pytest.raises(RecsysError, match=r"listens\.csv, views\.csv"):
        recsys_core.load("d")
    saved(RATED, "d/opinions.csv")
    assert not recsys_core.load("d").is_log
    assert loaded("d", columns="rating=none") == as_rows(DATED)


def test_a_log_does_not_hide_ratings_in_another_shape_beside_it(write):
    write("d/views.csv", PAIRS.to_csv(index=False))
    write("d/mine.csv", "Title,Your Rating\n" + "".join(f"F{n},{STARS[n]}\n" for n in range(30)))
    with pytest.raises(RecsysError, match=r"views\.csv, mine\.csv"):
        recsys_core.load("d")


def test_the_summary_and_the_log_are_the_same_from_the_cache(cli, cache_dir):
    path = saved(LOG.iloc[:, :3])
    for _ in ("cold", "warm"):
        result = cli("inspect", "-d", path, "--json")
        assert [row["role"] for row in result.rows] == ["user", "item", "weight"]
        assert result.err == (
            "recsys: t.csv: 400 events by 30 users of 20 items; "
            "columns user 'user', item 'item', weight 'plays'\n"
        )
        assert loaded(path, cache_dir=cache_dir) == as_rows(LOG.iloc[:, :3])


STRANGER = pd.DataFrame([[999, 998, 2, 1_600_000_000]], columns=LOG.columns)


@pytest.mark.parametrize("form", [saved, pd.DataFrame, recsys_core.load])
def test_a_holdout_of_a_log_is_events_that_training_lacks(form):
    held = pd.concat([LOG[:40], STRANGER])
    train, test = recsys_core.split(LOG, holdout=form(held))
    assert (rows(train), rows(test)) == (as_rows(LOG[40:]), as_rows(held))


@pytest.mark.parametrize(("data", "held"), [(DATED, PAIRS), (PAIRS, DATED)])
def test_without_times_on_either_side_the_whole_pair_leaves_training(data, held):
    train, test = recsys_core.split(data, holdout=held[:40])
    gone = set(as_rows(PAIRS[:40]))
    assert rows(train) == [row for row in as_rows(data) if row[:2] not in gone]
    assert rows(test) == as_rows(held[:40])


@pytest.mark.parametrize("form", [saved, recsys_core.load])
def test_ratings_in_the_holdout_of_a_log_are_ignored(form):
    held = RATED.drop_duplicates(["user", "item"])[:40]
    _, test = recsys_core.split(LOG, holdout=form(held))
    assert (rows(test), set(test.rating)) == (as_rows(held.drop(columns="rating")), {1})


@pytest.mark.parametrize("held", [DATED, LOG.iloc[:, :3], PAIRS], ids=["time", "weight", "neither"])
def test_a_holdout_may_lack_some_of_the_listed_columns(held):
    path, columns = saved(held[:40], "h.csv", header=False), "user,item,weight,time"
    _, test = recsys_core.split(saved(LOG, header=False), holdout=path, columns=columns)
    assert rows(test) == as_rows(held[:40])


@pytest.mark.parametrize("form", [saved, recsys_core.load])
def test_a_log_as_the_holdout_of_ratings_means_its_pairs(form):
    _, test = recsys_core.split(RATED, holdout=form(LOG[:40]))
    _, wanted = recsys_core.split(RATED, holdout=PAIRS[:40])
    pd.testing.assert_frame_equal(test.to_frame(), wanted.to_frame())
    assert not test.is_log and len(test) == len(set(as_rows(PAIRS[:40])))


@pytest.mark.parametrize("rule", ["random:0.3", "kfold:3", "time:0.333", "last:1"])
def test_an_event_that_was_logged_twice_is_on_one_side_of_a_rule(rule):
    train, test = recsys_core.split(pd.concat([LOG, LOG[::2]]), rule)
    assert set(rows(test)) == set(rows(recsys_core.split(LOG, rule)[1]))
    assert set(rows(train)) == set(as_rows(LOG)) - set(rows(test))


@pytest.mark.parametrize("table", [LOG, PAIRS], ids=["dated", "undated"])
def test_a_random_split_numbers_the_events_in_file_order(table):
    np.random.RandomState(0).shuffle(order := np.arange(COUNT))
    assert rows(recsys_core.split(table, "random:0.1")[1]) == as_rows(
        table.iloc[sorted(order[:40])]
    )


def test_unknown_ids_may_go_back_into_training_and_messages_speak_of_events():
    train, test = recsys_core.split(DATED, holdout=pd.concat([LOG[:9], STRANGER]), keep_known=True)
    assert (len(train), len(test), set(train.rating)) == (COUNT - 8, 9, {1})
    with pytest.raises(RecsysError, match="no event is left"):
        recsys_core.load(LOG, min_item_ratings=COUNT)


def test_an_experiment_takes_its_held_out_events_to_another_machine():
    experiment = plan(Options(LOG, holdout=saved(LOG[:40]), cache=False))
    assert rows(pickle.loads(pickle.dumps(experiment)).split().test) == as_rows(LOG[:40])
