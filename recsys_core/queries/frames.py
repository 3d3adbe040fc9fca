"""Results as the API returns them. pandas is loaded only for this."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd


def of_rows(rows: Sequence[Any], columns: list[str] | None = None) -> "pd.DataFrame":
    """From dictionaries or dataclasses."""
    import pandas as pd

    return pd.DataFrame(rows, columns=columns)


def of_vectors(items: list[str], vectors: Any) -> "pd.DataFrame":
    """From dense or sparse rows, with these ids as the index."""
    import pandas as pd

    index = pd.Index(items, name="item")
    if not hasattr(vectors, "tocsr"):
        return pd.DataFrame(vectors, index)
    frame = pd.DataFrame.sparse.from_spmatrix(vectors, index)
    return frame.fillna(0)  # pandas 3 takes an absent entry for NaN


def of_batches(
    batches: Sequence[Mapping[str, list[Any]]], types: Mapping[str, type]
) -> "pd.DataFrame":
    """From batches of columns, whose values have these types."""
    columns = batches[0]
    if len(batches) > 1:
        columns = {name: [value for own in batches for value in own[name]] for name in columns}
    return _builder(tuple(columns), tuple(map(types.__getitem__, columns)))(list(columns.values()))


@cache
def _builder(
    names: tuple[str, ...], types: tuple[type, ...]
) -> Callable[[list[list[Any]]], "pd.DataFrame"]:
    """What makes a frame of columns with these names and types.

    The usual constructor infers and checks for longer than one person's list takes to make.
    """
    import pandas as pd
    import pyarrow as pa

    header = pd.Index(names)
    text, stored = header.dtype, pa.large_string()  # the type that this pandas gives to text
    kinds = [{str: text, float: float}.get(kind, object) for kind in types]

    def checked(columns: list[list[Any]]) -> "pd.DataFrame":
        series = (pd.Series(own, dtype=kind) for own, kind in zip(columns, kinds, strict=True))
        return pd.DataFrame(dict(zip(header, series, strict=True)), copy=False)

    try:
        from pandas.api.internals import create_dataframe_from_blocks
    except ImportError:  # before pandas 3
        return checked

    places = list(np.arange(len(kinds))[:, None])
    worded = [at for at, kind in enumerate(kinds) if kind is text]
    others = [at for at, kind in enumerate(kinds) if kind is not text]

    def direct(columns: list[list[Any]]) -> "pd.DataFrame":
        size = len(columns[0])
        # All text becomes one array, since making one costs more than cutting it.
        joined = pa.array([value for at in worded for value in columns[at]], stored)
        whole = pd.arrays.ArrowStringArray(joined, dtype=text)
        blocks = [(whole[n * size : (n + 1) * size], places[at]) for n, at in enumerate(worded)]
        blocks += [(np.fromiter(columns[at], kinds[at], size)[None], places[at]) for at in others]
        rows = pd.RangeIndex.from_range(range(size))
        return create_dataframe_from_blocks(blocks, rows, header.view())

    return direct if getattr(text, "storage", None) == "pyarrow" else checked
