"""Reference values on published data. These tests skip where the data is absent."""

import numpy as np
import pytest

import recsys_core

COUNTS = {
    "ml-100k": (100_000, "Misérables, Les (1995)"),
    "ml-1m-undated": (1_000_209, "Misérables, Les (1998)"),
    "ml-1m-half": (487_650, "Pokémon the Movie 2000 (2000)"),
    "ml-latest-small": (100_836, "¡Three Amigos! (1986)"),
    "netflix-11": (28_223, "Smokey Joe's Café"),
    "netflix-109k": (108_870, "Smokey Joe's Café"),
    "netflix-dense": (749_617, ""),
    "courses": (233_306, "accelerating deep learning with gpu"),
    "movietweetings-10k": (10_000, "À bout portant (2010)"),
}
FOLD_ONE = {
    "mean": 1.153676,
    "offsets": 0.968815,
    "effects:terms=item,shrink=0": 1.033411,
    "effects:terms=item": 1.037046,
    "effects:shrink=0": 0.959270,
    "effects": 0.957340,
    "effects:terms=item+user+year+genres,shrink=0": 0.958340,
    "effects:terms=item+user+year+genres": 0.956007,
    "effects:terms=item+user+item": 0.956423,
    "knn:by=user,similarity=msd,center=none": 0.988862,
    "knn:by=item,similarity=cosine,center=none": 1.049053,
    "knn:by=user,similarity=pearson,center=mean": 0.964783,
    "knn:by=item,similarity=baseline,center=baseline": 0.935885,
}


@pytest.mark.parametrize("name", COUNTS)
def test_each_set_loads_with_its_count_and_its_accents(real, name):
    data = recsys_core.load(real / name)
    assert len(data) == COUNTS[name][0]
    assert COUNTS[name][1] in data.catalog.titles


def test_the_utf8_titles_of_movielens_10m(real, frame):
    titles = recsys_core.load(frame, items=real / "ml-10m-titles" / "movies.dat").catalog.titles
    assert "Misérables, Les (1995)" in titles


def test_the_main_job_on_netflix_data(cli, real):
    probe = cli("split", "-d", real / "netflix-109k", "--split", "random:0.1").out
    assert float(cli("run", "-d", real / "netflix-109k", stdin=probe).out.split()[-1]) < 1


def test_reference_values_on_movielens_100k(real):
    options = {"data": real / "ml-100k" / "u1.base", "holdout": real / "ml-100k" / "u1.test"}
    table = recsys_core.evaluate(predictors=list(FOLD_ONE), **options)
    assert table.rmse.tolist() == pytest.approx(list(FOLD_ONE.values()), abs=1e-6)
    assert recsys_core.evaluate(predictors="bayes", **options).rmse[0] <= 0.872
    assert recsys_core.evaluate(predictors="ease", metrics="ndcg", **options).ndcg[0] >= 0.485


def test_the_slope_one_example_differs_from_surprise_only_for_unknown_items(real, root):
    train, test = recsys_core.split(
        real / "ml-100k" / "u1.base", holdout=real / "ml-100k" / "u1.test"
    )
    model = recsys_core.fit(
        train, "slope-one", plugins=[root / "examples/slope-one/recsys_slope_one.py"]
    )
    ours = model.predict_pairs(test.pairs)
    theirs = np.where(model.falls_back(test.pairs), train.mean, ours)
    scores = [np.sqrt(np.mean((predictions - test.rating) ** 2)) for predictions in (ours, theirs)]
    assert scores == pytest.approx([0.9550, 0.9567], abs=1e-4)


def test_accuracy_on_movielens_1m(real):
    table = recsys_core.evaluate(real / "ml-1m-undated", ["knn", "pairs", "als"])
    assert (table.rmse <= [0.846, 0.857, 0.849]).all()
    assert recsys_core.evaluate(real / "ml-1m-undated", "ease", "ndcg").ndcg[0] >= 0.315


@pytest.mark.parametrize(
    ("name", "spec", "least"),
    [
        ("lastfm", "ease", 0.210),
        ("lastfm", "ials", 0.210),
        ("book-crossing", "ease", 0.053),
        ("beauty", "ease", 0.044),
    ],
)
def test_lists_on_real_data(real, name, spec, least):
    assert recsys_core.evaluate(real / name, spec, "ndcg").ndcg[0] >= least


def test_the_course_lab(real):
    spec = "knn:by=item,similarity=cosine,center=none,min_k=5"
    assert recsys_core.evaluate(real / "courses", spec, split="random:0.3").rmse[0] <= 0.2082


def test_toy_storys_neighbours(cli, real):
    filters = "--min-item-ratings", 50, "--min-user-ratings", 50
    rows = cli(
        "similar", "toy stroy", "-d", real / "ml-1m-undated", *filters, "-n", 5, "--json"
    ).rows
    found = {row["item"]: round(row["score"], 4) for row in rows}
    assert found == {"3114": 0.6552, "1265": 0.6341, "588": 0.6267, "2355": 0.62, "1270": 0.6096}
