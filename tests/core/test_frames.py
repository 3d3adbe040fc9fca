"""Frames that are built directly, against those of pandas' own constructor."""

import sys
from functools import cache

import pandas as pd
import pytest

from recsys_core.queries import frames
from recsys_core.queries.recommending import TYPES

BATCH = {
    "user": ["1", "1"],
    "item": ["a", "é"],
    "title": ["", "Two"],
    "score": [0.5, 0.25],
    "because": [["One"], ["Three"]],
}


@pytest.fixture(autouse=True, params=["as installed", "without blocks"])
def pandas(request, monkeypatch):
    if request.param == "without blocks":
        monkeypatch.setitem(sys.modules, "pandas.api.internals", None)
    monkeypatch.setattr(frames, "_builder", cache(frames._builder.__wrapped__))


@pytest.mark.parametrize("count", [1, 3])
def test_batches_give_the_usual_frame(count):
    wanted = pd.concat([pd.DataFrame(BATCH)] * count, ignore_index=True)
    pd.testing.assert_frame_equal(frames.of_batches([BATCH] * count, TYPES), wanted)


def test_a_frame_without_rows_keeps_its_types():
    empty = frames.of_batches([{name: [] for name in BATCH}], TYPES)
    pd.testing.assert_frame_equal(empty, pd.DataFrame(BATCH)[:0])


def test_changing_a_frame_leaves_its_other_columns_and_the_next_frame_alone():
    first = frames.of_batches([BATCH], TYPES)
    first.loc[0, "item"] = "changed"
    assert first.iloc[0, :3].tolist() == ["1", "changed", ""]
    first.columns.name = first.index.name = "named"
    del first["user"]
    first.insert(0, "more", 1)
    pd.testing.assert_frame_equal(frames.of_batches([BATCH], TYPES), pd.DataFrame(BATCH))
