"""`offsets`: the closed-form predictor behind expected files."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from recsys_core import (
    Anonymiser,
    Array,
    Catalog,
    Dataset,
    Pairs,
    Part,
    Predictor,
    map_spans,
    option,
    totals,
)

TERMS = ("customer", "movie", "age")
_SPAN = 1 << 16


@dataclass(frozen=True)
class State:
    """The means and years behind the three terms, and the terms' weights."""

    mean: float
    customer_means: Array
    movie_means: Array
    release_years: Array
    mean_age: float
    weights: Array

    def terms(self, pairs: Pairs) -> list[Array]:
        """The customer's offset, the movie's, and the movie's age, before weighting."""
        age = pairs.year - self.release_years.take(pairs.item)
        return [
            self.customer_means.take(pairs.user) - self.mean,
            self.movie_means.take(pairs.item) - self.mean,
            np.where(np.isnan(age), self.mean_age, age),
        ]


class Offsets(Predictor):
    """The mean plus weighted customer, movie and age offsets.

    μ + w₁·(customer mean − μ) + w₂·(movie mean − μ) + w₃·(year rated − release year),
    with the weights that minimise the squared error on the training data.
    """

    name = "offsets"
    handles_unknown = thread_safe = True

    solver: Literal["exact", "gradient"] = option("exact", "how to solve the normal equations")

    def fit(self, train: Dataset) -> State:
        state = State(
            train.mean,
            _means(train, train.user, train.user_counts),
            _means(train, train.item, train.item_counts),
            train.catalog.years,
            _mean_age(train),
            weights=np.zeros(len(TERMS)),
        )
        products = np.zeros((len(TERMS), len(TERMS) + 1))
        for own in map_spans(partial(_products, state, train), len(train), _SPAN):
            products += own
        solve = _descend if self.solver == "gradient" else _solve
        state.weights[:] = solve(products[:, :-1], products[:, -1])
        return state

    def predict(self, state: State, pairs: Pairs) -> Array:
        customer, movie, age = map(np.multiply, state.weights, state.terms(pairs), strict=True)
        return np.asarray(state.mean + customer + movie + age)

    def explain(self, state: State, pair: Pairs, catalog: Catalog) -> list[Part]:
        terms = zip(TERMS, state.weights, state.terms(pair), strict=True)
        parts = [Part(f"{name} offset", w * term[0], w) for name, w, term in terms if w]
        return [Part("mean", state.mean), *parts]

    def anonymous(self, state: State, anonymiser: Anonymiser) -> State:
        return replace(
            state,
            customer_means=anonymiser.users(state.customer_means),
            movie_means=anonymiser.items(state.movie_means),
            release_years=anonymiser.items(state.release_years),
        )

    def summary(self, state: State) -> dict[str, float]:
        weights = zip(TERMS, state.weights.tolist(), strict=True)
        return {"mean": state.mean} | {f"{name} weight": weight for name, weight in weights}


def _means(train: Dataset, group: Array, counts: Array) -> Array:
    sums = totals(group, len(counts), train.rating)
    return np.where(counts > 0, sums / np.maximum(counts, 1), train.mean)


def _mean_age(train: Dataset) -> float:
    """Zero if there are no ages, which drops the term."""

    def within(span: slice) -> tuple[float, int]:
        age = train.pairs[span].year - train.catalog.years.take(train.item[span])
        return np.nansum(age), int(np.count_nonzero(~np.isnan(age)))

    total = count = 0.0
    for years, dated in map_spans(within, len(train) if train.has_times else 0, _SPAN):
        total, count = total + years, count + dated
    return float(total / max(count, 1))


def _products(state: State, train: Dataset, span: slice) -> Array:
    """For some ratings, each term times each term and times the rating's offset, summed."""
    columns = [*state.terms(train.pairs[span]), train.rating[span] - np.float64(train.mean)]
    # NumPy's own sums come out the same on every machine; those of BLAS do not.
    return np.array([[np.sum(a * b) for b in columns] for a in columns[:-1]])


def _solve(gram: Array, moments: Array) -> Array:
    scale = _scale(gram)
    return np.asarray(
        scale * np.linalg.lstsq(gram * np.outer(scale, scale), scale * moments, 1e-10)[0]
    )


def _descend(gram: Array, moments: Array) -> Array:
    """With the terms scaled to unit length, a step of 1/3 cannot overshoot."""
    weights, rates = np.zeros(len(moments)), _scale(gram) ** 2 / len(moments)
    for _ in range(100_000):
        weights -= (step := rates * (gram @ weights - moments))
        if np.abs(step).max() < 1e-14:
            break
    return weights


def _scale(gram: Array) -> Array:
    """One over each term's length, or 0 for a term that is no more than rounding error."""
    squares = np.diag(gram)
    return np.where(squares > 1e-12, squares.clip(1e-12) ** -0.5, 0)
