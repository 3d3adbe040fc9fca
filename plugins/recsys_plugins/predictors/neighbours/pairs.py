"""`pairs`: a ridge regression on another predictor's errors."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from recsys_core import (
    Array,
    Catalog,
    Dataset,
    FittedModel,
    Pairs,
    Part,
    Predictor,
    Rows,
    fit_model,
    option,
    over_rows,
    serial_blas,
    spans,
    starts,
)
from recsys_plugins.predictors.neighbours import kernels
from recsys_plugins.predictors.neighbours.sides import (
    Side,
    comparison_cost,
    oriented,
    questions,
    row_name,
)

_DESIGN_ROWS = 1024


@dataclass(frozen=True)
class State:
    """The base model, and each row's partners with their weights."""

    base: FittedModel
    errors: Rows
    """The base's training errors, by column."""
    partners: Array
    """Each row's partners, padded with -1."""
    weights: Array
    top: list[tuple[int, int, int]]
    """With `top`, each pair of rows and their overlap."""


class PairCorrection(Predictor):
    """Corrects a base predictor by its errors on related movies, or related customers.

    error(movie) ≈ Σ w·error(partner), with 0 for a partner that the customer has not rated.
    The weights are a ridge regression for each movie, over the customers who rated it.
    """

    name = "pairs"
    handles_unknown = thread_safe = True

    base: Predictor = option("effects[terms=item+user+item+user]", "the predictor to correct")
    by: Side = option("item", "pairs of movies, or of customers")
    partners: int = option(100, "how many each has", ge=1, le=2000)
    choose: Literal["correlation", "overlap"] = option("correlation", "how partners are chosen")
    shrinkage: float = option(1000.0, "of the correlation", ge=0)
    ridge: float = option(300.0, "penalty on the weights, for errors of variance 1", gt=0)
    top: int | None = option(
        None, "use only this many pairs, those that overlap most", ge=1, le=2000
    )

    def check(self, train: Dataset) -> None:
        self.base.check(train)

    def memory(self, train: Dataset) -> float:
        rows = oriented(self.by, train.n_users, train.n_items)[0]
        return max(
            self.base.memory(train), 32 * len(train) + 16 * rows * (self.top or self.partners)
        )

    def fit(self, train: Dataset) -> State:
        base = fit_model(self.base, train)
        error = train.rating.copy()
        for span in spans(len(train)):
            error[span] -= base.predict_pairs(train.pairs[span])
        row, column = oriented(self.by, train.user, train.item)
        row_counts, column_counts = oriented(self.by, train.user_counts, train.item_counts)
        rows = Rows.group(row, column, error, row_counts)
        columns = Rows.group(column, row, error, column_counts)
        cost = starts(comparison_cost(rows, columns) / 20 + 1000 * (row_counts > 0))

        partners, strengths = self._partners(rows, columns, cost)
        top = _top_pairs(partners, strengths, self.top) if self.top else []
        if self.top:
            partners[:] = -1
            for a, b, _ in top:
                partners[a, np.argmin(partners[a])], partners[b, np.argmin(partners[b])] = b, a
        weights = np.zeros(partners.shape, np.float32)
        ridge = self.ridge * (float(np.mean(np.square(error), dtype=float)) or 1)
        with serial_blas():
            over_rows(
                _regress, cost, rows, columns, partners, ridge, weights, label="Fitting pairs"
            )
        return State(base, columns, partners, weights, top)

    def _partners(self, rows: Rows, columns: Rows, cost: Array) -> tuple[Array, Array]:
        kind = kernels.OVERLAP if self.top or self.choose == "overlap" else kernels.BASELINE
        zeros = np.zeros(len(rows)), np.zeros(len(columns)), np.zeros(len(rows))
        how = kernels.Similarity(kind, 1, self.shrinkage, *zeros)
        shape = len(rows), min(self.top or self.partners, len(rows))
        found = np.full(shape, -1, np.int32), np.zeros(shape)
        matrices = rows.arrays, columns.arrays
        over_rows(kernels.choose_partners, cost, *matrices, how, *found, label="Choosing partners")
        return found

    def predict(self, state: State, pairs: Pairs) -> Array:
        asked, out = questions(self.by, pairs, len(state.partners)), np.zeros(len(pairs))
        arguments = asked.arrays, state.errors.arrays, state.partners, state.weights, out
        over_rows(kernels.correct, 10 * asked.start, *arguments)
        return np.asarray(state.base.predict_pairs(pairs) + out)

    def explain(self, state: State, pair: Pairs, catalog: Catalog) -> list[Part]:
        row, column = oriented(self.by, pair.user[0], pair.item[0])
        errors = dict(zip(*(part.tolist() for part in state.errors.entries(column)), strict=True))
        parts = []
        for other, w in zip(state.partners[row].tolist(), state.weights[row].tolist(), strict=True):
            if other in errors:
                label = f"{row_name(self.by, other, catalog)}, off by {errors[other]:+.2f}"
                parts.append(Part(label, w * errors[other], w))
        return state.base.parts(pair) + sorted(parts, key=lambda part: -abs(part.value))

    def summary(self, state: State) -> dict[str, float | str]:
        facts: dict[str, float | str] = {"base": state.base.predictor.spec}
        for number, (a, b, overlap) in enumerate(state.top, 1):
            names = (row_name(self.by, row, state.base.catalog) for row in (a, b))
            weights = (state.weights[x][state.partners[x] == y][0] for x, y in ((a, b), (b, a)))
            facts[f"pair {number}"] = "{} and {}: overlap {:,}, weights {:.3f} and {:.3f}".format(
                *names, overlap, *weights
            )
        return facts


def _top_pairs(partners: Array, overlaps: Array, count: int) -> list[tuple[int, int, int]]:
    pairs: dict[tuple[int, int], int] = {}
    for at in np.argsort(-overlaps, axis=None, kind="stable")[: 2 * count].tolist():
        a, b = sorted([at // partners.shape[1], int(partners.flat[at])])
        if a >= 0:
            pairs[a, b] = int(overlaps.flat[at])
    return [(a, b, overlap) for (a, b), overlap in pairs.items()][:count]


def _regress(
    first: int, stop: int, rows: Rows, columns: Rows, partners: Array, ridge: float, weights: Array
) -> None:
    width = partners.shape[1]
    slot = np.full(len(rows), width + 1, np.uint16)
    design = np.empty((_DESIGN_ROWS, width + 2), np.float32)
    for row in (first + np.flatnonzero(partners[first:stop, 0] >= 0)).tolist():
        own = partners[row][partners[row] >= 0]
        slot[own], slot[row] = np.arange(len(own)), width
        gram = np.zeros((width + 2, width + 2))
        for done in range(0, rows.start[row + 1] - rows.start[row], _DESIGN_ROWS):
            filled = design[
                : kernels.fill_design(row, rows.arrays, columns.arrays, slot, done, design)
            ]
            gram += filled.T @ filled
        system = gram[: len(own), : len(own)] + ridge * np.eye(len(own))
        weights[row, : len(own)] = np.linalg.solve(system, gram[: len(own), width])
        slot[own] = slot[row] = width + 1
