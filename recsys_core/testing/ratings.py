"""What every predictor of ratings promises."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest import SkipTest

import numpy as np

from recsys_core import api
from recsys_core.data.arrays import Array
from recsys_core.data.dataset import Dataset, Pairs
from recsys_core.plugins.abilities import Explains, GivesProbabilities, GivesQuantiles
from recsys_core.queries.model import Model
from recsys_core.testing.generated import generated_ratings
from recsys_core.testing.subject import Subject


@cache
def _parts() -> tuple[Dataset, Dataset]:
    return api.split(generated_ratings(), "random:0.2")


@cache
def _fitted(predictor: str, plugins: tuple[str | Path, ...]) -> Model:
    return api.fit(_parts()[0], predictor, plugins=plugins)


def _predictions(model: Model) -> Array:
    return model.predict_pairs(_parts()[1].pairs)


def _with_strangers(model: Model) -> Pairs:
    """Some test pairs, and after them an unknown user, an unknown item, and both."""
    pairs, user, item = _parts()[1].pairs[:20], model.catalog.users, model.catalog.items
    return Pairs.of(
        np.append(pairs.user, [user.unknown, 0, user.unknown]),
        np.append(pairs.item, [0, item.unknown, item.unknown]),
        np.append(pairs.time, pairs.time[:3]),
    )


class RatingContract(Subject):
    """What every predictor of ratings promises, whatever its method."""

    @property
    def model(self) -> Model:
        """The one model that the tests share."""
        self.skip_unless(rates=True)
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
        self.skip_unless(rates=True)
        train = _parts()[0]
        copy = replace(train, rating=train.rating.copy())
        np.testing.assert_array_equal(_predictions(self.fit(copy)), _predictions(self.model))
        np.testing.assert_array_equal(copy.rating, train.rating)

    def test_held_out_ratings_change_no_prediction(self) -> None:
        self.skip_unless(rates=True)
        ratings = generated_ratings()
        held = ratings.merge(_parts()[1].to_frame()[["user", "item"]], how="left", indicator=True)
        ratings.loc[(held["_merge"] == "both").to_numpy(), "rating"] = 17.5
        train, test = api.split(ratings, "random:0.2", missing="none")
        assert (test.rating == 17.5).all()
        np.testing.assert_array_equal(_predictions(self.fit(train)), _predictions(self.model))

    def test_copes_with_degenerate_data(self) -> None:
        self.skip_unless(rates=True)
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

    def test_its_probabilities_add_up_to_one(self) -> None:
        if not isinstance(self.model.predictor, GivesProbabilities):
            raise SkipTest(f"{self.predictor} gives no probabilities")
        chances = self.model.probabilities(_with_strangers(self.model))
        assert (chances >= 0).all()
        np.testing.assert_allclose(chances.sum(axis=1), 1, atol=1e-5)

    def test_its_quantiles_rise_with_the_chance_and_stand_alone(self, tmp_path: Path) -> None:
        if not isinstance(self.model.predictor, GivesQuantiles):
            raise SkipTest(f"{self.predictor} gives no quantiles")
        train, chances = _parts()[0], np.array([0.001, 0.1, 0.5, 0.9, 0.999])
        jitter = np.random.RandomState(0).uniform(-0.5, 0.5, len(train)).astype(np.float32)
        continuous = self.fit(replace(train, rating=20 * (train.rating + jitter)))
        for model in (self.model, continuous):
            values = model.quantiles(pairs := _with_strangers(model), chances)
            assert (np.diff(values, axis=1) >= 0).all()
            alone = model.quantiles(pairs[3:4], chances[2:3])
            np.testing.assert_allclose(alone, values[3:4, 2:3], atol=1e-4)
            model.save(tmp_path / "model.npz")
            loaded = api.load_model(tmp_path / "model.npz", plugins=self.plugins)
            np.testing.assert_array_equal(loaded.quantiles(pairs, chances), values)
