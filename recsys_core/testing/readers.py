"""What every reader promises."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from recsys_core import api
from recsys_core.data.dataset import Dataset
from recsys_core.plugins import defaults
from recsys_core.plugins.reading import Reading
from recsys_core.plugins.registry import Registry
from recsys_core.queries.predicting import PredictionColumns
from recsys_core.running.batch import PairsTable
from recsys_core.runtime.errors import RecsysError
from recsys_core.tables.options import ReadOptions
from recsys_core.testing.generated import generated_ratings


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
            api.fit(generated_ratings(), defaults.PREDICTOR["run"]),
        )
        table = Reading(Registry(self.plugins), ReadOptions()).table(
            self.write(pairs, tmp_path / "p")
        )
        [columns] = PairsTable(table, ReadOptions()).predicted(model, PredictionColumns())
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
