"""The members fitted to some ratings, with all that the stacker may know of those ratings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recsys_core import Array, Baseline, Dataset, FittedModel, Pairs, Predictor, fit_model
from recsys_plugins.predictors.stacking.profiles import profiles
from recsys_plugins.predictors.stacking.timeline import Timeline


@dataclass(frozen=True)
class Opinions:
    predictions: Array
    """One column for each member."""
    inputs: Array
    regime: Array


@dataclass(frozen=True)
class Panel:
    members: list[FittedModel]
    users: Array
    items: Array
    timeline: Timeline

    @classmethod
    def fit(cls, members: Sequence[Predictor], train: Dataset) -> "Panel":
        models = [fit_model(member, train) for member in members]
        baseline = Baseline.fit(train)
        error = train.rating - baseline.predict(train.pairs)
        return cls(models, *profiles(train, baseline), Timeline.of(train, error))

    def consult(self, pairs: Pairs) -> Opinions:
        predictions = np.column_stack([model.predict_pairs(pairs) for model in self.members])
        lead, user, item = predictions[:, :1], self.users[pairs.user], self.items[pairs.item]
        columns = [
            lead,
            predictions[:, 1:] - lead,
            lead - user[:, 1:2],
            lead - item[:, 1:2],
            user,
            item,
        ]
        if len(self.timeline.time):
            untimed = self.members[0].predict_pairs(Pairs.of(pairs.user, pairs.item))
            columns += [lead - untimed[:, None], self.timeline.features(pairs, lead[:, 0].copy())]
        inputs = np.hstack(columns, dtype=np.float32)
        return Opinions(predictions, inputs, self.timeline.regime(pairs))
