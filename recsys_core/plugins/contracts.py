"""What each kind of plugin promises. A plugin's fields are its options."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from recsys_core.data.arrays import Array
from recsys_core.data.dataset import Dataset, Pairs
from recsys_core.data.scale import Scale
from recsys_core.plugins import specs
from recsys_core.reading.options import ReadOptions, Source

if TYPE_CHECKING:
    from recsys_core.models.model import Model
    from recsys_core.plugins.registry import Registry


def option(default: Any, description: str, **limits: Any) -> Any:
    """Declare an option. `limits` are pydantic's, such as `ge=0`."""
    return Field(default=default, description=description, **limits)


class Plugin(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", validate_default=True, defer_build=True, allow_inf_nan=False
    )
    name: ClassVar[str]

    @field_validator("*", mode="before")
    @classmethod
    def _from_spec(cls, value: Any, info: ValidationInfo) -> Any:
        """Read what a spec can spell: `auto`, lists joined by `+`, and other predictors."""
        kind = cls.model_fields[info.field_name or ""].annotation
        if isinstance(value, str) and value == "auto" and type(None) in get_args(kind):
            return None
        if get_origin(kind) not in (list, tuple):
            return _predictor(value, info.context) if kind is Predictor else value
        values = specs.split(value, "+") if isinstance(value, str) else value
        values = values if isinstance(values, list | tuple) else [values]
        members = Predictor in get_args(kind)
        return [_predictor(member, info.context) for member in values] if members else values

    @property
    def spec(self) -> str:
        """The shortest text that names this plugin with these options."""
        spelt = {key: specs.spell(value) for key, value in self}
        fields = type(self).model_fields
        changed = [f"{k}={v}" for k, v in spelt.items() if v != specs.spell(fields[k].default)]
        return f"{self.name}:{','.join(changed)}" if changed else self.name

    def resolved(self) -> dict[str, Any]:
        """The name and every option as JSON values, nested predictors included."""

        def plain(value: Any) -> Any:
            if isinstance(value, list | tuple):
                return [plain(member) for member in value]
            return value.resolved() if isinstance(value, Plugin) else value

        return {"name": self.name, "options": {key: plain(value) for key, value in self}}


def _predictor(value: Any, registry: "Registry | None") -> "Predictor":
    from recsys_core.plugins.registry import Registry

    return (registry or Registry()).predictors.make(value)


class Reader(Plugin):
    def find(self, path: Path) -> Source | None:
        """The files of the data set at this file or folder, or None if it is not this format."""
        raise NotImplementedError

    def read(self, source: Source, options: ReadOptions) -> Dataset:
        """By default, as any table: delimited text, `movie:` blocks, a workbook or Parquet."""
        from recsys_core.reading.ratings import read_ratings

        return read_ratings(source, options)


class Predictor(Plugin):
    handles_unknown: ClassVar[bool] = False
    """Whether to be asked about ids without training ratings. If not, the core answers those."""
    thread_safe: ClassVar[bool] = False
    """Whether calls may run at the same time. Each class says so itself; it is not inherited."""
    state_version: ClassVar[int] = 1

    def fit(self, train: Dataset) -> Any:
        """Return a dataclass of arrays, JSON values and child models. Annotate its type."""
        raise NotImplementedError

    def predict(self, state: Any, pairs: Pairs) -> Array:
        """One rating for each pair. The core clips them to the scale."""
        raise NotImplementedError

    def check(self, train: Dataset) -> None:
        """Raise `RecsysError` if this data cannot be fitted. It is called before any fitting."""

    def memory(self, train: Dataset) -> float:
        """The bytes that `fit` needs beyond the data, so that a hopeless fit is refused."""
        return 0

    def migrate(self, fields: dict[str, Any], version: int) -> dict[str, Any]:
        """Turn a saved state's fields from `version` into those of `version + 1`."""
        raise NotImplementedError


Score = float | Mapping[str, float]
"""One number, or one for each label, such as each rating."""


class Evaluator(Plugin):
    higher_is_better: ClassVar[bool] = False

    def check(self, scale: Scale) -> None:
        """Raise `RecsysError` if the metric has no meaning on this scale."""

    def score(self, actual: Array, predicted: Array, scale: Scale) -> Score:
        raise NotImplementedError


@dataclass(frozen=True)
class TopLists:
    """Recommendations for the test users, one row each, best first."""

    items: Array
    """Item indices, with -1 where there was nothing left to recommend."""
    hits: Array
    """Whether the user's held-out rating of that item is relevant."""
    relevant: Array
    """How many relevant held-out ratings each user has."""
    catalogue: int
    """How many items have a training rating."""


class RankingEvaluator(Evaluator):
    higher_is_better: ClassVar[bool] = True

    k: int = option(10, "length of each list", ge=1, le=1000)
    relevant: float | None = option(None, "least relevant rating; auto is the scale's top quarter")

    def score_lists(self, lists: TopLists) -> Score:
        raise NotImplementedError


@dataclass(frozen=True)
class Snapshot:
    """A model with the ratings that it was fitted to, and those held out."""

    model: "Model"
    train: Dataset
    test: Dataset | None = None


class CacheBuilder(Plugin):
    predictor: ClassVar[str | None] = None
    """The one predictor that the format can hold, if it cannot hold any."""

    def export(self, snapshot: Snapshot, folder: Path, registry: "Registry") -> None:
        """Write files into an empty folder. The core moves them into place."""
        raise NotImplementedError

    def load(self, path: Path, registry: "Registry") -> "tuple[Model, Dataset | None] | None":
        """The model at this path with any answers it has, or None if it is not this format."""
        return None
