import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import recsys_core
from recsys_core import EventStore, Predictor, RecsysError
from recsys_core.data import event_store
from recsys_core.data.event_store import Event
from recsys_core.models import updating
from recsys_core.testing import generated_log

TESTS = Path(__file__).parents[1]


def rows(model):
    data = model.training_data().to_frame()
    return data.sort_values(["user", "item"], ignore_index=True)


def same_rows(model, frame):
    pd.testing.assert_frame_equal(rows(model), rows(recsys_core.fit(frame, "popular")))


def update(cli, *arguments):
    return cli("update", "--model", "m.npz", "--output", "m.npz", *arguments)


@pytest.fixture
def model(frame):
    (fitted := recsys_core.fit(frame, "effects")).save("m.npz")
    return fitted


@pytest.fixture
def store():
    return EventStore(Path("events.sqlite"), create=True)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("value", ["rating", "plays"])
def test_any_overlapping_parts_in_any_order_add_up_to_the_whole(seed, value):
    random = np.random.default_rng(seed)
    whole = pd.DataFrame({name: random.integers(1, 15, 300) for name in ("user", "item")})
    whole[value], whole["time"] = random.integers(1, 6, 300), 10**9 + random.permutation(300)
    parts = [whole[start : start + 120] for start in random.permutation([0, 90, 180])]
    model = recsys_core.fit(parts[0], "popular")
    for part in parts[1:]:
        model.save("m.npz")
        model = recsys_core.load_model("m.npz").update(part)
    same_rows(model, whole)
    assert model.update(whole).state is model.state


def test_an_update_equals_a_fit_and_leaves_the_old_model_alone(frame):
    new = (frame.user == "u1") | (frame["item"] == "i1")
    old, whole = (
        recsys_core.fit(data, "effects:terms=item+user+genres") for data in (frame[~new], frame)
    )
    before, model = old.predict(frame), old.update(frame[new])
    np.testing.assert_allclose(model.predict(frame).prediction, whole.predict(frame).prediction)
    assert model.summary() == pytest.approx(whole.summary())
    assert model.similar("Film 1 (1961)").title.equals(whole.similar("i1").title)
    assert old.predict(frame).equals(before)


def test_next_learns_the_same_steps_from_an_update():
    log = generated_log()
    model, whole = (
        recsys_core.fit(log[:2400], "next").update(log[2400:]),
        recsys_core.fit(log, "next"),
    )
    np.testing.assert_allclose(model.recommend().score, whole.recommend().score, atol=1e-5)


def test_the_command_writes_over_its_input_and_tells_what_is_new(cli, model, write):
    result = update(cli, "-d", write("new.csv", "Item;User;Rating\nfresh;newcomer;4\n"), "--json")
    assert result.rows[0]["users"] == model.summary()["users"] + 1
    assert "adding 1 rating, 1 new user, 1 new item" in result.err
    assert "nothing is new" in update(cli, "-d", "new.csv").err
    assert "nothing is new" in update(cli, "-d", write("quiet.csv", "user,item,rating\n")).err


def test_a_rating_replaces_an_earlier_one_and_not_a_later_one(model, frame):
    row = frame[frame.rating == 3][:1]

    def after(**changes):
        data = rows(model.update(row.assign(rating=5, **changes)))
        return data.merge(row[["user", "item"]]).rating.item()

    assert [after(time=row.time + step) for step in (-1, 0, 1)] == [3, 5, 5]
    assert after(time=None) == 5


@pytest.mark.parametrize("time", [None, 1_600_000_000])
def test_the_store_does_not_undo_a_correction(model, store, time):
    store.add([Event("0", "i1", 5, time=1_600_000_000)])
    correction = pd.DataFrame({"user": ["0"], "item": "i1", "rating": 1, "time": time})
    assert rows(model.update(store.path).update(correction).update(store.path)).rating[0] == 1


def test_a_log_without_times_adds_up_and_says_so(cli, write):
    recsys_core.fit(write("log.csv", "user,item\na,x\na,y\nb,x\n")).save("m.npz")
    assert "always adds up" in update(cli, "-d", "log.csv").err
    assert rows(recsys_core.load_model("m.npz")).weight.tolist() == [2, 2, 2]


def test_new_rows_take_the_models_codes_and_are_not_judged_on_their_own(frame):
    coded = pd.concat([frame, frame[:3].assign(user="shy", rating=99)])
    model = recsys_core.fit(coded, "ease")
    first = model.recommend("u1", 1).item.item()
    new = pd.DataFrame({"user": ["u1"], "item": [first], "rating": [99]})
    for data in (new, recsys_core.load(new)):
        after = model.update(data)
        assert (after.scale, after.summary()) == (model.scale, model.summary())
        assert first not in after.recommend("u1", 40).item.tolist()

    from_zero = recsys_core.fit(frame.assign(rating=frame.rating - 1), "mean")
    zeros = pd.DataFrame({"user": range(60), "item": "i1", "rating": [0] * 56 + [1, 2, 3, 4]})
    assert from_zero.update(zeros).summary()["ratings"] == len(frame) + 60


def test_new_rows_are_read_as_the_training_data_was(cli, write):
    write("old.dat", "x\ta\t5\t13/01/2020\ny\ta\t1\t14/01/2020\nx\tb\t3\t15/01/2020\n")
    options = "--columns", "item,user,rating,time", "--dates", "dmy"
    assert cli("build", "-d", "old.dat", *options, "-p", "mean", "-o", "m.npz").code == 0
    assert update(cli, "-d", write("new.dat", "y\tb\t2\t01/02/2020\n")).code == 0
    last = rows(recsys_core.load_model("m.npz")).iloc[-1]
    assert last.tolist() == ["b", "y", 2, pd.Timestamp("2020-02-01")]


def test_descriptions_are_added_and_replaced_and_never_lost(model):
    new = pd.DataFrame({"user": ["u1"], "item": ["fresh"], "rating": [4]})
    items = pd.DataFrame({"item": ["fresh", "i2"], "title": ["Fresh (2020)", "Renamed"]})
    catalog = model.update(new, items=items).catalog
    at = catalog.items.index(["fresh", "i2", "i3"])
    assert list(map(catalog.title, at)) == ["Fresh (2020)", "Renamed (1962)", "Film 3 (1963)"]
    assert catalog.genres.of_row(at[1]) == ["Comedy", "Drama"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((), ["--data", "--forget"]),
        (("-d", "high.csv"), ["line 3", "9", "--scale 1:9"]),
        (("-d", "log.csv"), ["rating"]),
        (("-d", "absent.csv"), ["absent.csv"]),
        (("--forget", "typo"), ["'typo' is not known"]),
        (("--forget", "u1", "--events", "absent.sqlite"), ["absent.sqlite"]),
        (("--forget", "u1", "--events", "log.csv"), ["not a store"]),
        (("--forget", "u1", "--items", "log.csv"), ["--items", "--data"]),
        (("--events", "events.sqlite"), ["--data events.sqlite"]),
    ],
)
def test_a_refused_update_changes_nothing(cli, model, write, arguments, words):
    write("high.csv", "user,item,rating\na,i1,4\nb,i1,9\n")
    write("log.csv", "user,item\na,i1\n")
    before = Path("m.npz").read_bytes()
    assert update(cli, *arguments).refused(*words)
    assert Path("m.npz").read_bytes() == before


def test_a_few_odd_ratings_leave_the_scale_as_it_is(model, continuous):
    new = pd.DataFrame({"user": range(200), "item": "i1", "rating": 4.5})
    assert model.update(new[:3].assign(rating=[4.3, 4.5, 1.01])).scale == model.scale
    assert len(model.update(new).scale.levels) == 9
    smooth = recsys_core.fit(continuous, "mean")
    assert smooth.update(new.assign(rating=108)).scale == smooth.scale


def test_a_scale_widens_only_when_asked(model):
    new = pd.DataFrame({"user": ["a"], "item": ["i1"], "rating": [9]})
    with pytest.raises(RecsysError, match='scale="1:9"'):
        model.update(recsys_core.load(new))
    wider = model.update(new, scale="1:10")
    assert wider.scale.high == 10
    assert wider.update(new, scale="1:10").state is wider.state


@pytest.mark.parametrize("path", sorted(TESTS.glob("models/*-1.npz")), ids=lambda path: path.stem)
def test_a_file_of_version_1_is_updated_and_the_cost_is_told(cli, write, path):
    new = write("new.csv", "user,item,rating,time\nnew,i1,4,2005-01-01\nnew,i2,2,2005-01-02\n")
    result = cli("update", "--model", path, "-d", new, "-o", "m.npz", "--json")
    assert result.rows[0]["ratings"] == recsys_core.load_model(path).summary()["ratings"] + 2
    assert "kept no times" in result.err
    assert len(recsys_core.load_model("m.npz").recommend("new", 3)) == 3


def test_a_few_dated_events_do_not_overturn_an_undated_model():
    log = generated_log()
    model = recsys_core.fit(log.drop(columns="time"), "popular")
    rare = model.recommend("nobody", 80).item.iloc[-1]
    new = pd.DataFrame({"user": list("abc"), "item": rare, "time": 10**9 + np.arange(3)})
    assert model.update(new).recommend("nobody").item.equals(model.recommend("nobody").item)


def test_one_much_later_event_leaves_popularity_as_recent_as_it_was():
    model = recsys_core.fit(log := generated_log(), "popular")
    late = model.update(log[-1:].assign(user="late", time=4 * 10**9))
    np.testing.assert_allclose(late.state.popularity, model.state.popularity, atol=0.1)


class Counting(Predictor):
    name = "counting"

    def fit(self, train) -> list[str]:
        return ["fit"]

    def resume(self, before, train):
        return [*before.state, "resume"]

    def predict(self, state, pairs):
        return np.full(len(pairs), 3.0)


class Refitting(Counting):
    def fit(self, train) -> list[str]:
        return ["another fit"]


def test_a_predictor_resumes_only_where_its_old_state_is_a_sound_start(frame):
    model = recsys_core.fit(frame[:500], Counting)
    assert model.update(frame[500:550]).state == ["fit", "resume"]
    assert model.update(frame[500:]).state == ["fit"]
    assert model.update(frame[500:700]).update(frame[700:800]).state == ["fit"]
    assert model.update(frame[500:550], forget="u1").state == ["fit"]
    assert recsys_core.fit(frame[:900], Refitting).update(frame[900:]).state == ["another fit"]


def test_forgetting_leaves_no_trace_in_the_model_or_the_store(cli, frame, store):
    secret = frame[:9].assign(user="secret-person")
    private = pd.DataFrame({"user": "secret-person", "item": ["secret-item"], "rating": 5})
    private["title"] = "My secret list"
    users = pd.DataFrame({"user": ["secret-person", "u1"], "occupation": ["secret-job", "cook"]})
    data = recsys_core.load(pd.concat([frame, secret, private]), users=users)
    recsys_core.fit(data, "pairs").save("m.npz")
    serving = EventStore(store.path, lasting=True)
    serving.add(
        [Event(user, f"i{n % 40}", 4) for n in range(900) for user in ("secret-person", "u2")]
    )

    result = update(cli, "--forget", "secret-person", "--events", store.path)
    assert "deleted 900 events" in result.err
    assert (len(serving.of_user("u2")), serving.has("secret-person")) == (900, False)
    assert [path.name for path in Path().iterdir() if b"secret" in path.read_bytes()] == []
    serving.close()
    model, without = recsys_core.load_model("m.npz"), recsys_core.fit(frame, "pairs")
    np.testing.assert_allclose(
        *(own.predict(frame).prediction for own in (model, without)), atol=1e-4
    )


def test_forgetting_fails_aloud_while_a_reader_keeps_the_bytes(cli, model, store, monkeypatch):
    monkeypatch.setattr(event_store, "_PATIENCE_WITH_READERS", 0)
    store.add([Event("u1", "i1", 5)])
    with closing(sqlite3.connect(store.path, isolation_level=None)) as reader:
        reader.executescript("BEGIN; SELECT * FROM events")
        assert update(cli, "--forget", "u1", "--events", store.path).refused("a reader keeps")


def test_an_update_does_not_write_over_one_that_overtook_it(cli, model, ratings, monkeypatch):
    forgetful, fit = model.update(forget="u1"), updating.updated

    def overtaken(*arguments, **options):
        forgetful.save("m.npz")
        return fit(*arguments, **options)

    monkeypatch.setattr(updating, "updated", overtaken)
    assert update(cli, "-d", ratings).refused("replaced during")
    assert "u1" not in recsys_core.load_model("m.npz").catalog.users.labels


def test_someone_who_is_only_in_the_store_can_be_forgotten(cli, model, store):
    store.add([Event("visitor", "i1", 5)])
    assert "will come back" in update(cli, "-d", store.path, "--forget", "visitor").err
    assert "will come back" in update(cli, "--forget", "u1").err
    assert "deleted 1 event" in update(cli, "--forget", "visitor", "--events", store.path).err
    assert not store.has("visitor")


@pytest.mark.parametrize("dated", [True, False])
def test_a_store_is_read_with_its_write_ahead_log_and_merges_once(cli, store, dated):
    log = generated_log(30)
    recsys_core.fit(log if dated else log.drop(columns="time")).save("m.npz")
    assert "nothing is new" in update(cli, "-d", store.path).err
    serving = EventStore(store.path, lasting=True)
    serving.add([Event("007", "NA"), Event("007", "NA"), Event("007", "NA", 1, 5, time=2000)])
    assert Path("events.sqlite-wal").stat().st_size
    for _ in range(2):
        assert update(cli, "-d", store.path).code == 0
        assert rows(recsys_core.load_model("m.npz")).iloc[0].tolist()[:3] == ["007", "NA", 7]
    serving.close()


def test_a_store_without_ratings_marks_items_as_seen(frame, store):
    model = recsys_core.fit(frame, "ease")
    store.add([Event("u1", first := model.recommend("u1", 1).item.item())])
    after = model.update(store.path)
    assert first not in after.recommend("u1", 40).item.tolist()
    assert after.update(store.path).state is after.state


def test_a_few_rows_replace_no_title_and_use_no_column_that_the_data_left_out(frame):
    new = pd.DataFrame(
        {"user": "u1", "item": ["i2", "fresh"], "rating": 4, "title": ["Meh", "Fresh"]}
    )

    def titles(data):
        catalog = recsys_core.fit(data, "mean").update(new).catalog
        return list(map(catalog.title, catalog.items.index(new["item"])))

    assert titles(frame) == ["Film 2 (1962)", "Fresh"]
    assert titles(frame.assign(title=[f"Review {n}" for n in frame.index])) == ["", ""]


@pytest.mark.parametrize(
    ("old", "options", "new", "added"),
    [
        ("user,item,plays\na,x,3\na,y,4\n", {}, "b,x,500\n", ["b", "x", 500]),
        (
            "p,q,r\n1,1,3\n1,2,4\n",
            {"columns": "user=q,item=p,rating=r"},
            "R,Q,P\n4,7,1\n",
            ["7", "1", 4],
        ),
        ("item,user,rating\n1,1,3\n1,2,4\n", {}, "5,7,4\n", "item,user,rating.*user,item,rating"),
        (
            "item,user,rating\n1,1,3\n1,2,4\n",
            {},
            "5,7,4,2006-01-20\n",
            "item before the user.*4 columns",
        ),
        ("a,x,5\na,y,3\n", {"columns": "user,item,rating"}, "b,x,5,2006-01-20\n", "4 columns"),
        ("x,a,5\ny,a,3\n", {"columns": "item,user,rating"}, "x,b,5,\n", ["b", "x", 5]),
        ("user,item,rating\na,x,5\nb,y,3\n", {}, "x,b,4\ny,a,3\n", "are the model's items"),
        ("user,item,rating\na,x,5\nb,y,3\n", {}, "x,c,4\ny,d,3\n", "are the model's items"),
        ("user,item,rating\n1,1,5\n2,1,3\n", {}, "3,2,4\n", ["3", "2", 4]),
        ("user,item,rating\n1,2,5\n1,3,3\n", {}, "2,3,4\n", ["2", "3", 4]),
        ("user,item\na,x\na,y\n", {}, "b,x,500\n", "no header"),
        ("user,item,rating\n1,1,3\n1,2,4\n", {}, "who,what,howmuch\n1,2,4\n", "as a sheet"),
    ],
)
def test_new_rows_follow_the_old_layout_or_are_refused(write, old, options, new, added):
    model = recsys_core.fit(recsys_core.load(write("old.csv", old), **options), "popular")
    if isinstance(added, str):
        with pytest.raises(RecsysError, match=added):
            model.update(write("new.csv", new))
    else:
        assert rows(model.update(write("new.csv", new))).iloc[-1].tolist() == added


def test_a_log_for_a_model_of_ratings_is_refused_as_one(model, write):
    with pytest.raises(RecsysError, match="it is a log, and the model needs ratings"):
        model.update(write("new.csv", "user,item\nq,i1\n"), columns="rating=none")
