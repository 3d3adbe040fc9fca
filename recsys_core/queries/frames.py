"""Results as the API returns them. pandas is loaded only for this."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


def of_rows(rows: Sequence[Any], columns: list[str] | None = None) -> "pd.DataFrame":
    """From dictionaries or dataclasses."""
    import pandas as pd

    return pd.DataFrame(rows, columns=columns)


def of_batches(
    batches: Sequence[Mapping[str, list[Any]]], types: Mapping[str, type]
) -> "pd.DataFrame":
    """From batches of columns, whose values have these types."""
    import pandas as pd

    return pd.DataFrame(
        {name: [v for batch in batches for v in batch[name]] for name in batches[0]}
    )
