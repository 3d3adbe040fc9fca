"""The options that commands and API calls share, as plain values."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from recsys_core.runtime.errors import unknown
from recsys_core.tables.options import Precedent, ReadOptions


@dataclass(frozen=True)
class Options:
    """What a user asked for. Each field is a flag of the commands, and a keyword of the API."""

    data: Any = None
    """A path, a MovieLens name, a DataFrame or a Dataset. None is the bundled sample."""
    format: str | None = None
    columns: str | Sequence[str] | Mapping[str, str] | None = None
    dates: str | None = None
    separator: str | None = None
    encoding: str | None = None
    rows: str | None = None
    missing: str | float | Sequence[float] | None = None
    scale: str | Sequence[float] | None = None
    features: str | Sequence[str] | None = None
    items: Any = None
    """A path or a frame, as is `users`."""
    users: Any = None
    min_item_ratings: int = 0
    min_user_ratings: int = 0
    holdout: Any = None
    """A path, a DataFrame, a Dataset, `stdin` or `none`."""
    split: str | None = None
    seed: int = 0
    keep_known: bool = False
    predictor: str | None = None
    model: str | Path | None = None
    plugins: Sequence[str | Path] = ()
    cache_dir: str | Path | None = None
    cache: bool = True
    precedent: Precedent | None = None
    """No user gives this. An update takes it from its model."""

    @classmethod
    def of_keywords(cls, data: Any, keywords: Mapping[str, Any]) -> Options:
        """From an API call, whose keywords are checked."""
        known = {own.name for own in fields(cls)} - {"data", "predictor", "model", "precedent"}
        for name in keywords.keys() - known:
            raise unknown("option", name, known)
        return cls(data, **keywords)

    @property
    def read_options(self) -> ReadOptions:
        """Those that readers are given."""
        columns = self.columns
        if isinstance(columns, Mapping):
            columns = [f"{role}={header}" for role, header in columns.items()]
        lists = _joined(self.missing, ","), _joined(self.scale, ":"), _joined(self.features, ",")
        plain = self.dates, self.separator, self.encoding, self.rows
        return ReadOptions(_joined(columns, ","), *plain, *lists, precedent=self.precedent)


def _joined(value: Any, separator: str) -> str | None:
    """A list as the command line spells it."""
    if isinstance(value, str | None):
        return value
    return separator.join(map(str, value)) or "none" if isinstance(value, Iterable) else str(value)
