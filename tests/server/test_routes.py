"""The server, the commands and the API give the same rows."""

import pandas as pd
import pytest
from prometheus_client.parser import text_string_to_metric_families

import recsys_core
from recsys_core import Registry

QUICKER = {"bayes": "bayes:sweeps=6", "blend": "blend:members=effects+knn", "ials": "ials:rank=8"}


def test_every_predictor_gives_the_rows_of_the_commands(serve, cli, frame, write, root):
    plugin = "--plugin", root / "examples" / "together_ranker.py"
    recsys_core.fit(frame, "mean").save("m.npz")
    server = serve("--model", "m.npz", "--events", "events.sqlite", *plugin)
    pairs = [
        {"user": "u1", "item": "i2", "time": "2003-01-01"},
        {"user": "x", "item": "i3", "time": ""},
    ]
    write("pairs.csv", pd.DataFrame(pairs).to_csv(index=False))
    pairs[1]["time"] = None

    def command(*arguments):
        return cli(*arguments, "--model", "m.npz", "--json", *plugin).rows

    for number, name in enumerate([*Registry().predictors, "together"]):
        model = recsys_core.fit(frame, QUICKER.get(name, name), plugins=plugin[1:])
        server.take_up(model)
        user = f"u{number}"
        listed = server.get("/recommend", user=user, n=4).json()
        assert listed == command("recommend", "--user", user, "-n", 4), name
        assert listed == model.recommend(user, 4).to_dict("records"), name
        history = [{"item": "i1", "rating": 5}, {"item": "i2", "rating": 1}, "i3"]
        asked = "--rate", "i1=5", "--rate", "i2=1", "--seen", "i3", "--reasons"
        answer = server.post("/recommend", {"history": history, "reasons": True})
        assert answer.json() == command("recommend", *asked), name
        assert server.get("/similar", item="i1").json() == command("similar", "i1"), name
        if model.gives_ratings:
            rows = server.post("/predict", pairs).json(), command("predict", "pairs.csv")
            assert [row | {"time": row["time"] or ""} for row in rows[0]] == rows[1], name
        else:
            assert "only ranks" in server.post("/predict", pairs).json()["detail"][0]["msg"]

        for who in (user, f"new{number}"):
            first = server.items(who)[0]
            server.post("/events", [{"user": who, "item": first, "rating": 5}]).raise_for_status()
            assert first not in server.items(who, 40), name


def test_the_options_are_those_of_the_api(server, served_model):
    options = {"n": 5, "genre": "Drama", "exclude": ["i1", 7], "diversity": 0.5, "reasons": True}
    options |= {"only": [f"i{n}" for n in range(30)], "include_seen": True}
    for whom in ({"user": "u1"}, {"user": "u1", "history": ["film 3"]}, {"history": []}):
        expected = served_model.recommend(**whom, **options).to_dict("records")
        assert server.post("/recommend", whom | options).json() == expected


def test_times_order_a_history(serve, frame):
    recsys_core.fit(frame, "next").save("m.npz")
    server = serve("--model", "m.npz")
    dated = [{"item": "i2", "time": "2020-02-01"}, {"item": "i1", "time": "2020-01-01"}]
    by_time, in_order, backwards = (
        [row["item"] for row in server.post("/recommend", {"history": history}).json()]
        for history in (dated, ["i1", "i2"], ["i2", "i1"])
    )
    assert by_time == in_order != backwards
    refused = server.post("/events", [{"user": "a", "item": "i1"}])
    assert (refused.status_code, "--events" in refused.text) == (409, True)

    server.take_up(recsys_core.fit(frame, "next").anonymous())
    assert len(server.post("/recommend", {"history": dated}).json()) == 10
    assert "anonymous" in server.get("/recommend", user="u1").json()["detail"][0]["msg"]


def test_predict_gives_other_fields_back(server, served_model):
    [row] = server.post("/predict", [{"user": 1.0, "item": "i1", "note": "é", "n": 2}]).json()
    expected = round(served_model.predict("1", "i1"), 6)
    assert row == {"user": "1", "item": "i1", "note": "é", "n": 2, "prediction": expected}
    assert server.post("/predict", []).json() == []


@pytest.mark.parametrize(
    ("typed", "first"),
    [
        ("film 12", "i12"),
        ("FILM 3", "i3"),
        ("i5", "i5"),
        ("tra", "i7"),
        ("1972", "i12"),
        ("flim 12", "i12"),
    ],
)
def test_search_finds_a_title_as_it_is_typed(server, typed, first):
    assert server.get("/search", q=typed).json()[0]["item"] == first


def test_search_puts_the_best_known_first_and_may_find_nothing(server, served_model):
    found = [row["item"] for row in server.get("/search", q="fil", n=20).json()]
    counts = served_model.item_counts[served_model.catalog.items.index(found)].tolist()
    assert (len(found), counts) == (20, sorted(counts, reverse=True))
    assert [server.get("/search", q=q).json() for q in ("", " ", "zzz", "%_[")] == [[]] * 4


def test_health_metrics_and_the_log_tell_of_no_user(server, served_model):
    assert server.get("/health").json().items() >= served_model.summary().items()
    server.items("a-secret-user")
    server.get("/a-secret-path")
    text = server.get("/metrics").text
    samples = [
        sample for family in text_string_to_metric_families(text) for sample in family.samples
    ]
    counted = [own.labels for own in samples if own.name == "recsys_request_seconds_count"]
    assert {"route": "/recommend", "status": "200"} in counted
    assert {"route": "other", "status": "404"} in counted
    assert "secret" not in text + server.log
