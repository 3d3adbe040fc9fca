import numpy as np
import pandas as pd
import pytest

from recsys_core import Ids
from recsys_core.data.ids import id_text

random = np.random.default_rng(0)
SPARSE = random.integers(-(10**12), 10**12, 3000).tolist()
NUMBERS = [*range(500), *SPARSE, 2**53 + 1, 2**63 - 1, -1]
ODD = ["007", "-0", "1.5", "٣", "é", "x" * 64, "x" * 65, "nul\0", str(2**64 - 1)]
ASKED = [*random.choice(NUMBERS, 5000).tolist(), *range(490, 510), 2**53, 2**53 + 1, 2**63 - 1]
TEXTS = [*map(str, ASKED), *ODD[:-2], " 7 ", "7.0", "07", "nul", "x" * 66, ""]
FORMS = {
    "list": ASKED,
    "tuple": tuple(ASKED),
    "int64": np.array(ASKED),
    "int8": np.array(ASKED).astype(np.int8),
    "uint64": np.array(ASKED).astype(np.uint64),
    "floats": np.array([*ASKED, 1.5, 2.5, np.nan, np.inf, 1e300, -0.0]),
    "float32": np.array(ASKED, np.float32),
    "booleans": np.array(ASKED) > 0,
    "mixed list": [*ASKED, 2.5, 1.5, "007", None],
    "huge in a list": [*ASKED, 2**64 - 1],
    "list of text": TEXTS,
    "text and others": [*TEXTS, 7, 7.0, 1.5, None],
    "text and a tuple": [*TEXTS, (1, 2)],
    "long list": TEXTS * 8,
    "list of booleans": [True, False] * 1000,
    "text": np.array(TEXTS),
    "narrow text": np.array(TEXTS, "U2"),
    "strided text": np.array(TEXTS)[::-2],
    "swapped text": np.array(TEXTS, ">U20"),
    "objects": np.array([*ASKED, *TEXTS], object),
    "series": pd.Series(ASKED, index=ASKED),
    "series of text": pd.Series([*TEXTS, None], dtype="string"),
    "categories": pd.Series([*TEXTS, None], dtype="category"),
    "nullable": pd.Series([*ASKED[:-3], None], dtype="Int64"),
    "index": pd.Index(TEXTS),
    "empty series": pd.Series([], dtype="string"),
}


@pytest.mark.parametrize("labels", [[*ODD, *map(str, NUMBERS)], ["a"], []], ids=len)
@pytest.mark.parametrize("form", FORMS)
def test_many_ids_in_any_form_are_found_as_each_is_by_its_text(labels, form):
    asked, positions = FORMS[form], {label: at for at, label in enumerate(labels)}
    plain = asked.tolist() if hasattr(asked, "tolist") else asked
    found = Ids(labels).index(asked)
    assert found.dtype == np.int32
    assert found.tolist() == [positions.get(id_text(own), len(labels)) for own in plain]
