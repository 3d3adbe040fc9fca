"""Fits that are needed twice, alone and as a member, where no cache can hold them."""

from collections.abc import Sequence
from dataclasses import replace

from recsys_core.models.fitted import FittedModel
from recsys_core.plugins.contracts import Predictor


class SharedFits:
    """One fold's models in memory: only of those of these predictors that another one wraps."""

    def __init__(self, predictors: Sequence[Predictor] = ()) -> None:
        members = [member for predictor in predictors for member in predictor.wrapped()]
        self._wanted = [own for own in predictors if any(_same(own, other) for other in members)]
        self._models: list[FittedModel] = []

    def get(self, predictor: Predictor) -> FittedModel | None:
        """A copy of its model, if that was kept."""
        return next((replace(own) for own in self._models if _same(own.predictor, predictor)), None)

    def offer(self, model: FittedModel) -> None:
        """Keep the model if it will be needed again."""
        if any(_same(own, model.predictor) for own in self._wanted):
            self._models.append(replace(model))

    def clear(self) -> None:
        """Forget the models, as they belong to one fold."""
        self._models.clear()


def _same(one: Predictor, other: Predictor) -> bool:
    """Classes count too, since one that is not registered may have any name."""
    classes = [[type(own) for own in (top, *top.wrapped())] for top in (one, other)]
    return classes[0] == classes[1] and one.resolved() == other.resolved()
