"""What every predictor promises once its model is put to work."""

from pathlib import Path
from unittest import SkipTest

import numpy as np
import pandas as pd

from recsys_core import api
from recsys_core.plugins.registry import Registry
from recsys_core.testing.generated import generated_ratings
from recsys_core.testing.subject import Subject


class LiveContract(Subject):
    """Updates, for every predictor; and anonymous models, for one that has `anonymous`."""

    def test_an_update_takes_in_new_users_and_items(self, tmp_path: Path) -> None:
        ratings = generated_ratings()
        new = (ratings.user == "u1") | (ratings.item == "i1")
        self.fit(ratings[~new]).save(tmp_path / "model.npz")
        model = api.load_model(tmp_path / "model.npz", plugins=self.plugins).update(ratings[new])
        assert model.summary()["ratings"] == len(ratings)
        listed = set(model.recommend("u1", 100).item)
        assert listed == set(ratings.item) - set(ratings.item[ratings.user == "u1"])

    def test_its_anonymous_model_holds_no_user_and_lists_the_same(self, tmp_path: Path) -> None:
        own = Registry(self.plugins).predictors.make(self.predictor)
        if not own.can_be_anonymous():
            raise SkipTest(f"{own.name} cannot be anonymous")
        ratings = generated_ratings(users := 211)  # no other size in a model is likely to be this
        model = self.fit(ratings.assign(user="person-" + ratings.user))
        model.anonymous().save(path := tmp_path / "model.npz")
        assert b"person-" not in path.read_bytes()
        with np.load(path) as arrays:
            numbers = [array for array in arrays.values() if array.dtype != np.uint8]
        sizes = {size for array in numbers for size in array.shape}
        assert not sizes & {users, users + 1, users + 2, len(ratings), len(ratings) + 1}

        history = ["i1", {"item": "i2", "rating": 5}, {"item": "i3", "rating": 1}]
        lists = (
            each.recommend(history=history, n=5, reasons=True)
            for each in (model, api.load_model(path, plugins=self.plugins))
        )
        pd.testing.assert_frame_equal(*lists, atol=1e-4)
