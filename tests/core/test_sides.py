"""Titles and features: which table and column they come from, and which may not be used."""

import shutil

import numpy as np
import pandas as pd
import pytest

import recsys_core
from recsys_core import RecsysError
from recsys_core.testing import generated_ratings

FRAME = generated_ratings(30, 20)
FRAME = FRAME.assign(
    user=FRAME.user.str[1:].astype(int) + 1, item=FRAME["item"].str[1:].astype(int) + 1
)
RATINGS = FRAME.iloc[:, :3]
FILMS = FRAME[["item", "title"]].drop_duplicates().sort_values("item", ignore_index=True)


def titles(data):
    return {
        int(item): title
        for item, title in zip(data.catalog.items.labels, data.catalog.titles, strict=False)
        if title
    }


def folder(write, **tables):
    for name, table in tables.items():
        write(f"data/{name}.csv", table.to_csv(index=False))
    return "data"


@pytest.mark.parametrize(
    "films",
    [
        FILMS.rename(columns={"item": "id"}).assign(budget=9000, runtime=90).sort_index(axis=1),
        FILMS.rename(columns={"item": "site_id"}).assign(item_id=FILMS["item"] * 3 + 11),
        FILMS.rename(columns={"title": "Film Name"}).assign(rating=FILMS["item"] / 7 + 1),
        FILMS[::-1].reset_index(names="Unnamed: 0"),
    ],
    ids=["the id is not first", "two ids", "with an average", "with an index"],
)
@pytest.mark.parametrize("packed", [False, True])
def test_a_side_table_joins_on_the_column_that_covers_the_ids(write, films, packed):
    people = pd.DataFrame({"id": range(1, 31), "sex": ["f", "m"] * 15})
    genres = pd.DataFrame({"genre_id": range(1, 21), "name": [f"Genre {n}" for n in range(20)]})
    path = folder(write, a_catalogue=films, b_people=people, c_opinions=RATINGS, d_genres=genres)
    write("data/notes.txt", 'Some notes, "about\nthe data.\n')
    data = recsys_core.load(shutil.make_archive("a", "zip", path) if packed else path)
    assert (len(data), titles(data)) == (len(RATINGS), dict(FILMS.to_numpy()))
    assert data.catalog.attributes.names == ["gender=f", "gender=m"]


def test_a_table_with_both_users_and_items_is_never_a_side_table(write):
    tags = FRAME.drop_duplicates("item")[["user", "item", "title", "genres"]]
    data = recsys_core.load(folder(write, train=RATINGS, tags=tags))
    assert (titles(data), data.catalog.genres.names) == ({}, [])


def test_an_edit_to_any_side_table_is_noticed(cli, write):
    for title in ("Old", "New"):
        folder(write, scores=RATINGS, catalogue=FILMS.assign(title=title))
        assert cli("similar", "1", "-d", "data", "--json").rows[0]["title"] == title


def test_items_and_users_may_be_frames_and_are_part_of_the_key(cache_dir):
    RATINGS.to_csv("r.csv", index=False)
    for data, age in ((RATINGS, 20), ("r.csv", 30), ("r.csv", 40)):
        users = pd.DataFrame({"user": [1], "age": [age]})
        data = recsys_core.load(
            data, items=FILMS.set_index("item"), users=users, cache_dir=cache_dir
        )
        assert titles(data) == dict(FILMS.to_numpy())
        assert data.catalog.attributes.names == [f"age={ {20: 18, 30: 25, 40: 35}[age] }+"]


@pytest.mark.parametrize(
    ("columns", "wanted"),
    [
        ({"title": [f"Headline {n}" for n in range(len(FRAME))]}, {}),
        ({"name": "Person " + FRAME.user.astype(str)}, {}),
        ({"maker_name": "Maker " + FRAME["item"].astype(str)}, {}),
        ({"title": FRAME.index.astype(str), "item_name": FRAME.title}, dict(FILMS.to_numpy())),
    ],
    ids=["a headline", "the customer's name", "the maker's name", "a headline and a name"],
)
def test_a_title_has_one_value_for_each_item(columns, wanted):
    assert titles(recsys_core.load(RATINGS.assign(**columns))) == wanted


@pytest.fixture(scope="module")
def noise():
    """Generated ratings that nothing can predict, with few for each user and item."""
    random = np.random.RandomState(0)
    ids = {side: random.randint(0, 1500, 4000) for side in ("user", "item")}
    return pd.DataFrame(ids | {"rating": random.randint(1, 6, 4000)}).drop_duplicates(list(ids))


def rmse(data, **options):
    return recsys_core.evaluate(data, "bayes:sweeps=30", split="random:0.3", **options).rmse[0]


@pytest.mark.parametrize("name", ["category", "genre", "year", "gender", "age"])
def test_a_column_made_from_the_rating_changes_no_prediction(noise, name):
    assert rmse(noise.assign(**{name: np.where(noise.rating > 3, 1990, 20)})) == rmse(noise)


def test_such_a_column_cannot_be_named_as_a_feature(noise):
    with pytest.raises(RecsysError, match="rating in disguise"):
        recsys_core.load(noise.assign(mood=noise.rating > 3), features="mood")


def test_numbers_in_a_side_table_are_features_only_if_named(noise, write):
    liked = (noise.rating > 3).groupby(noise.user).sum()
    users = pd.DataFrame({"likes": liked, "hearts": liked.astype(str) + " given"}).reset_index()
    path = folder(write, ratings=noise, users=users)
    assert rmse(path) == rmse(noise)
    assert rmse(path, features="likes") < 0.95 * rmse(noise)
    with pytest.raises(RecsysError, match="Did you mean 'likes'"):
        recsys_core.load(path, features="like")


def test_a_named_feature_of_items_is_banded_used_and_saved(noise):
    pages = pd.DataFrame({"item": range(1500), "pages": range(100, 1600)})
    ratings = noise.assign(rating=1 + noise["item"] // 300)
    data = recsys_core.load(ratings, items=pages, features=["Pages"])
    assert len(data.catalog.features.names) == 10
    assert rmse(data) < 0.6 * rmse(ratings, items=pages)
    recsys_core.fit(data, "mean").save("m.npz")
    assert recsys_core.load_model("m.npz").catalog.features.names == data.catalog.features.names


def test_it_is_caught_even_where_no_item_is_rated_twice(noise):
    once = noise.assign(item=np.arange(len(noise)), genre=np.where(noise.rating > 3, "up", "down"))
    assert recsys_core.load(once).catalog.genres.names == []
    assert recsys_core.load(once.assign(genre=once.genre[::-1].array)).catalog.genres.names


def test_a_title_may_be_spelt_two_ways_for_a_few_items():
    respelt = FRAME.title.where(FRAME.index != len(FRAME) - 1, "A slip")
    assert titles(recsys_core.load(RATINGS.assign(title=respelt))) == dict(FILMS.to_numpy())


@pytest.mark.parametrize(
    "others",
    [
        {"warehouses": pd.DataFrame({"id": range(1, 9), "name": list("abcdefgh")})},
        {"customers": pd.DataFrame({"id": range(1, 31), "name": [f"P {n}" for n in range(30)]})},
    ],
    ids=["of something else", "of the users"],
)
def test_a_table_whose_numbers_only_overlap_the_items_gives_no_titles(write, others):
    assert titles(recsys_core.load(folder(write, ratings=RATINGS, **others))) == {}
    path = folder(write, films=FILMS.rename(columns={"item": "id", "title": "name"}))
    assert titles(recsys_core.load(path)) == dict(FILMS.to_numpy())


def test_a_table_of_the_rated_pairs_is_no_side_table_under_another_name(noise, write):
    once = noise.drop_duplicates("item")
    verdicts = once.assign(rating=np.where(once.rating > 3, "good", "bad"))
    verdicts = verdicts.set_axis(["author_id", "item", "category"], axis=1)
    assert recsys_core.load(folder(write, ratings=once, more=verdicts)).catalog.genres.names == []


@pytest.mark.parametrize(
    ("name", "spelt"), [("likes_this_year", "{}"), ("history", "{} films liked"), ("fan", "{}*")]
)
def test_a_total_of_ratings_is_no_feature_however_it_is_spelt(noise, write, name, spelt):
    liked = (noise.rating > 3).groupby(noise.user).sum().map(spelt.format)
    path = folder(write, ratings=noise, users=liked.rename(name).reset_index())
    assert recsys_core.load(path).catalog.attributes.names == []


def test_a_column_filled_only_for_good_ratings_is_no_feature():
    marked = RATINGS.assign(genre=np.where(RATINGS.rating > 3, "favourite", ""))
    assert recsys_core.load(marked).catalog.genres.names == []
