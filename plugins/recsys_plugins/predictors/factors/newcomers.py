"""Learning the outlook from the first ratings of earlier newcomers.

Had the data ended earlier, some of the next ratings would have come from new users, or gone to
new items. A rating counts by how many such ends it would have followed closely.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from recsys_core import NO_TIME, Array, Dataset, Pairs, spans, totals
from recsys_plugins.predictors.factors.outlook import Outlook, Strangers
from recsys_plugins.predictors.factors.state import State

# These three are ages: shares of the ratings, counted back from the latest.
_HORIZON, _EARLIEST_END, _HALF_LIFE = 0.1, 0.8, 0.3
_TEMPER = 0.2  # the power of its count that a row's ratings are divided by
_FEW_NEWCOMERS = 3  # the average row counts as this many newcomers, for data that has hardly any
_LATEST = 0.3  # the part of new users' shares of the levels that comes from the latest ratings
_SHRINK = {"user": 20, "item": 10}  # of what a partner's own record says of its strangers
_HALF_KNOWN = 4  # an item with this many ratings has shed half of what its arrival says
_NEVER = np.iinfo(np.int64).max
_MOST_RATINGS, _ASKED = 4_000_000, 2000
_OTHER = {"user": "item", "item": "user"}


@dataclass(frozen=True)
class Ages:
    """Time as the data's own pace measures it: the share of the ratings that came later."""

    sample: Array
    """Times of ratings, in order."""

    def at(self, times: Array) -> Array:
        """The age of each time."""
        return np.asarray(1 - np.searchsorted(self.sample, times, "right") / len(self.sample))

    def recency(self, times: Array) -> Array:
        """A weight for each time, which falls from 1 with its age."""
        return np.asarray(0.5 ** (self.at(times) / _HALF_LIFE))


@dataclass(frozen=True)
class Newcomers:
    """Dated training ratings, each with its weight as a new user's and as a new item's."""

    train: Dataset
    end: int
    ages: Ages
    rows: Array
    weights: dict[str, Array]
    """For each side. They add up to 1."""
    arrivals: dict[str, Array]
    """For each side, the time of each index's first dated rating."""

    @classmethod
    def of(cls, train: Dataset) -> Newcomers | None:
        """None unless the ratings have a course in time."""
        if train.present is None:
            return None
        time = train.pairs.time
        rows = np.flatnonzero(time != NO_TIME)
        rows = rows[:: 1 + len(rows) // _MOST_RATINGS].copy()
        ages = Ages(np.sort(time[rows[:: 1 + len(rows) // 2000]]))
        arrivals = {side: _arrivals(train, side) for side in _OTHER}
        weights = {side: _weights(train, side, rows, ages, arrivals[side]) for side in _OTHER}
        return cls(train, train.present, ages, rows, weights, arrivals)

    def shares(self, side: str) -> Array:
        """Each index's share of this side's weight."""
        size = getattr(self.train, f"n_{side}s")
        return totals(getattr(self.train, side)[self.rows], size, self.weights[side])

    def outlook(
        self,
        state: State,
        shifts: dict[str, Array],
        drift: tuple[Array, Array],
        level: Array | None,
    ) -> Outlook:
        """`shifts` has the vector by which each side's newcomers exceed what their traits say."""
        users, items = (self._strangers(state, side, shifts[side]) for side in _OTHER)
        cuts = np.empty(0, np.float32) if state.thresholds is None else state.thresholds[-1]
        both_new = float(shifts["user"][1:] @ shifts["item"][1:])
        known_items = self._youth(), self._item_drift(state)
        outlook = Outlook(self.end, users, items, both_new, cuts, *drift, *known_items)
        if level is None:
            return outlook
        return replace(outlook, cuts=self._cuts(replace(state, outlook=outlook), level))

    def _youth(self) -> Array:
        """The sampler takes an item with few ratings for a rare one, but it may only be young."""
        first = self.arrivals["item"]
        recent = np.where(first == _NEVER, 0, self.ages.recency(first))
        return np.asarray(recent * _HALF_KNOWN / (_HALF_KNOWN + self.train.item_counts), np.float32)

    def _item_drift(self, state: State) -> Array:
        """The mean time effect on each item's recent ratings, and on one more that had none."""
        pairs, size = self.train.pairs[self.rows], self.train.n_items
        recent = self.ages.recency(pairs.time)
        effects = totals(pairs.item, size, recent * _time_effects(state, "item", pairs))
        return np.asarray(effects / (totals(pairs.item, size, recent) + 1), np.float32)

    def _strangers(self, state: State, side: str, shift: Array) -> Strangers:
        """People choose what to rate. So a partner's strangers are like those that it has had.

        A stranger adds the newcomers' shift, what their ratings usually have `beyond` the typical
        newcomer's score, and the partner's own shrunk `record` of that.
        """
        pairs, weight, other = self.train.pairs[self.rows], self.weights[side], _OTHER[side]
        own, partners = (getattr(state.vectors, f"{name}s") for name in (side, other))
        partner = getattr(pairs, other)

        def with_each_partner(vector: Array) -> Array:
            return np.asarray(vector[0] + partners[:, 1:] @ vector[1:].astype(np.float32))

        score = state.vectors.scores(pairs) - partners[partner, 0]
        score += _time_effects(state, side, pairs)
        typical = self.shares(side).astype(np.float32) @ own
        beyond = score - with_each_partner(typical)[partner]
        recent, usual = self.ages.recency(pairs.time), weight @ beyond
        departure = recent * (beyond - np.average(beyond, weights=recent))
        record = totals(partner, len(partners), departure)
        record /= totals(partner, len(partners), recent) + _SHRINK[side]

        unknown = replace(pairs, **{side: np.full(len(pairs), len(own) - 1, np.int32)})
        counted = state.uncertainty.variance(unknown) - state.uncertainty.variance(pairs)
        return Strangers(
            getattr(self.train, f"{side}_counts") == 0,
            (with_each_partner(shift) + usual + record).astype(np.float32),
            max(float(weight @ (np.square(beyond - usual) - counted)), 0.0),
        )

    def _cuts(self, state: State, level: Array) -> Array:
        """The thresholds that give new users' ratings their shares of each level.

        Habits change, and so may the steps on offer. So everyone's latest ratings have a say.
        """
        pairs = self.train.pairs[self.rows]
        latest = 0.5 ** (self.ages.at(pairs.time) / _HORIZON)
        latest *= self.train.user_counts[pairs.user] ** -_TEMPER
        weight = (1 - _LATEST) * self.weights["user"] + _LATEST * latest / latest.sum()
        items = np.arange(self.train.n_items)
        scores = state.score(Pairs.of(np.full(len(items), self.train.n_users - 1), items))
        # Items picked evenly in order of their scores stand for all, with hardly any luck.
        order = np.argsort(scores.mean)
        up_to = np.cumsum(totals(pairs.item, len(items), weight)[order])
        asked = order[np.searchsorted(up_to, (np.arange(_ASKED) + 0.5) / _ASKED)]
        mean, deviation = scores.mean[asked], np.sqrt(1 + scores.variance[asked])
        grid = np.linspace(np.min(mean - 5 * deviation), np.max(mean + 5 * deviation), 200)
        below = ndtr((grid[:, None] - mean) / deviation).mean(axis=1)
        # A level that nobody gave is as likely as one that half a rating did.
        shares = totals(level[self.rows], len(state.levels), weight) + 0.5 / len(weight)
        return np.asarray(np.interp(np.cumsum(shares)[:-1] / shares.sum(), below, grid), np.float32)


def _time_effects(state: State, side: str, pairs: Pairs) -> Array:
    """The sum of this side's time effects on each pair."""
    total = np.zeros(len(pairs))
    for effect in state.times:
        if effect.side == side:
            effect.add_to(pairs, total, np.zeros(len(pairs)))
    return total


def _arrivals(train: Dataset, side: str) -> Array:
    """The time of each index's first dated rating, or `_NEVER`."""
    index, time = getattr(train, side), train.pairs.time
    first = np.full(getattr(train, f"n_{side}s"), _NEVER)
    for span in spans(len(train)):
        np.minimum.at(first, index[span], np.where(time[span] == NO_TIME, _NEVER, time[span]))
    return first


def _weights(train: Dataset, side: str, rows: Array, ages: Ages, first: Array) -> Array:
    """How much each of these ratings says of this side's newcomers."""
    own, counts = getattr(train, side)[rows], getattr(train, f"{side}_counts")
    # An end counts if it lies before the row's first rating, and within the horizon of this one.
    age = ages.at(train.pairs.time[rows])
    ends = (np.minimum(age + _HORIZON, _EARLIEST_END) - ages.at(first)[own]).clip(0)
    weight = ends * 0.5 ** (age / _HALF_LIFE) * counts[own] ** -_TEMPER
    weight /= weight.sum() or 1
    # Kish's effective number of the newcomers, whose weights are uneven.
    newcomers = weight.sum() / (np.square(totals(own, len(counts), weight)).sum() or 1)
    average = 1 / counts[own]
    weight = newcomers * weight + _FEW_NEWCOMERS * average / average.sum()
    return np.asarray(weight / weight.sum())
