"""Roles follow from the words in a header and the values under it. All data here is generated."""

import numpy as np
import pandas as pd
import pytest

import recsys_core
from recsys_core import RecsysError
from recsys_core.testing import generated_ratings

CLEAN = generated_ratings(30, 20).iloc[:, :4]
CLEAN = CLEAN.assign(
    user=CLEAN.user.str[1:].astype(int) + 300, item=CLEAN["item"].str[1:].astype(int) + 7000
)
WHEN = pd.to_datetime(CLEAN.time, unit="s")
RANDOM = np.random.RandomState(0)
EXTRAS = {
    "order_no": np.arange(len(CLEAN)) + 90_000,
    "unit_price": CLEAN["item"] % 7 + 0.99,
    "qty": RANDOM.randint(1, 5, len(CLEAN)),
    "avg_rating": CLEAN.groupby("item").rating.transform("mean").round(2),
    "helpful_votes": RANDOM.poisson(1, len(CLEAN)),
    "delivery_rating": RANDOM.randint(1, 6, len(CLEAN)),
    "comment": [f"a few words on row {n}" for n in range(len(CLEAN))],
    "release_date": pd.to_datetime(CLEAN["item"] * 50_000, unit="s"),
    "maker_id": CLEAN["item"] % 4 + 1,
    "device": RANDOM.choice(["web", "phone", "tv"], len(CLEAN)),
    "mystery": RANDOM.randint(1, 6, len(CLEAN)),
}
NAMES = {
    "user": [
        "user",
        "USERID",
        "Customer No.",
        "reviewerID",
        "id_member",
        "site_profilename",
        "uid",
    ],
    "item": ["item", "movieId", "Product Code", "wine_wineid", "gadget_id", "ISBN-10", "album_id"],
    "rating": ["rating", "Stars", "review_overall", "My Score", "Book-Rating", "enjoyment", "vote"],
    "time": ["time", "ratedAt", "Date of review", "unixReviewTime", "posted_on", "moment"],
}


def loaded(frame, **options):
    frame.to_csv("t.csv", index=False, header=options.pop("header", True))
    return recsys_core.load("t.csv", **options).to_frame()


def assert_clean(found, columns=("user", "item", "rating", "time")):
    pd.testing.assert_frame_equal(found, recsys_core.load(CLEAN[list(columns)]).to_frame())


@pytest.mark.parametrize(("role", "name"), [(r, name) for r in NAMES for name in NAMES[r]])
def test_a_role_is_found_under_many_names(role, name):
    assert_clean(loaded(CLEAN.rename(columns={role: name}).iloc[:, ::-1]))


@pytest.mark.parametrize("name", EXTRAS)
def test_another_column_takes_no_role_from_a_named_one(name):
    assert_clean(loaded(CLEAN.assign(**{name: EXTRAS[name]}).iloc[:, ::-1]))


def test_shuffled_renamed_and_padded_columns_give_the_same_data_or_a_refusal():
    random, refused = np.random.RandomState(1), 0
    for _ in range(150):
        extras = random.choice(list(EXTRAS), random.randint(0, 5), replace=False)
        table = CLEAN.assign(**{name: EXTRAS[name] for name in extras})
        table = table.rename(columns={role: random.choice(own) for role, own in NAMES.items()})
        try:
            found = loaded(table[random.permutation(table.columns)])
        except RecsysError as error:
            assert "columns=" in str(error)
            refused += 1
        else:
            assert_clean(found)
    assert refused < 30


@pytest.mark.parametrize("own", ["my_score", "user_rating", "score_given"])
def test_an_average_under_the_plainer_name_is_not_the_rating(own):
    table = CLEAN.rename(columns={"rating": own}).assign(rating=EXTRAS["avg_rating"].round(0))
    assert_clean(loaded(table))


def test_a_line_number_called_item_id_is_not_the_item():
    table = CLEAN.rename(columns={"item": "product_id"}).assign(item_id=np.arange(len(CLEAN)))
    assert_clean(loaded(table))


@pytest.mark.parametrize(
    "parts",
    [
        {"Day": WHEN.dt.day, "Month": WHEN.dt.month, "Year": WHEN.dt.year}
        | {"Hour": WHEN.dt.hour, "Minute": WHEN.dt.minute, "Second": WHEN.dt.second},
        {"Time": WHEN.dt.strftime("%I:%M:%S %p"), "Date": WHEN.dt.strftime("%d.%m.%Y")},
        {"reviewTime": WHEN.dt.strftime("%m %d, %Y"), "unixReviewTime": CLEAN.time},
        {"updated_at": WHEN + pd.Timedelta(days=40), "created_at": WHEN, "cook_time": 25},
    ],
    ids=["in parts", "date and time of day", "twice", "beside others"],
)
def test_a_time_may_be_spread_over_columns_or_have_rivals(parts):
    assert_clean(loaded(CLEAN.drop(columns="time").assign(**parts)))


@pytest.mark.parametrize(
    ("name", "form"), [("key", "u{0}-i{1}"), ("Id", "c{1}_r{0}"), ("item_user", "{1}:{0}")]
)
def test_one_cell_may_hold_both_ids(name, form):
    pairs = [form.format(*pair) for pair in zip(CLEAN.user, CLEAN["item"], strict=True)]
    assert_clean(loaded(pd.DataFrame({name: pairs, "y": CLEAN.rating})), ["user", "item", "rating"])


@pytest.mark.parametrize(
    ("more", "header", "words"),
    [
        ({"overall": EXTRAS["mystery"]}, True, ["rating=stars", "rating=overall"]),
        (
            {"mystery": EXTRAS["mystery"]},
            False,
            ["user,item,rating,time", "user,item,-,time,rating"],
        ),
        ({"book_id": EXTRAS["qty"]}, True, ["item=movie_id", "item=book_id"]),
    ],
)
def test_two_readings_are_refused_with_the_option_for_each(cli, more, header, words):
    table = CLEAN.rename(columns={"rating": "stars", "item": "movie_id"}).assign(**more)
    table.to_csv("t.csv", index=False, header=header)
    assert cli("build", "-d", "t.csv").refused(*(f"--columns {word}" for word in words))
    assert_clean(recsys_core.load("t.csv", columns=words[0]).to_frame())


def test_without_a_header_the_one_scale_that_varies_is_the_rating():
    table = CLEAN.assign(genre=EXTRAS["maker_id"], row=EXTRAS["order_no"])
    assert_clean(loaded(table[["user", "item", "genre", "row", "rating", "time"]], header=False))


@pytest.mark.parametrize(("item", "user"), [("tt00{}", "{}"), ("{}", "p{}@example.org")])
def test_without_a_header_the_ids_may_show_that_the_item_is_first(item, user):
    table = CLEAN.assign(
        item=CLEAN["item"].map(f"{item}0".format), user=CLEAN.user.map(user.format)
    )
    found = loaded(table[["item", "user", "rating"]], header=False)
    assert found.user.tolist() == table.user.tolist()


PLAYS = np.ceil(RANDOM.lognormal(1, 1, len(CLEAN))).astype(int).clip(max=90)


@pytest.mark.parametrize(
    ("third", "header"),
    [
        ({"x7q": PLAYS}, True),
        ({"listens": PLAYS}, False),
        ({"cost": EXTRAS["unit_price"]}, False),
    ],
)
def test_a_third_column_that_is_no_scale_and_has_no_name_to_go_by_is_refused(third, header):
    with pytest.raises(RecsysError, match=r"no column is clearly the rating.*log"):
        loaded(CLEAN[["user", "item"]].assign(**third), header=header)


def test_a_quantity_that_looks_like_stars_is_a_rating_only_if_named():
    table = CLEAN[["user", "item"]].assign(quantity=np.append(EXTRAS["qty"][1:], 500))
    assert list(loaded(table)) == ["user", "item", "weight"]
    assert loaded(table, columns="rating=quantity").rating.tolist() == table.quantity.tolist()


@pytest.mark.parametrize("other", ["comment", "device", "order_no"])
def test_reviews_without_their_writers_are_refused(other):
    with pytest.raises(RecsysError, match="no column is clearly the user"):
        loaded(CLEAN[["item", "rating"]].assign(**{other: EXTRAS[other]}))


def test_every_read_says_what_it_understood_in_one_line(cli, write):
    text = "Kunde;Film;Note;Datum\nJürgen Müller;1;4,5;19.12.2005\nZoë;2;3;20.12.2005\n"
    for _ in ("cold", "warm"):
        [line] = cli("build", "-d", write("r.csv", text.encode("cp1252"))).err.splitlines()
        assert line == (
            "recsys: r.csv: 2 ratings by 2 users of 2 items, from 3 to 4.5 by 1.5, dated "
            "2005-12-19 to 2005-12-20; columns user 'Kunde', item 'Film', rating 'Note', time "
            "'Datum'; encoding cp1252"
        )


def test_inspect_shows_each_file_and_column_with_its_role_and_why(cli, write):
    write("data/ratings.csv", CLEAN.assign(qty=1).to_csv(index=False))
    write("data/items.csv", "item,title,likes\n7001,One,12\n")
    rows = cli("inspect", "-d", "data", "--json").rows
    assert {(row["file"], row["column"]): row["role"] for row in rows} == {
        **{("ratings.csv", name): name for name in CLEAN},
        **{("items.csv", name): name for name in ("item", "title")},
        ("ratings.csv", "qty"): None,
        ("items.csv", "likes"): None,
    }
    assert "held-out" in rows[-1]["reason"]
    assert recsys_core.inspect("data").reason.tolist() == [row["reason"] for row in rows]


def test_inspect_shows_how_far_it_got_before_a_refusal(cli):
    CLEAN.drop(columns="rating").assign(x7q=PLAYS).to_csv("log.csv", index=False)
    result = cli("inspect", "-d", "log.csv")
    assert result.refused("no column is clearly the rating")
    assert [line.split()[2] for line in result.out.splitlines()[1:4]] == ["user", "item", "time"]


def test_a_hotels_own_stars_are_not_the_rating():
    table = CLEAN.rename(columns={"rating": "satisfaction"}).assign(stars=CLEAN["item"] % 4 + 2)
    assert_clean(loaded(table))


@pytest.mark.parametrize("name", ["Preis", "nights", "shipping_days", "listen_cnt"])
def test_an_amount_is_known_by_its_name(name):
    assert "rating" not in loaded(CLEAN[["user", "item"]].assign(**{name: CLEAN.rating}))


def test_an_amount_is_known_by_how_its_counts_fall():
    counts = np.resize([1] * 12 + [2] * 4 + [3, 3, 4, 7], len(CLEAN))
    with pytest.raises(RecsysError, match="no column is clearly the rating"):
        loaded(CLEAN[["user", "item"]].assign(dwell=counts))


@pytest.mark.parametrize("name", ["Reviewer_Nationality", "Year_Month", "director"])
def test_reviews_without_a_user_are_given_none(name):
    cells = "2019-" + (CLEAN.user % 12 + 1).astype(str)
    with pytest.raises(RecsysError, match="no column is clearly the user"):
        loaded(CLEAN[["item", "rating"]].assign(**{name: cells}))


def test_a_songs_title_is_the_item_and_not_its_artist():
    songs = CLEAN.assign(item="Song " + CLEAN["item"].astype(str))
    table = songs.rename(columns={"item": "title"}).assign(artist=CLEAN["item"] % 4)
    pd.testing.assert_frame_equal(loaded(table), loaded(songs))


def test_the_gaps_in_the_best_time_are_filled_from_the_next():
    gaps = CLEAN.index % 3 == 0
    added = WHEN.where(gaps, WHEN - pd.Timedelta(days=9))
    assert_clean(loaded(CLEAN.drop(columns="time").assign(read_at=WHEN[~gaps], date_added=added)))


def test_a_time_may_be_fourteen_digits():
    assert_clean(loaded(CLEAN.assign(time=WHEN.dt.strftime("%Y%m%d%H%M%S"))))


def test_the_numbers_that_pandas_gives_columns_are_no_rating():
    assert_clean(loaded(CLEAN.set_axis(range(4), axis=1)))


def test_doubled_separators_make_no_columns(write):
    lines = CLEAN.iloc[:, :3].to_csv(index=False, header=False).replace(",", "\t\t")
    assert_clean(recsys_core.load(write("t.txt", lines)).to_frame(), ("user", "item", "rating"))
