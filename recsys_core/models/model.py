"""A fitted predictor, with all that the core does around any predictor."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from recsys_core.data.arrays import Array
from recsys_core.data.catalog import Catalog
from recsys_core.data.dataset import Pairs
from recsys_core.data.rows import Rows
from recsys_core.data.scale import Scale
from recsys_core.models.baseline import Baseline
from recsys_core.plugins.abilities import Explains, GivesProbabilities, Part, Summarises
from recsys_core.plugins.blame import calling
from recsys_core.plugins.contracts import Predictor
from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.threads import cached_property

if TYPE_CHECKING:
    import pandas as pd

    from recsys_core.models.titles import TitleIndex


@dataclass(frozen=True, eq=False)
class Basis:
    """What every model knows of its training data."""

    catalog: Catalog
    scale: Scale
    user_counts: Array
    item_counts: Array
    fallback: Baseline | None = None


@dataclass(eq=False, repr=False)
class Model:
    predictor: Predictor
    state: Any
    basis: Basis
    fit_seconds: float = 0.0
    load_history: Callable[[], Rows] | None = None

    def __repr__(self) -> str:
        return f"Model({self.predictor.spec!r})"

    # By id, for people.

    def predict(self, users: Any, items: Any = None, times: Any = None, **options: Any) -> Any:
        """Ratings for ids: an array, or a float for one pair.

        Given a DataFrame of pairs alone, return it with a `prediction` column; pass
        `probabilities=True` for one more column for each rating.
        """
        from recsys_core.running import queries

        if items is None:
            return queries.predict_frame(self, users, **options)
        if options:
            raise RecsysError(f"{', '.join(options)}: only for a DataFrame of pairs. Pass one.")
        return queries.predict_ids(self, users, items, times)

    def recommend(
        self,
        user: Any = None,
        n: int = 10,
        *,
        ratings: Mapping[Any, float] | None = None,
        genre: str | list[str] | None = None,
    ) -> "pd.DataFrame":
        """The best unseen items for one user, several, all (None), or a new person's `ratings`."""
        from recsys_core.models import recommending

        genres = [genre] if isinstance(genre, str) else genre or []
        lists = recommending.recommend(self, user, n, ratings, genres)
        return _frame([row for rows in lists for row in rows], recommending.COLUMNS)

    def similar(self, title: Any, n: int = 10) -> "pd.DataFrame":
        """The items nearest to a title or an id."""
        from recsys_core.models import similarity

        return _frame(similarity.similar(self, title, n), similarity.COLUMNS)

    def explain(self, user: Any, item: Any, time: Any = None) -> "pd.DataFrame":
        """The parts of one prediction. The `value` column adds up to it."""
        from recsys_core.models import explaining

        return _frame(explaining.explain(self, user, item, time), explaining.COLUMNS)

    def summary(self) -> dict[str, float | str]:
        """What was fitted."""
        facts: dict[str, float | str] = {
            "predictor": self.predictor.spec,
            "ratings": int(self.basis.item_counts.sum()),
            "users": int(np.count_nonzero(self.basis.user_counts)),
            "items": int(np.count_nonzero(self.basis.item_counts)),
            "scale": str(self.basis.scale),
        }
        if isinstance(self.predictor, Summarises):
            with calling(self.predictor):
                facts |= self.predictor.summary(self.state)
        return facts

    def save(self, path: str | Path) -> None:
        """Write one self-contained `.npz` file."""
        from recsys_core.models.files import save_model

        save_model(self, Path(path))

    # By index, for the core and for predictors that wrap this one.

    def predict_pairs(self, pairs: Pairs) -> Array:
        """float64 ratings within the scale. An index past the catalogue is an unknown id."""
        pairs = self.within_catalog(pairs)
        if self.basis.fallback is None:
            return self.basis.scale.clip(self._asked(pairs))
        known = ~self.falls_back(pairs)
        predictions = self.basis.fallback.predict(pairs)
        predictions[known] = self._asked(pairs[known])
        return self.basis.scale.clip(predictions)

    def _asked(self, pairs: Pairs) -> Array:
        if not len(pairs):
            return np.empty(0)
        with calling(self.predictor):
            return self.checked(self.predictor.predict(self.state, pairs), len(pairs))

    def probabilities(self, pairs: Pairs) -> Array:
        """For each pair, the chance of each level of the scale."""
        if not isinstance(self.predictor, GivesProbabilities):
            raise RecsysError(f"{self.predictor.name} gives no probabilities. Use -p bayes.")
        if not self.basis.scale.levels:
            raise RecsysError(
                "this scale is continuous, so it has no probabilities. Leave them out."
            )
        with calling(self.predictor):
            chances = self.predictor.probabilities(self.state, self.within_catalog(pairs))
            return self.checked(chances, len(pairs), len(self.basis.scale.levels))

    def parts(self, pair: Pairs) -> list[Part]:
        """Terms that add up to the prediction for one pair."""
        prediction = float(self.predict_pairs(pair)[0])
        if self.basis.fallback and self.falls_back(pair)[0]:
            parts = self.basis.fallback.explain(pair)
        elif isinstance(self.predictor, Explains):
            with calling(self.predictor):
                parts = self.predictor.explain(self.state, pair, self.basis.catalog)
        else:
            parts = [Part(self.predictor.name, prediction)]
        rest = prediction - sum(part.value for part in parts)
        at_edge = prediction in (self.basis.scale.low, self.basis.scale.high)
        label = "clipping to the scale" if at_edge else "everything else"
        if parts and abs(rest) <= 1e-6 * (self.basis.scale.high - self.basis.scale.low):
            return [replace(parts[0], value=parts[0].value + rest), *parts[1:]]  # only rounding
        return [*parts, Part(label, rest)]

    def falls_back(self, pairs: Pairs) -> Array:
        """A mask of the pairs whose user or item has no training rating."""
        users = self.basis.user_counts.take(pairs.user, mode="clip")
        mask: Array = (users == 0) | (self.basis.item_counts.take(pairs.item, mode="clip") == 0)
        return mask

    def within_catalog(self, pairs: Pairs) -> Pairs:
        catalog = self.basis.catalog
        user = np.minimum(pairs.user, catalog.users.unknown)
        return Pairs(user, np.minimum(pairs.item, catalog.items.unknown), np.array(pairs.time))

    def checked(self, result: Any, *shape: int, kind: type = np.float64) -> Array:
        """What the predictor returned, provided that it is finite and of the right shape."""
        values: Array = np.asarray(result, kind)
        if values.shape != shape:
            cause = f"the wrong length: shape {values.shape} instead of {shape}"
        elif not np.isfinite(values).all():
            cause = "NaN or infinity"
        else:
            return values
        raise RecsysError(f"predictor {self.predictor.name!r} returned {cause}. Correct it.")

    @cached_property
    def history(self) -> Rows:
        """The training ratings of each user."""
        if self.load_history is None:
            raise RecsysError("this model holds no ratings. Use --data, or a .npz model file.")
        history, self.load_history = self.load_history(), None
        return history

    @property
    def has_history(self) -> bool:
        return self.load_history is not None or "history" in vars(self)

    @cached_property
    def titles(self) -> "TitleIndex":
        from recsys_core.models.titles import TitleIndex

        return TitleIndex(self.basis.catalog, self.basis.item_counts)


def _frame(rows: list[dict[str, Any]], columns: list[str]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(rows, columns=columns)
