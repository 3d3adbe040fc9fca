"""Results as the API returns them. pandas is loaded only for this."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd


def of_rows(rows: Sequence[Any], columns: list[str] | None = None) -> "pd.DataFrame":
    """From dictionaries or dataclasses."""
    import pandas as pd

    return pd.DataFrame(rows, columns=columns)


def of_batches(
    batches: Sequence[Mapping[str, list[Any]]], types: Mapping[str, type]
) -> "pd.DataFrame":
    """From batches of columns, whose values have these types.

    The usual constructor infers and checks for longer than one person's list takes to make.
    """
    import pandas as pd

    names, text = _header(tuple(batches[0]))
    columns = {name: [value for batch in batches for value in batch[name]] for name in batches[0]}
    size, texts = len(next(iter(columns.values()))), [n for n in columns if types[n] is str]
    # All text becomes one array, since making one costs more than cutting it.
    joined = [value for name in texts for value in columns[name]]
    whole = pd.array(joined, text) if isinstance(text, pd.StringDtype) else np.array(joined, object)
    cut = {name: whole[at * size : (at + 1) * size] for at, name in enumerate(texts)}
    arrays = [
        cut[name]
        if name in cut
        else np.fromiter(own, float if types[name] is float else object, size)
        for name, own in columns.items()
    ]
    rows = pd.RangeIndex(size)
    return pd.DataFrame._from_arrays(arrays, names.view(), rows, verify_integrity=False)


@cache
def _header(names: tuple[str, ...]) -> tuple[Any, Any]:
    """The names as an index, and the type that this pandas gives to text."""
    import pandas as pd

    return (index := pd.Index(names)), index.dtype
