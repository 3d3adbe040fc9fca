from pathlib import Path

import numpy as np

import recsys_core
from recsys_core.sample.generate import Shape, write
from recsys_core.sources.loading import SAMPLE


def test_the_generator_gives_the_bundled_sample():
    write(Path("made"))
    made = {path.name: path.read_bytes() for path in Path("made").iterdir()}
    assert made == {path.name: path.read_bytes() for path in SAMPLE.iterdir()}
    assert sum(map(len, made.values())) < 1e6


def test_both_layouts_hold_the_same_ratings():
    shape = Shape(ratings=3000, users=200, items=60, probe=100)
    write(Path("combined"), shape, seed=1)
    write(Path("separate"), shape, seed=1, one_file_each=True)
    combined, separate = (recsys_core.load(name) for name in ("combined", "separate"))
    assert (len(combined), np.count_nonzero(combined.item_counts)) == (3000, 60)
    assert combined.to_frame().equals(separate.to_frame())


def test_the_sample_has_tastes_to_find():
    rmse = recsys_core.evaluate(None, ["mean", "effects", "als"]).rmse
    assert (np.diff(rmse) < -0.05).all()
