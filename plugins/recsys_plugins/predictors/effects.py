"""`effects`: a readable baseline. `terms.py` has each kind of effect."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from recsys_core import Anonymiser, Array, Catalog, Dataset, Pairs, Part, Predictor, option
from recsys_plugins.predictors.terms import TERMS, Effect, Features, TermName


@dataclass(frozen=True)
class State:
    """Each term's effect by the term's name, and what the terms group items by."""

    mean: float
    features: Features
    effects: dict[str, Effect]


class Effects(Predictor):
    """The mean plus one shrunk effect for each term, fitted in order.

    effect = Σ residuals of the group / (count + shrink). A term that is named again is
    estimated again, given all the others.
    """

    name = "effects"
    handles_unknown = thread_safe = True

    terms: list[TermName] = option("item+user", "what ratings are grouped by", min_length=1)
    shrink: list[Annotated[float, Field(ge=0)]] = option(5.0, "one number, or one for each term")

    @model_validator(mode="after")
    def _one_shrink_each(self) -> Self:
        if len(self.shrink) not in (1, len(self.terms)):
            raise ValueError(f"shrink needs one number, or one for each of {len(self.terms)} terms")
        return self

    @property
    def _steps(self) -> list[tuple[str, float]]:
        return list(zip(self.terms, self.shrink * len(self.terms), strict=False))

    def check(self, train: Dataset) -> None:
        for name in self.terms:
            TERMS[name].check(name, train)

    def memory(self, train: Dataset) -> float:
        return len(train) * (24 if set(self.terms) <= {"user", "item"} else 70)

    def fit(self, train: Dataset) -> State:
        state = State(train.mean, Features.of(train.catalog, self.terms), {})
        pairs, residual = train.pairs, train.rating - np.float64(train.mean)
        for step, (name, shrink) in enumerate(self._steps, 1):
            if name in state.effects:
                residual += TERMS[name].at(state.effects[name], pairs, state.features)
            state.effects[name] = TERMS[name].fit(train, residual, shrink, state.features)
            if step < len(self.terms):
                residual -= TERMS[name].at(state.effects[name], pairs, state.features)
        return state

    def predict(self, state: State, pairs: Pairs) -> Array:
        return np.asarray(state.mean + sum(_effects(state, pairs).values()))

    def explain(self, state: State, pair: Pairs, catalog: Catalog) -> list[Part]:
        parts = [Part(f"{name} effect", value[0]) for name, value in _effects(state, pair).items()]
        return [Part("mean", state.mean), *parts]

    def fold_in(self, state: State, items: Array, ratings: Array) -> Array:
        """The stored effects for an unknown user, and the person's own on what they leave."""
        genres = state.features.combination
        stranger = np.full(len(genres), state.features.unknown_user)
        predictions = self.predict(state, Pairs.of(stranger, np.arange(len(genres))))
        for name, shrink in dict(self._steps).items():
            if name in ("user", "user-genres"):
                group = genres * (name == "user-genres")
                sums = np.bincount(group[items], ratings - predictions[items], len(genres))
                counts = np.bincount(group[items], minlength=len(genres))
                predictions += (sums / np.maximum(counts + shrink, 1e-12))[group]
        return predictions

    def can_be_anonymous(self) -> bool:
        """`item-week` keeps each rating's residual and time."""
        return "item-week" not in self.terms and super().can_be_anonymous()

    def anonymous(self, state: State, anonymiser: Anonymiser) -> State:
        effects = {
            name: TERMS[name].anonymous(own, anonymiser) for name, own in state.effects.items()
        }
        release = anonymiser.items(state.features.release)
        combination = anonymiser.items(state.features.combination)
        return State(state.mean, Features(release, combination, unknown_user=0), effects)

    def summary(self, state: State) -> dict[str, float]:
        return {"mean": state.mean}


def _effects(state: State, pairs: Pairs) -> dict[str, Array]:
    return {name: TERMS[name].at(own, pairs, state.features) for name, own in state.effects.items()}
