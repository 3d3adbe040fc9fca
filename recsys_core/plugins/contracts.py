"""What each kind of plugin promises. A plugin's fields are its options."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, get_args, get_origin

import numpy as np
from pydantic import ValidationInfo, field_validator

from recsys_core.data.arrays import Array
from recsys_core.data.dataset import Dataset, Pairs
from recsys_core.data.scale import Scale
from recsys_core.plugins import defaults, specs
from recsys_core.plugins.base import Plugin, option
from recsys_core.plugins.registry import Registry
from recsys_core.tables.options import ReadOptions, Source

if TYPE_CHECKING:
    from recsys_core.models.fitted import FittedModel
    from recsys_core.queries.model import Model
    from recsys_core.tables.table import Table


class _Contract(Plugin):
    """Reads what a spec can spell: `auto`, lists joined by `+`, and other predictors."""

    @field_validator("*", mode="before")
    @classmethod
    def _from_spec(cls, value: Any, info: ValidationInfo) -> Any:
        def predictor(spec: Any) -> Predictor:
            return (info.context or Registry()).predictors.make(spec)

        kind = cls.model_fields[info.field_name or ""].annotation
        if isinstance(value, str) and value == "auto" and type(None) in get_args(kind):
            return None
        if get_origin(kind) not in (list, tuple):
            return predictor(value) if kind is Predictor else value
        values = specs.split(value, "+") if isinstance(value, str) else value
        values = values if isinstance(values, list | tuple) else [values]
        return list(map(predictor, values)) if Predictor in get_args(kind) else values


class Reader(_Contract):
    """Knows one format: which files belong to a data set, and how they become a table."""

    kind: ClassVar[str] = "reader"

    def find(self, path: Path) -> Source | None:
        """The files of the data set at this file or folder, or None if it is not this format."""
        raise NotImplementedError

    def table(self, source: Source, options: ReadOptions) -> "Table | list[Table]":
        """The table in `source.ratings`, or all that it holds. By default: as `csv` reads it."""
        return Registry().readers.make(defaults.READER).table(source, options)

    def read(self, source: Source, options: ReadOptions) -> Dataset:
        """Only for a format that is no table, which then cannot serve as side files or pairs."""
        from recsys_core.plugins.reading import Reading  # it loads Arrow

        return Reading(Registry(), options).through_table(self, source, {})


class Predictor(_Contract):
    """Learns a state, and predicts ratings from it, or ranks items. The core does all else.

    One with `score_items` is a ranker. It also takes logs, and needs no `predict`.
    """

    kind: ClassVar[str] = "predictor"
    handles_unknown: ClassVar[bool] = False
    """Whether to be asked about ids without training ratings. If not, the core answers those."""
    thread_safe: ClassVar[bool] = False
    """Whether calls may run at the same time. Each class says so itself; it is not inherited."""
    ranks_new_items: ClassVar[bool] = False
    """Whether a ranker's lists may hold described items that nobody has met."""
    state_version: ClassVar[int] = 1

    @classmethod
    def is_ranker(cls) -> bool:
        """Whether it scores items from a history, and so can be fitted to a log."""
        return hasattr(cls, "score_items")

    @classmethod
    def predicts_ratings(cls) -> bool:
        """Whether it has a `predict`. Even so, it gives no ratings once fitted to a log."""
        return cls.predict is not Predictor.predict

    @classmethod
    def knows_state_in(cls, method: str) -> bool:
        """Whether it has this method from its own `fit`'s class on, and not from another's."""
        owners = (vars(kind) for kind in cls.__mro__)
        return method in next(own for own in owners if method in own or "fit" in own)

    def can_be_anonymous(self) -> bool:
        """Whether it and all of its members have an `anonymous` that holds for their options."""
        return self.knows_state_in("anonymous") and all(
            own.can_be_anonymous() for own in self.wrapped()
        )

    def wrapped(self) -> Iterator[Predictor]:
        """The predictors in its options, at any depth."""
        for _, value in self:
            for member in value if isinstance(value, list | tuple) else [value]:
                if isinstance(member, Predictor):
                    yield member
                    yield from member.wrapped()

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


class Evaluator(_Contract):
    """One metric of predicted ratings against held-out ones."""

    kind: ClassVar[str] = "evaluator"
    higher_is_better: ClassVar[bool] = False

    def check(self, scale: Scale) -> None:
        """Raise `RecsysError` if the metric has no meaning on this scale."""

    def score(self, actual: Array, predicted: Array, scale: Scale) -> Score:
        """The metric of these predictions, which are within the training data's scale."""
        raise NotImplementedError


class ChanceEvaluator(Evaluator):
    """One metric of the chances that a predictor states, against held-out ratings.

    Write `score_probabilities`. With `score_quantiles` too, it also serves a continuous scale.
    """

    @classmethod
    def takes_quantiles(cls) -> bool:
        """Whether it has a `score_quantiles`."""
        return cls.score_quantiles is not ChanceEvaluator.score_quantiles

    def score_probabilities(self, actual: Array, probabilities: Array, scale: Scale) -> Score:
        """The metric, from a row for each rating with the chance of each level of the scale."""
        raise NotImplementedError

    def score_quantiles(self, actual: Array, quantiles: Array, chances: Array) -> Score:
        """The metric, from a row for each rating with its quantile at each of the `chances`."""
        raise NotImplementedError


@dataclass(frozen=True)
class TopLists:
    """Recommendations for the test users, one row each, best first."""

    items: Array
    """Item indices, with -1 where there was nothing left to recommend."""
    hits: Array
    """Whether that item is relevant to the user: held out and, on ratings, rated highly."""
    relevant: Array
    """How many relevant items each user has."""
    catalogue: int
    """How many items the training data has. A list may also hold others."""
    train: Dataset | None = None
    """The training data, with one row for each pair."""


def known_mean(values: Array) -> float:
    """The mean of the values that are not NaN, or NaN if there are none."""
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan


class RankingEvaluator(Evaluator):
    """One metric of each test user's top `k` among the items that they do not have in training.

    Write `score_each` for a mean over users, and `score_lists` for anything else.
    """

    higher_is_better: ClassVar[bool] = True
    judges_catalogue: ClassVar[bool] = False
    """Whether it is about items. For a band of items it then sees all lists, with only those."""

    k: int = option(10, "length of each list", ge=1, le=1000)
    relevant: float | None = option(
        None, "least relevant rating or weight; auto is the scale's top quarter, or all of a log"
    )

    @classmethod
    def is_mean(cls) -> bool:
        """Whether the metric is the mean of `score_each`, so that no list is scored twice."""
        return cls.score_lists is RankingEvaluator.score_lists

    def score_each(self, lists: TopLists) -> Array:
        """A score for each list, or NaN for one that does not count."""
        raise NotImplementedError

    def score_lists(self, lists: TopLists) -> Score:
        """The metric of these lists, each of which is cut to `k` items."""
        return known_mean(self.score_each(lists))


@dataclass(frozen=True)
class Snapshot:
    """A model with the ratings that it was fitted to, and those held out."""

    model: "Model"
    train: Dataset
    test: Dataset | None = None


class CacheBuilder(_Contract):
    """Writes a model and its data in one file format, and may read the model back."""

    kind: ClassVar[str] = "cache builder"
    predictor: ClassVar[str | None] = None
    """The one predictor that the format can hold, if it cannot hold any."""

    def export(self, snapshot: Snapshot, folder: Path, registry: Registry) -> None:
        """Write files into an empty folder. The core moves them into place."""
        raise NotImplementedError

    def load(self, path: Path, registry: Registry) -> "tuple[FittedModel, Dataset | None] | None":
        """The model at this path with any answers it has, or None if it is not this format."""
        return None
