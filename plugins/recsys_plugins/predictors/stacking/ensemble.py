"""The members fitted to some ratings, with all that the stacker may know of those ratings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recsys_core import Array, Baseline, Dataset, FittedModel, Pairs
from recsys_plugins.predictors.stacking.profiles import profiles
from recsys_plugins.predictors.stacking.timeline import Timeline


@dataclass(frozen=True)
class Votes:
    """What the members predict for some pairs, with the trees' inputs and each pair's regime."""

    predictions: Array
    """One column for each member."""
    inputs: Array
    regime: Array


@dataclass(frozen=True)
class Ensemble:
    """Fitted members, with the profiles of users and items and the timeline of their data."""

    members: list[FittedModel]
    users: Array
    items: Array
    timeline: Timeline

    @classmethod
    def of(cls, members: Sequence[FittedModel], train: Dataset) -> Ensemble:
        """From members that were fitted to these ratings."""
        baseline = Baseline.fit(train)
        error = train.rating - baseline.predict(train.pairs)
        return cls(list(members), *profiles(train, baseline), Timeline.of(train, error))

    def vote(self, pairs: Pairs) -> Votes:
        """Ask every member. The trees see the others as departures from the first."""
        predictions = np.column_stack([model.predict_pairs(pairs) for model in self.members])
        lead, user, item = predictions[:, :1], self.users[pairs.user], self.items[pairs.item]
        departures = [predictions[:, 1:] - lead, lead - user[:, 1:2], lead - item[:, 1:2]]
        columns = [lead, *departures, user, item]
        if len(self.timeline.time):
            untimed = self.members[0].predict_pairs(Pairs.of(pairs.user, pairs.item))
            columns += [lead - untimed[:, None], self.timeline.features(pairs, lead[:, 0].copy())]
        inputs = np.hstack(columns, dtype=np.float32)
        return Votes(
            predictions,
            inputs,
            self.timeline.regime(pairs, self.members[0].user_counts[pairs.user] == 0),
        )
