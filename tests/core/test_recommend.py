import io

import numpy as np
import pandas as pd
import pytest

import recsys_core
from recsys_core import RecsysError


@pytest.fixture
def camps():
    """Even users like even items and rate more of them; odd users mirror that."""
    random = np.random.RandomState(0)
    rows = [
        (
            f"u{user}",
            f"i{item}",
            5 if (user + item) % 2 == 0 else 1,
            f"Film {item}",
            ["Even", "Odd"][item % 2],
        )
        for user in range(80)
        for item in range(20)
        if random.random() < (0.7 if (user + item) % 2 == 0 else 0.3)
    ]
    return pd.DataFrame(rows, columns=["user", "item", "rating", "title", "genres"])


def test_all_lists_unseen_items_best_first_from_a_model_file(cli, ratings, frame):
    cli("build", "-d", ratings, "-p", "ease", "-o", "m.npz")
    ratings.unlink()
    table = pd.read_csv(io.StringIO(cli("recommend", "--model", "m.npz", "--all", "-n", 4).out))
    assert (table.groupby("user").size() == 4).all()
    assert table.user.nunique() == frame.user.nunique()
    assert table.merge(frame, on=["user", "item"]).empty
    assert (table.groupby("user").score.diff().dropna() <= 0).all()
    one = cli("recommend", "--model", "m.npz", "--user", "u3", "-n", 4, "--json").rows
    assert one == table[table.user == "u3"].to_dict("records")
    assert len(cli("recommend", "--model", "m.npz", "--all", "-n", 4, "--json").rows) == len(table)


@pytest.mark.parametrize(
    "spec",
    ["ease", "knn", "knn:by=user", "effects:terms=item+user+user-genres", "als", "bayes:sweeps=60"],
)
@pytest.mark.parametrize("camp", [0, 1])
def test_a_new_person_gets_the_items_of_their_camp(camps, spec, camp):
    ratings = {f"film {item}": 5 if item % 2 == camp else 1 for item in range(6)}
    items = recsys_core.fit(camps, spec).recommend(ratings=ratings, n=5).item.str[1:].astype(int)
    assert (items % 2 == camp).all()
    assert (items >= 6).all()


def test_a_predictor_without_fold_in_gives_a_new_person_a_list_and_says_how(cli, camps, write):
    data = write("camps.csv", camps.to_csv(index=False))
    for camp in (0, 1):
        asked = "--rate", f"Film {camp}=5", "-n", 5, "--json"
        result = cli("recommend", "-d", data, "-p", "offsets", *asked)
        items = [int(row["item"][1:]) for row in result.rows]
        assert [item % 2 for item in items] == [camp] * 5
        assert camp not in items
        assert "offsets takes a new person for anyone" in result.err


def test_bad_requests_are_refused(cli, ratings):
    def recommend(*arguments):
        return cli("recommend", "-d", ratings, *arguments)

    assert recommend().refused("--user", "--all")
    assert recommend("--rate", "Film 1").refused("Toy Story=5")
    assert recommend("--rate", "Film 1=9").refused("1 to 5")
    assert recommend("--user", "u1", "--genre", "Dramma").refused("Did you mean 'Drama'")


def test_a_genre_filters_and_a_list_may_be_short(camps):
    listed = recsys_core.fit(camps, "ease").recommend("u0", 99, genre="odd")
    unseen = set(camps.item[camps.genres == "Odd"]) - set(camps.item[camps.user == "u0"])
    assert set(listed.item) == unseen


@pytest.mark.parametrize("spec", ["offsets", "effects:shrink=0", "knn", "ease"])
def test_two_perfect_ratings_top_nobodys_list(frame, spec):
    rare = pd.DataFrame({"user": ["u1", "u2"], "item": "rare", "rating": 5})
    model = recsys_core.fit(pd.concat([frame, rare]), spec)
    assert "rare" not in set(model.recommend(n=1).item) | set(model.recommend("nobody", 3).item)


def test_an_unknown_user_gets_popular_items_and_is_told(cli, ratings, frame):
    result = cli("recommend", "-d", ratings, "--user", "nobody", "-n", 3, "--json")
    assert "popular" in result.err
    assert (
        frame[frame.item.isin(row["item"] for row in result.rows)].rating.mean()
        > frame.rating.mean()
    )


def test_similar_is_the_cosine_of_whole_columns(frame):
    columns = frame.pivot(index="user", columns="item", values="rating").fillna(0)
    columns /= np.linalg.norm(columns, axis=0)
    wanted = (columns.T @ columns["i1"]).drop("i1").nlargest(5)
    found = recsys_core.fit(frame[["user", "item", "rating"]], "mean").similar("I1", 5)
    assert found.item.tolist() == wanted.index.tolist()
    np.testing.assert_allclose(found.score, wanted, atol=1e-6)


@pytest.mark.parametrize("spec", ["als", "bayes:sweeps=60"])
def test_similar_by_factors_stays_in_the_camp(camps, spec):
    assert (recsys_core.fit(camps, spec).similar("i0", 9).item.str[1:].astype(int) % 2 == 0).all()


TITLES = [
    "Lantern, The (1999)", "Lantern Reloaded, The (2003)", "Élodie (Fabuleux jardin, Le) (2001)",
    "Harbour (1954)", "Harbour (1995)", "Tin Story (1995)", "Tin Story 2 (1999)", "2084 (1984)",
    "Comet Wars: Episode IV - Dawn (1977)", "Comet Wars: Episode V - Dusk (1980)",
    "Salt & Smoke (1990)",
]  # fmt: skip


@pytest.fixture
def titles():
    frame = pd.DataFrame({"user": 1, "item": range(len(TITLES)), "rating": 3, "title": TITLES})
    return recsys_core.fit(frame, "mean").titles


@pytest.mark.parametrize(
    ("typed", "item"),
    [
        ("the lantern", 0), ("LANTERN", 0), ("teh lantern", 0), ("Lantern, The (1999)", 0),
        ("lantren reloaded", 1), ("elodie", 2), ("le fabuleux jardin", 2), ("harbour 1995", 4),
        ("Harbor (1954)", 3), ("tin story", 5), ("tin stroy", 5), ("tin story II", 6), ("2084", 7),
        ("comet wars episode 5", 9), ("comet wars 1977", 8),
        ("salt and smoke", 10), ("tinstory", 5),
        ("3", 3), (3, 3),
    ],
)  # fmt: skip
def test_titles_are_found_as_people_type_them(titles, typed, item):
    assert titles.find(typed) == item


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("harbour", r"could be Harbour \(1954\).*Harbour \(1995\)"),
        ("comet wars", "could be"),
        ("tin story 3", r"no title.*The nearest: Tin Story"),
        ("Tin Story (2010)", "no title"),
        ("tin store house", "no title"),
        ("qwxzzy plugh", "no title"),
        ("the", "no title"),
        ("", "no title"),
    ],
)
def test_a_doubtful_title_is_never_guessed(titles, typed, cause):
    with pytest.raises(RecsysError, match=cause):
        titles.find(typed)


def test_explain_names_neighbours_and_adds_up(cli, ratings, frame):
    result = cli("explain", "u1", "film 7", "-d", ratings, "--json")
    assert "to mean Film 7 (1967)" in result.err
    assert any(row["part"].startswith("Film") and row["weight"] > 0 for row in result.rows)
    prediction = recsys_core.fit(frame, "knn").predict("u1", "i7")
    assert sum(row["value"] for row in result.rows) == pytest.approx(prediction)


def test_explain_gives_the_chance_of_each_star(frame):
    model = recsys_core.fit(frame, "bayes", sweeps=30)
    chances = model.explain("u1", "i7").probability.dropna()
    assert chances @ np.arange(1, 6) == pytest.approx(model.predict("u1", "i7"))


def test_titles_stay_text_in_a_terminal_and_a_spreadsheet(cli, frame):
    frame.assign(title="=HYPERLINK(1) [red]\x1b[2J", user="@" + frame.user).to_csv("r.csv")
    table = cli("recommend", "-d", "r.csv", "--user", "@u1").out
    assert "[red]\\x1b[2J" in table
    line = cli("recommend", "-d", "r.csv", "--all").out.splitlines()[1]
    assert line.startswith("'@u")
    assert ",'=HYPERLINK(1) [red]\\x1b[2J," in line


def test_a_table_in_a_pipe_keeps_each_row_whole_on_one_line(cli, frame):
    frame.assign(title=(title := "A [bold]long[/bold] :smile: title " * 20).strip()).to_csv("r.csv")
    _, *rows = cli("recommend", "-d", "r.csv", "--user", "u1", "-n", 3).out.splitlines()
    assert [title in row for row in rows] == [True] * 3


@pytest.mark.parametrize("user", [None, np.nan, np.float32("nan"), pd.NA, ["u1", None]])
def test_a_missing_user_is_refused_and_never_means_everyone(frame, user):
    with pytest.raises(RecsysError, match="a user is missing"):
        recsys_core.fit(frame, "mean").recommend(user)
