"""Lists that make sense to a person, and the options of recommend."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import recsys_core
from recsys_core import RecsysError
from recsys_core.testing import generated_log


@pytest.fixture(scope="module")
def sagas():
    """People watch whole sagas of three films, and mostly like all of one or none of it."""
    random, rows = np.random.RandomState(0), []
    for user in range(500):
        for saga in random.choice(15, 3, replace=False):
            stars = random.choice([1, 4, 5], p=[0.2, 0.3, 0.5])
            rows += [
                (
                    f"u{user}",
                    f"s{saga}p{part}",
                    stars,
                    10**9 + 60 * len(rows) + part,
                    f"Saga{saga} {part}",
                )
                for part in (1, 2, 3)
                if random.random() < 0.9
            ]
    return pd.DataFrame(rows, columns=["user", "item", "rating", "time", "title"])


@pytest.mark.parametrize("spec", ["ease", "ials", "next", "content", "cascade", "als", "knn"])
def test_a_low_rating_never_pulls_in_the_sequels(sagas, spec):
    model = recsys_core.fit(sagas, spec)
    sequels = {"s3p2", "s3p3"}
    assert sequels & set(model.recommend(ratings={"s3p1": 5}, n=3).item)
    for ratings in {"s3p1": 1}, {"s3p1": 2}, {"s3p1": 1, "s7p1": 5}:
        assert not sequels & set(model.recommend(ratings=ratings, n=5).item)


@pytest.mark.parametrize("spec", ["ease", "ials", "next", "cascade", "effects"])
def test_a_list_is_filled_up_by_popularity_and_never_in_file_order(spec):
    rows = [("loner", "odd"), *((f"solo{n}", f"rare{n}") for n in range(20))]
    rows += [(f"fan{rank}-{n}", f"hit{rank}") for rank in range(3) for n in range(9 - rank)]
    table = pd.DataFrame(rows, columns=["user", "item"]).assign(rating=4, time=10**9)
    lists = [
        recsys_core.fit(own, spec).recommend(["loner", "nobody"], 8) for own in (table, table[::-1])
    ]
    assert (lists[0].score > 0).all()
    assert lists[0].item[8:11].tolist() == ["hit0", "hit1", "hit2"]
    assert lists[0].item[8:].tolist() == lists[1].item[8:].tolist()
    assert lists[0].item[:3].tolist() == ["hit0", "hit1", "hit2"]


@pytest.mark.parametrize("spec", ["als", "bayes:sweeps=20"])
def test_a_predictor_of_ratings_does_not_give_everyone_the_same_few_items(sagas, spec):
    train, test = recsys_core.split(sagas.assign(rating=4 + sagas.item.str.startswith("s1")))
    table = recsys_core.evaluate(
        train, [spec, "popular"], ["ndcg:relevant=4", "coverage"], holdout=test
    )
    assert table.coverage[0] > 0.9
    assert table["ndcg:relevant=4"][0] > 2 * table["ndcg:relevant=4"][1]


@pytest.mark.parametrize("spec", ["ease", "cascade", "als"])
def test_an_item_that_was_bought_but_not_rated_is_not_recommended_back(frame, spec):
    frame.loc[frame.index[::3], "rating"] = np.nan
    model = recsys_core.fit(frame, spec)
    assert model.recommend(n=40).merge(frame, on=["user", "item"]).empty
    assert not set(model.recommend("u1", 40, history=[]).item) & set(frame.item[frame.user == "u1"])


@pytest.fixture(scope="module")
def library():
    """Readers keep to two authors. Each author's last book is new: only the items table has it."""
    random = np.random.RandomState(0)
    books = pd.DataFrame(
        {
            "item": [f"b{n}" for n in range(600)],
            "author": [
                f"Writer {chr(65 + n % 60 // 26)}{chr(97 + n % 60 % 26)}" for n in range(600)
            ],
        }
    )
    rows = [
        (f"u{user}", f"b{author + 60 * book}")
        for user in range(900)
        for author in random.choice(60, 2, replace=False)
        for book in random.choice(9, 6, replace=False)
    ]
    return recsys_core.load(pd.DataFrame(rows, columns=["user", "item"]), items=books)


@pytest.mark.parametrize("spec", ["content", "cascade"])
def test_a_new_item_is_placed_by_its_features(library, spec):
    model = recsys_core.fit(library, spec)
    assert "b540" in set(model.recommend(history=["b0", "b60", "b120"]).item)
    assert "b0" in set(model.recommend(history=["b540"]).item)


@pytest.mark.parametrize("spec", ["popular", "ials", "content"])
def test_similar_finds_a_new_items_neighbours(library, spec):
    found = recsys_core.fit(library, spec).similar("b540", 9)
    assert set(found.item) == {f"b{60 * book}" for book in range(9)}


def test_other_rankers_list_no_item_that_nobody_has_met(library):
    listed = recsys_core.fit(library, "ease").recommend("u1", 1000)
    assert listed.item.str[1:].astype(int).max() < 540


@pytest.mark.parametrize("spec", ["ease", "ials", "content", "next"])
def test_explain_gives_the_titles_that_make_up_a_rankers_score(cli, write, sagas, spec):
    data = "-d", write("r.csv", sagas.to_csv(index=False)), "-p", spec
    top = cli("recommend", *data, "--user", "u1", "-n", 1, "--reasons", "--json").rows[0]
    rows = cli("explain", "u1", top["item"], *data, "--json").rows
    assert rows[-1]["total"] == pytest.approx(top["score"], abs=1e-5)
    assert rows[0]["part"] in set(sagas.title[sagas.user == "u1"])
    assert top["because"][0] in [row["part"] for row in rows]
    assert "scores" in cli("explain", "u1", top["item"], *data).out


@pytest.fixture
def plays(write):
    return write("plays.csv", generated_log().to_csv(index=False))


def test_seen_items_make_a_new_person_or_add_to_a_user(cli, plays):
    def items(*arguments):
        return [row["item"] for row in cli("recommend", "-d", plays, *arguments, "--json").rows]

    jazz = items("--seen", "song 1", "--seen", "i5")
    assert all(int(item[1:]) % 4 == 1 for item in jazz[:5])
    assert jazz == items("--seen", "i1", "i5")
    assert jazz == recsys_core.fit(plays, "ease").recommend(history=["i1", "i5"]).item.tolist()
    before = items("--user", "u1")
    after = items("--user", "u1", "--seen", before[0])
    assert before[0] not in after
    assert not set(after) & set(generated_log().query("user == 'u1'").item)


def test_a_users_own_log_as_an_export_gives_their_list():
    model = recsys_core.fit(events := generated_log(), "ease")
    listed = model.recommend(rated=recsys_core.load(events[events.user == "u1"]))
    pd.testing.assert_frame_equal(listed.assign(user="u1"), model.recommend("u1"))


@pytest.mark.parametrize("kind", ["ratings", "weights", "events"])
@pytest.mark.parametrize("unit", [1, 60_000, None], ids=["plays", "milliseconds", "repeats"])
def test_what_an_export_has_most_of_leads_its_list(sagas, kind, unit):
    data = sagas.rename(columns={"rating": "plays"} if kind == "weights" else {})
    model = recsys_core.fit(data.drop(columns="rating") if kind == "events" else data, "ease")
    for most, least in ("s3", "s7"), ("s7", "s3"):
        export = pd.DataFrame({"user": "me", "item": [f"{most}p1", f"{least}p1"]})
        export = export.assign(plays=[40 * unit, unit]) if unit else export.loc[[0] * 40 + [1]]
        listed = model.recommend(rated=recsys_core.load(export), n=4).item
        assert listed.str[:2].tolist() == [most, most, least, least]


def test_an_empty_addition_changes_no_list():
    model = recsys_core.fit(generated_log(), "next")
    pd.testing.assert_frame_equal(model.recommend("u1", history=[]), model.recommend("u1"))


@pytest.mark.parametrize(
    "text",
    [
        "i1\ni2\ni3\n",
        '\ufeffitem_id\r\n i1 \r\n\r\n"i2"\r\ni3',
        "i1, i2, i3",
        "price;sku\n3;i1\n4;i2\n5;i3\n",
        "i1,Song 1\ni2,Song 2\ni3,Song 3\n",
        "i1\ni2\nsold out\ni3\n",
    ],
)
def test_lists_of_ids_are_read_as_people_save_them(cli, plays, write, text):
    common = "recommend", "-d", plays, "--user", "nobody", "-n", 99, "--json"
    only = {row["item"] for row in cli(*common, "--only", write("ids.txt", text)).rows}
    rest = {row["item"] for row in cli(*common, "--exclude", "ids.txt").rows}
    assert only == {"i1", "i2", "i3"}
    assert rest == set(generated_log().item) - only


def test_empty_lists_of_ids_allow_nothing_or_exclude_nothing(cli, plays, write):
    common = "recommend", "-d", plays, "--user", "u1", "--json"
    assert cli(*common, "--only", write("none.txt", "")).rows == []
    assert cli(*common, "--exclude", "none.txt").rows == cli(*common).rows


def test_diversity_trades_score_for_variety():
    model = recsys_core.fit(generated_log(), "ease")
    lists = [model.recommend(n=4, diversity=weight) for weight in (0, 0.5, 1)]
    genres = [
        (own.item.str[1:].astype(int) % 4).groupby(own.user).nunique().mean() for own in lists
    ]
    assert genres[0] < genres[1] < genres[2]
    assert lists[0].score.mean() > lists[1].score.mean() > lists[2].score.mean()
    assert lists[2].item[::4].tolist() == lists[0].item[::4].tolist()


@pytest.mark.parametrize("name", ["l.csv", "l.jsonl", "l.parquet"])
def test_lists_go_to_a_file_with_their_reasons(cli, plays, name):
    arguments = "recommend", "-d", plays, "--all", "-n", 2, "--reasons"
    assert cli(*arguments, "--output", name).out == ""
    read = {"l.csv": pd.read_csv, "l.parquet": pd.read_parquet}
    table, rows = (
        read.get(name, lambda path: pd.read_json(path, lines=True))(name),
        cli(*arguments, "--json").rows,
    )
    assert table.item.tolist() == [row["item"] for row in rows]
    assert rows[0]["because"][0] in table.because[0]
    written = Path(name).read_bytes()
    Path(name).unlink()
    recsys_core.fit(plays, "ease").recommend(n=2, reasons=True, output=name)
    assert Path(name).read_bytes() == written
    assert len(pd.read_csv(io.StringIO(cli(*arguments).out))) == len(table)


def test_bad_requests_are_refused(cli, plays, write):
    def recommend(*arguments):
        return cli("recommend", "-d", plays, *arguments)

    assert recommend("--rate", "i1=5").refused("log", "--seen")
    assert recommend("--all", "--seen", "i1").refused("for whom")
    assert recommend("--user", "u1", "--user", "u2", "--seen", "i1").refused("one person's")
    assert recommend("--user", "u1", "u2").refused("'u2' belongs to no option")
    assert recommend("--seen", "qwxzzy").refused("no title or id")
    assert recommend("--all", "--diversity", 2).refused("0 to 1")
    assert recommend("--all", "--only", write("x.txt", "a\nb\n")).refused("no id is an item's")
    assert recommend("--all", "--exclude", "absent.txt").refused("absent.txt")
    assert recommend("--all", "--output", plays, "--force").refused("also an input")
    with pytest.raises(RecsysError, match="0 to 1"):
        recsys_core.fit(plays, "popular").recommend(diversity=float("nan"))


def test_numeric_ids_are_never_taken_from_the_wrong_column(cli, write):
    events = generated_log().assign(item=lambda table: table.item.str[1:])
    common = "recommend", "-d", write("n.csv", events.to_csv(index=False)), "--user", "x", "--json"
    for text in (
        '"","x"\n"1",21\n"2",10\n',
        "qty,item\n1,21\n2,10\n",
        "[21, 10]",
        '[\n "21",\n "10"\n]',
    ):
        listed = cli(*common, "--only", write("ids.csv", text)).rows
        assert {row["item"] for row in listed} == {"10", "21"}
    for text in "code,qty\n30,5\n31,7\n99999,3\n", "21,10\n20,22\n":
        assert cli(*common, "--exclude", write("ids.csv", text)).refused("several columns")


def test_tables_and_mappings_are_not_taken_for_lists_of_items():
    model, table = (
        recsys_core.fit(generated_log(), "popular"),
        pd.DataFrame({"item": ["i1"], "stock": [2]}),
    )
    for given in {"only": table}, {"history": {"i1": 1}}, {"exclude": "ids.txt"}, {"n": 2.0}:
        with pytest.raises(RecsysError, match=next(iter(given))):
            model.recommend("u1", **given)
    assert model.recommend("nobody", only=table[["item"]]).item.tolist() == ["i1"]


@pytest.mark.parametrize("spec", ["ease", "ials", "cascade"])
def test_with_repeats_staples_come_first_and_dislikes_last(sagas, spec):
    model = recsys_core.fit(sagas, spec)
    liked = {f"s3p{part}": 5 for part in (1, 2, 3)}
    listed = model.recommend(ratings=liked | {"s7p1": 1}, n=99, include_seen=True).item.tolist()
    assert (set(listed[:3]), listed[-1]) == (set(liked), "s7p1")


def test_a_dislike_lowers_a_sequel_that_a_like_proposes(sagas):
    model = recsys_core.fit(sagas, "cascade")
    before, after = (
        model.recommend(ratings={"s1p1": 5} | more, n=99).set_index("item").score
        for more in ({}, {"s3p1": 1})
    )
    assert after["s3p2"] < before["s3p2"]


def test_a_code_in_a_sparse_matrix_is_an_item_that_was_seen():
    matrix = sparse.csr_array([[5, -1, 0], [4, 3, 2]])
    model = recsys_core.fit(recsys_core.load(matrix, missing=-1), "ease")
    assert model.recommend(0).item.tolist() == ["2"]
