"""A fitted predictor, with all that the core does around any predictor. It works by index."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from typing import Any, Self, cast

import numpy as np

from recsys_core.data.arrays import Array, find, pair_keys, spans, stable_order
from recsys_core.data.catalog import Catalog
from recsys_core.data.dataset import NO_PAIRS, Dataset, Pairs
from recsys_core.data.features import described_items
from recsys_core.data.histories import Histories, History
from recsys_core.data.interest import Interest
from recsys_core.data.notes import Layout
from recsys_core.data.popularity import popularity
from recsys_core.data.rows import Rows
from recsys_core.data.scale import Scale
from recsys_core.models.baseline import Baseline
from recsys_core.models.filling import FillOrder
from recsys_core.models.remainder import with_remainder
from recsys_core.plugins import defaults
from recsys_core.plugins.abilities import (
    Explains,
    GivesProbabilities,
    GivesQuantiles,
    Part,
    Ranks,
    Summarises,
)
from recsys_core.plugins.blame import calling
from recsys_core.plugins.contracts import Predictor
from recsys_core.runtime.errors import Option, RecsysError

_ROUNDING = 0.01  # enough for chances that were kept in half precision


@dataclass(eq=False, repr=False)
class FittedModel:
    """A predictor with its state, and what every model knows of its training data."""

    predictor: Predictor
    state: Any
    catalog: Catalog
    scale: Scale
    user_counts: Array
    item_counts: Array
    interest: Interest
    fallback: Baseline | None = None
    """For ids without training ratings, unless the predictor answers for them itself."""
    fit_seconds: float = 0.0
    codes: Sequence[float] = ()
    """The numbers that meant "not rated" in the training data, as they will in any holdout."""
    is_log: bool = False
    """Whether it was fitted to a log. `scale` is then that of the weights."""
    popularity: Array | None = None
    """Of each item, from 0 to 1. A ranker keeps it, to fill up its lists."""
    load_history: Callable[[], History] | None = None
    """The history is most of a large model, so it is read only when it is needed."""
    load_ranker: Callable[[], FittedModel] | None = None
    """For a predictor of ratings: a way to its `ranker` that is quicker than fitting one."""
    ranker: FittedModel | None = None
    """For a predictor of ratings, once it has been asked for lists: what proposes their items."""
    layout: Layout = field(default_factory=Layout)
    fitted_afresh_to: int | None = None
    """If updates have resumed it: the number of pairs at the fit that they started from."""
    is_anonymous: bool = False
    """Whether all that it knew of users has been removed. Its history is then empty."""
    sketches: Array | None = None
    """Only if it is anonymous: the `variety.sketches` of the history that it had."""
    nearest: Rows | None = None
    """Likewise, unless the predictor has item vectors: its `columns.nearest`."""

    @classmethod
    def of(cls, model: FittedModel) -> Self:
        """The same model as this class, on the same arrays."""
        return cls(*(getattr(model, own.name) for own in fields(model)))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.predictor.spec!r})"

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the history itself, as the way to it is a file or a cache."""
        state = {own.name: getattr(self, own.name) for own in fields(self)}
        history = self.load_history and partial(replace, self.history)
        return state | {"load_history": history, "load_ranker": None}

    @cached_property
    def history(self) -> History:
        """What each user did in the training data."""
        if self.load_history is None:
            raise RecsysError(
                f"this model holds no ratings. Use {Option('data')}, or a .npz model."
            )
        return self.load_history()

    def training_data(self, user: int | None = None) -> Dataset:
        """The training data in its `per_pair` form, from the history; or one user's part of it."""
        history, first = self.history, user or 0
        if user is not None:
            history = history.take(np.array([user]))
        rated, unrated, earlier = history.rated, history.unrated, history.earlier
        return Dataset(
            rated.row if user is None else np.full(len(rated.index), user, np.int32),
            rated.index,
            rated.value,
            history.time,
            self.catalog,
            unrated=Pairs.of(unrated.row + first, unrated.index) if unrated else NO_PAIRS,
            earlier=Pairs.of(earlier.row + first, earlier.index, earlier.value)
            if earlier
            else NO_PAIRS,
            codes=list(self.codes),
            parent_scale=self.scale,
            is_log=self.is_log,
            has_weights=self.is_log,
            layout=self.layout,
        )

    def summary(self) -> dict[str, float | str]:
        """What was fitted: the spec, the counts, the scale, and what the predictor adds."""
        facts: dict[str, float | str] = {
            "predictor": self.predictor.spec,
            "pairs" if self.is_log else "ratings": int(self.item_counts.sum()),
            "users": int(np.count_nonzero(self.user_counts)),
            "items": int(np.count_nonzero(self.item_counts)),
        }
        if not self.is_log:
            facts["scale"] = str(self.scale)
        if isinstance(self.predictor, Summarises):
            with calling(self.predictor):
                facts |= self.predictor.summary(self.state)
        return facts

    @property
    def gives_ratings(self) -> bool:
        """Whether it predicts ratings. If not, it only ranks."""
        return self.predictor.predicts_ratings() and not self.is_log

    def predict_pairs(self, pairs: Pairs) -> Array:
        """float64 ratings within the scale. An index past the catalogue is an unknown id."""
        check_gives_ratings(self.predictor, is_log=self.is_log)
        pairs = self._within_catalog(pairs)
        if self.fallback is None or not np.count_nonzero(unknown := self.falls_back(pairs)):
            return self.scale.clip(self._asked(pairs))
        predictions = self.fallback.predict(pairs)
        predictions[~unknown] = self._asked(pairs[~unknown])
        return self.scale.clip(predictions)

    def _asked(self, pairs: Pairs) -> Array:
        if not (count := len(pairs)):
            return np.empty(0)
        with calling(self.predictor):
            return self.checked(self.predictor.predict(self.state, pairs), count)

    def probabilities(self, pairs: Pairs) -> Array:
        """For each pair, the chance of each level of the scale."""
        check_gives_ratings(self.predictor, is_log=self.is_log)
        check_gives_probabilities(self.predictor, self.scale)
        assert isinstance(self.predictor, GivesProbabilities)
        if not len(pairs):
            return np.empty((0, len(self.scale.levels)))
        with calling(self.predictor):
            chances = self.predictor.probabilities(self.state, self._within_catalog(pairs))
            values = self.checked(chances, len(pairs), len(self.scale.levels))
        if values.min() < -_ROUNDING or np.abs(values.sum(axis=1) - 1).max() > _ROUNDING:
            cause = "probabilities that are negative, or do not add up to 1"
            raise RecsysError(f"predictor {self.predictor.name!r} returned {cause}. Correct it.")
        return values

    def quantiles(self, pairs: Pairs, chances: Array) -> Array:
        """For each pair, the value on the scale that its rating stays within with each chance."""
        check_gives_ratings(self.predictor, is_log=self.is_log)
        if not isinstance(self.predictor, GivesQuantiles):
            raise lacks(self.predictor, "quantiles")
        if not len(pairs):
            return np.empty((0, len(chances)))
        asked = self._within_catalog(pairs), np.array(chances, np.float64)
        with calling(self.predictor):
            values = self.predictor.quantiles(self.state, *asked)
            return self.scale.clip(self.checked(values, len(pairs), len(chances)))

    def parts(self, pair: Pairs) -> list[Part]:
        """Terms that add up to the prediction for one pair."""
        prediction = float(self.predict_pairs(pair)[0])
        if self.fallback and self.falls_back(pair)[0]:
            parts = self.fallback.explain(pair)
        elif isinstance(self.predictor, Explains):
            with calling(self.predictor):
                parts = self.predictor.explain(self.state, pair, self.catalog)
        else:
            parts = [Part(self.predictor.name, prediction)]
        low, high = self.scale.low, self.scale.high
        label = "clipping to the scale" if prediction in (low, high) else None
        return with_remainder(parts, prediction, 1e-6 * (high - low), label)

    def score_items(self, histories: Histories) -> Array:
        """A ranker's float32 score of every item for each history, in a new array."""
        predictor = self.predictor
        with calling(predictor):
            scores = cast(Ranks, predictor).score_items(self.state, histories)
            scores = self.checked(scores, len(histories), len(self.item_counts), kind=np.float32)
        if not ((flags := scores.flags).owndata and flags.carray):
            scores = scores.copy()
        if not predictor.handles_unknown:
            scores[histories.counts == 0] = 0
        return scores

    @cached_property
    def fill_order(self) -> FillOrder:
        """The items that a ranker can list, in the order that settles its equal scores."""
        wanted, listable = self.popularity, self.item_counts > 0
        if wanted is None:
            wanted = popularity(self.history.of_everyone(self.interest), len(listable))
        if self.predictor.ranks_new_items:
            listable |= described_items(self.catalog)
        return FillOrder.of(wanted, listable, self.catalog.items)

    def falls_back(self, pairs: Pairs) -> Array:
        """A mask of the pairs whose user or item has no training rating."""
        users, items = self._without_ratings
        mask: Array = users.take(pairs.user, mode="clip") | items.take(pairs.item, mode="clip")
        return mask

    @cached_property
    def _without_ratings(self) -> tuple[Array, Array]:
        return self.user_counts == 0, self.item_counts == 0

    def trained_on(self, pairs: Pairs) -> Array:
        """A mask of the pairs that have a training rating."""
        rated, asked = self.history.rated, pair_keys(pairs.user, pairs.item)
        users = np.flatnonzero(np.bincount(pairs.user, minlength=len(rated))[: len(rated)])
        trained = np.zeros(len(pairs), bool)
        order = stable_order(pairs.user)
        ends = np.searchsorted(pairs.user[order], np.append(users, len(rated)))
        for span in spans(len(users), 1 << 10):  # a few histories at a time sort within the cache
            own, rows = rated.take(users[span]), order[ends[span.start] : ends[span.stop]]
            trained[rows] = (
                find(np.sort(pair_keys(users[span][own.row], own.index)), asked[rows]) >= 0
            )
        return trained

    def _within_catalog(self, pairs: Pairs) -> Pairs:
        user = np.minimum(pairs.user, self.catalog.users.unknown)
        return Pairs(user, np.minimum(pairs.item, self.catalog.items.unknown), np.array(pairs.time))

    def checked(self, result: Any, *shape: int, kind: type = np.float64) -> Array:
        """What the predictor returned, provided that it is finite and of the right shape."""
        values: Array = np.asarray(result, kind)
        if values.shape != shape:
            cause = f"the wrong length: shape {values.shape} instead of {shape}"
        elif np.count_nonzero(np.isfinite(values)) < values.size:
            cause = "NaN or infinity"
        else:
            return values
        raise RecsysError(f"predictor {self.predictor.name!r} returned {cause}. Correct it.")


def check_gives_ratings(predictor: Predictor, *, is_log: bool) -> None:
    """Refuse to ask a log, or a predictor that only ranks, for ratings."""
    if is_log:
        raise RecsysError(
            "the data is a log, which has no ratings to predict. It works with recommend, "
            "similar, explain, evaluate, tune, report, split and build. If one of its columns "
            f"is a rating, name it with {Option('columns', 'rating=NAME')}."
        )
    if not predictor.predicts_ratings():
        able = Option("predictor", defaults.PREDICTOR["predict"])
        raise RecsysError(
            f"{predictor.name} only ranks items, and predicts no ratings. Use it with recommend "
            f"or a metric of lists, or use {able}."
        )


def gives_probabilities(predictor: Predictor, scale: Scale) -> bool:
    """Whether it states the chance of each step of this scale."""
    return bool(scale.levels) and isinstance(predictor, GivesProbabilities)


def gives_chances(predictor: Predictor, scale: Scale) -> bool:
    """Whether it says how sure it is on this scale, by probabilities or by quantiles."""
    return gives_probabilities(predictor, scale) or isinstance(predictor, GivesQuantiles)


def check_gives_probabilities(predictor: Predictor, scale: Scale) -> None:
    """Refuse to ask for the chances of steps where there are none."""
    if not isinstance(predictor, GivesProbabilities):
        raise lacks(predictor, "probabilities")
    if not scale.levels:
        raise RecsysError("a continuous scale has no probabilities. Leave them out.")


def lacks(predictor: Predictor, what: str) -> RecsysError:
    """The error for a predictor that does not give what the default one does."""
    able = Option("predictor", defaults.PREDICTOR["predict"])
    return RecsysError(f"{predictor.name} gives no {what}. Use {able}.")
