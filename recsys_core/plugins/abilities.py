"""Optional abilities. A plugin has one if it has the method; none needs to be inherited."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, Any, Protocol, runtime_checkable

from recsys_core.data.anonymiser import Anonymiser
from recsys_core.data.arrays import Array
from recsys_core.data.catalog import Catalog
from recsys_core.data.dataset import Dataset, Pairs
from recsys_core.data.histories import Histories
from recsys_core.tables.options import ReadOptions

if TYPE_CHECKING:
    from recsys_core.models.fitted import FittedModel
    from recsys_core.tables.table import Table


@dataclass(frozen=True)
class Part:
    """One term of a prediction."""

    label: str
    value: float
    weight: float | None = None


@runtime_checkable
class Ranks(Protocol):
    """Orders items by scores of its own, from a history alone."""

    def score_items(self, state: Any, histories: Histories) -> Array:
        """A score for every item, for each history. 0 means that nothing speaks for the item."""


@runtime_checkable
class GivesReasons(Protocol):
    """A ranker that can share out a score among the entries of a history."""

    def contributions(self, state: Any, history: Histories, items: Array) -> Array:
        """For one history: what each entry (row) adds to each of these items (column)."""


@runtime_checkable
class ExplainsScore(Protocol):
    """A ranker whose score has other parts than the entries of a history."""

    def explain_score(self, state: Any, history: Histories, item: int) -> list[Part]:
        """Parts that add up to one item's score for one history, or none to use its entries."""


@runtime_checkable
class FoldsIn(Protocol):
    """Predicts for a person who is not in the data, with no refit."""

    def fold_in(self, state: Any, items: Array, ratings: Array) -> Array:
        """The rating of every item by a new person. Without it, they count as an unknown user."""


@runtime_checkable
class HasItemVectors(Protocol):
    """Places items in a space where near means alike."""

    def item_vectors(self, state: Any) -> Array:
        """A dense or sparse row for each item, to compare by cosine. Without it, columns are."""


@runtime_checkable
class Explains(Protocol):
    """Breaks a prediction into named terms."""

    def explain(self, state: Any, pair: Pairs, catalog: Catalog) -> list[Part]:
        """Parts that add up to one pair's prediction. Without it, there is a single part."""


@runtime_checkable
class GivesProbabilities(Protocol):
    """Knows how sure it is, on a scale with steps."""

    def probabilities(self, state: Any, pairs: Pairs) -> Array:
        """For each pair, the chance of each level of the scale. Without it, they are refused."""


@runtime_checkable
class GivesQuantiles(Protocol):
    """Knows how sure it is, on any scale."""

    def quantiles(self, state: Any, pairs: Pairs, chances: Array) -> Array:
        """For each pair (row), the value that its rating stays within with each chance (column).

        Each chance lies between 0 and 1. The core clips the values to the scale.
        """


@runtime_checkable
class Summarises(Protocol):
    """Has facts of its own to tell about a fit."""

    def summary(self, state: Any) -> Mapping[str, float | str]:
        """What `recsys build` prints of the fit."""


@runtime_checkable
class Resumes(Protocol):
    """Fits grown data more quickly by starting from an earlier fit."""

    def resume(self, before: "FittedModel", train: Dataset) -> Any:
        """The state for `train`, which is the data of `before` with some rows added or replaced.

        Ids keep their indices and new ones follow, so the old unknown index may be a new id's.
        """


@runtime_checkable
class Anonymises(Protocol):
    """Can do without all that it knows of single users."""

    def anonymous(self, state: Any, anonymiser: Anonymiser) -> Any:
        """The state, with each array by user or by item put through the anonymiser."""


@runtime_checkable
class HasQuickerForm(Protocol):
    """Can trade a little accuracy for time."""

    def quicker(self) -> Any:
        """Options that predict much the same in less time, for the extra fits of `blend`."""


@runtime_checkable
class HoldsText(Protocol):
    """A reader of zipped documents, in which a probe or an expected file may have been saved."""

    def text(self, stream: IO[bytes], name: str) -> bytes | None:
        """The document's lines, or None if it is not this format."""


@runtime_checkable
class Reshapes(Protocol):
    """A reader of a shape that any format can hold, such as a sheet of users by items."""

    def reshape(self, table: "Table", options: ReadOptions) -> "Table | None":
        """The table with one row for each rating, or None if it does not have this shape."""
