import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import recsys_core
from recsys_core.tables.collecting import Collected, concatenated
from recsys_core.tables.gathering import by_first_appearance


@pytest.mark.parametrize(("room", "pieces"), [(3, 3), (8, 2), (9, 1), (100, 1)])
def test_parts_keep_their_order_whatever_the_room(room, pieces):
    collected = Collected(room)
    for part in np.split(np.arange(9), [3, 8]):
        collected.add(part)
    assert len(parts := collected.release()) == pieces
    assert concatenated(parts).tolist() == list(range(9))


def test_a_part_of_another_type_is_kept_as_it_is():
    collected = Collected(10)
    for part in ([1], [2.5], [3]):
        collected.add(np.array(part))
    assert [part.tolist() for part in collected.release()] == [[1], [2.5], [3]]


@pytest.mark.parametrize("run", [1, 3, 50, 200_000])
def test_ids_are_numbered_as_pandas_numbers_them(run):
    codes = np.random.RandomState(0).randint(0, 90_000, 600_000 // run, np.int32).repeat(run)
    wanted = pd.factorize(codes)
    assert all(map(np.array_equal, by_first_appearance(codes.copy()), wanted, strict=True))


def test_a_dataset_shares_no_memory_with_its_source():
    ids = np.array([5, 3, 4], np.int32)
    given = {"user": ids, "item": ids, "rating": np.float32(ids), "time": np.int64(ids) + 10**9}
    data = recsys_core.load(pa.table(given))
    assert ids.tolist() == [5, 3, 4]
    assert not any(np.shares_memory(getattr(data, name), given[name]) for name in given)
