"""The contracts that every predictor and every reader keeps, as tests to inherit:

class TestSlopeOne(PredictorContract):
    predictor = "slope-one"
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from recsys_core import api
from recsys_core.data.arrays import Array
from recsys_core.data.dataset import Dataset
from recsys_core.plugins import defaults
from recsys_core.plugins.abilities import Explains
from recsys_core.plugins.reading import Reading
from recsys_core.plugins.registry import Registry
from recsys_core.queries.model import Model
from recsys_core.running.batch import PairsTable
from recsys_core.runtime.errors import RecsysError
from recsys_core.tables.options import ReadOptions


def generated_ratings(
    users: int = 60, items: int = 40, density: float = 0.4, seed: int = 0
) -> pd.DataFrame:
    """Generated stars with planted tastes, times, titles and genres."""
    random = np.random.RandomState(seed)
    taste = random.normal(0, 0.7, (users, 2)) @ random.normal(0, 0.7, (2, items))
    score = 3.4 + taste + random.normal(0, 0.5, (users, 1)) + random.normal(0, 0.5, items)
    user, item = random.permutation(np.argwhere(random.random((users, items)) < density)).T
    return pd.DataFrame(
        {
            "user": [f"u{number}" for number in user],
            "item": [f"i{number}" for number in item],
            "rating": np.rint(score[user, item] + random.normal(0, 0.4, len(user))).clip(1, 5),
            "time": 1_000_000_000 + random.randint(0, 10**8, len(user)),
            "title": [f"Film {number} ({1960 + number % 40})" for number in item],
            "genres": np.array(["Comedy", "Drama", "Comedy|Drama"])[item % 3],
        }
    )


@cache
def _parts() -> tuple[Dataset, Dataset]:
    return api.split(generated_ratings(), "random:0.2")


@cache
def _fitted(predictor: str, plugins: tuple[str | Path, ...]) -> Model:
    return api.fit(_parts()[0], predictor, plugins=plugins)


def _predictions(model: Model) -> Array:
    return model.predict_pairs(_parts()[1].pairs)


class PredictorContract:
    """What every predictor promises, whatever its method."""

    predictor: ClassVar[str]
    """A spec. The plugin must be installed, or be among `plugins`."""
    plugins: ClassVar[Sequence[str | Path]] = ()

    def fit(self, data: Dataset | pd.DataFrame) -> Model:
        """A new model of this data."""
        return api.fit(data, self.predictor, plugins=self.plugins)

    @property
    def model(self) -> Model:
        """The one model that the tests share."""
        return _fitted(self.predictor, tuple(self.plugins))

    def test_gives_one_rating_within_the_scale_for_each_pair(self) -> None:
        predictions = _predictions(self.model)
        assert predictions.shape == (len(_parts()[1]),)
        assert ((predictions >= 1) & (predictions <= 5)).all()

    def test_answers_for_unknown_ids(self) -> None:
        predictions = self.model.predict(["nobody", "u1", "nobody"], ["i1", "nothing", "nothing"])
        assert ((predictions >= 1) & (predictions <= 5)).all()

    def test_answers_empty_input(self) -> None:
        assert self.model.predict([], []).shape == (0,)

    def test_a_prediction_does_not_depend_on_the_rest_of_its_batch(self) -> None:
        pairs = _parts()[1].pairs
        alone = [self.model.predict_pairs(pairs[at : at + 1])[0] for at in range(10)]
        np.testing.assert_allclose(alone, _predictions(self.model)[:10], atol=1e-6)

    def test_predicts_the_same_after_saving_and_loading(self, tmp_path: Path) -> None:
        self.model.save(tmp_path / "model.npz")
        loaded = api.load_model(tmp_path / "model.npz", plugins=self.plugins)
        np.testing.assert_array_equal(_predictions(loaded), _predictions(self.model))

    def test_is_deterministic_and_leaves_the_data_alone(self) -> None:
        train = _parts()[0]
        copy = replace(train, rating=train.rating.copy())
        np.testing.assert_array_equal(_predictions(self.fit(copy)), _predictions(self.model))
        np.testing.assert_array_equal(copy.rating, train.rating)

    def test_held_out_ratings_change_no_prediction(self) -> None:
        ratings = generated_ratings()
        held = ratings.merge(_parts()[1].to_frame()[["user", "item"]], how="left", indicator=True)
        ratings.loc[(held["_merge"] == "both").to_numpy(), "rating"] = 17.5
        train, test = api.split(ratings, "random:0.2", missing="none")
        assert (test.rating == 17.5).all()
        np.testing.assert_array_equal(_predictions(self.fit(train)), _predictions(self.model))

    def test_copes_with_degenerate_data(self) -> None:
        ratings = generated_ratings()
        cases = [
            ratings[ratings.user == "u1"],
            ratings[ratings.item == "i1"],
            ratings.drop_duplicates("user"),
            ratings.assign(rating=3.0),
            ratings[:1],
        ]
        for case in cases:
            predictions = self.fit(case).predict(ratings.user[:50], ratings.item[:50])
            assert ((predictions >= case.rating.min()) & (predictions <= case.rating.max())).all()

    def test_its_explanation_adds_up(self) -> None:
        pairs = _parts()[1].pairs
        for at in range(5 if isinstance(self.model.predictor, Explains) else 1):
            parts = self.model.parts(pairs[at : at + 1])
            assert all(abs(part.value) < 1e-5 for part in parts if part.label == "everything else")
            assert np.isclose(sum(part.value for part in parts), _predictions(self.model)[at])


class ReaderContract:
    """What every reader promises. A subclass says how to write the format."""

    reader: ClassVar[str]
    """A name. The plugin must be installed, or be among `plugins`."""
    plugins: ClassVar[Sequence[str | Path]] = ()

    def write(self, frame: pd.DataFrame, stem: Path) -> Path:
        """Save the frame in the format, at this path plus an ending, and return the path."""
        raise NotImplementedError

    def _load(self, path: Path, **options: Any) -> Dataset:
        return api.load(path, format=self.reader, plugins=self.plugins, **options)

    def test_gives_back_what_was_written(self, tmp_path: Path) -> None:
        ratings = generated_ratings().iloc[:, :4].replace({"user": {"u1": "007", "u2": "Zoë"}})
        read = self._load(self.write(ratings, tmp_path / "ratings")).to_frame()
        pd.testing.assert_frame_equal(read, api.load(ratings).to_frame())

    def test_serves_as_a_holdout_with_or_without_ratings(self, tmp_path: Path) -> None:
        ratings = generated_ratings()
        for columns in (["user", "item", "rating"], ["user", "item"]):
            held = self.write(ratings[columns][:50], tmp_path / f"held{len(columns)}")
            test = api.split(ratings, holdout=held, plugins=self.plugins)[1]
            assert test.rating.tolist() == ratings.rating[:50].tolist()

    def test_serves_as_items(self, tmp_path: Path) -> None:
        ratings = generated_ratings()
        items = self.write(ratings[["item", "title"]].drop_duplicates(), tmp_path / "titles")
        catalog = api.load(ratings.iloc[:, :3], items=items, plugins=self.plugins).catalog
        assert catalog.title(catalog.items.index("i1")[0]) == "Film 1 (1961)"

    def test_serves_as_pairs_to_predict(self, tmp_path: Path) -> None:
        pairs, model = (
            generated_ratings()[["user", "item"]][:50],
            _fitted(defaults.PREDICTOR["run"], ()),
        )
        table = Reading(Registry(self.plugins), ReadOptions()).table(
            self.write(pairs, tmp_path / "p")
        )
        [columns] = PairsTable(table, ReadOptions()).predicted(model, probabilities=False)
        np.testing.assert_allclose(
            columns["prediction"], model.predict(pairs.user, pairs.item), atol=1e-6
        )

    def test_leaves_other_files_alone(self, tmp_path: Path) -> None:
        (picture := tmp_path / "photo.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
        (empty := tmp_path / "empty").mkdir()
        reader = Registry(self.plugins).readers.make(self.reader)
        assert reader.find(empty) is None
        assert reader.find(picture) is None or self.reader == defaults.READER

    def test_gives_the_place_of_a_bad_rating(self, tmp_path: Path) -> None:
        ratings = generated_ratings().iloc[:, :3].astype(str)
        ratings.loc[7, "rating"] = "four"
        with np.testing.assert_raises_regex(
            RecsysError, r"ratings.*(line|row) [89]: the rating 'four'"
        ):
            self._load(self.write(ratings, tmp_path / "ratings"))
