"""`knn`: nearest neighbours, which are found when they are asked for."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from recsys_core import (
    Array,
    Baseline,
    Catalog,
    Dataset,
    Pairs,
    Part,
    Predictor,
    Rows,
    option,
    over_rows,
    spans,
    starts,
    totals,
)
from recsys_plugins.predictors.neighbours import kernels
from recsys_plugins.predictors.neighbours.sides import (
    Side,
    comparison_cost,
    oriented,
    questions,
    row_name,
)

_DAMPING = 0.1


@dataclass(frozen=True)
class State:
    """The ratings both ways round, and each row's mean, spread and norm of residuals."""

    rows: Rows
    columns: Rows
    baseline: Baseline
    means: Array
    spreads: Array
    norms: Array


class Knn(Predictor):
    """The similarity-weighted mean of the nearest items' or users' ratings.

    centre + Σ similarity · (rating − its centre) / (damping + Σ similarity), over the k most
    similar neighbours. The similarities msd, cosine, pearson and baseline are Surprise's.
    `residual` is the cosine of whole rows of baseline residuals, which is more accurate.
    """

    name = "knn"
    handles_unknown = thread_safe = True

    by: Side = option("item", "whose neighbours")
    similarity: Literal["residual", "msd", "cosine", "pearson", "baseline"] = option(
        "residual", "how neighbours are compared"
    )
    center: Literal["baseline", "none", "mean", "zscore"] = option(
        "baseline", "what ratings are taken around"
    )
    k: int | None = option(None, "most neighbours; auto is 40, or 20 for residual", ge=1, le=10**6)
    min_k: int = option(1, "with fewer neighbours, predict the centre", ge=1, le=10**6)
    min_support: int = option(1, "fewest ratings in common", ge=1, le=10**9)
    shrinkage: float = option(100.0, "of the baseline similarity", ge=0)
    damping: float | None = option(
        None, f"pull to the centre; auto is 0, or {_DAMPING} for residual", ge=0
    )

    def memory(self, train: Dataset) -> float:
        return 28 * len(train)

    def fit(self, train: Dataset) -> State:
        rows, columns = oriented(self.by, train.by_user, train.by_item)
        row = oriented(self.by, train.user, train.item)[0]
        uses_baseline = {self.center, self.similarity} & {"baseline", "residual"}
        baseline = Baseline.fit(train, rounds=10 if uses_baseline else 0)
        counts = rows.counts.clip(1)
        means = totals(row, len(rows), train.rating) / counts
        squares, norms = np.zeros(len(rows)), np.zeros(len(rows))
        for span in spans(len(train)):
            rating = train.rating[span]
            squares += totals(row[span], len(rows), np.square(rating - means[row[span]]))
            residual = rating - baseline.predict(train.pairs[span])
            norms += totals(row[span], len(rows), np.square(residual))
        # A row of equal ratings takes the spread of all ratings.
        overall = np.sqrt((squares + rows.counts * (means - train.mean) ** 2).sum() / len(train))
        spreads = np.where(squares > 1e-18, np.sqrt(squares / counts), overall or 1)
        return State(rows, columns, baseline, means, spreads, np.sqrt(norms))

    def predict(self, state: State, pairs: Pairs) -> Array:
        return np.asarray(self._centre(state, pairs) + self._votes(state, pairs))

    def explain(self, state: State, pair: Pairs, catalog: Catalog) -> list[Part]:
        shown = np.zeros((self._rule(state).k, 4))
        self._votes(state, pair, shown=shown)
        centre = [Part("centre", self._centre(state, pair)[0])]
        return (state.baseline.explain(pair) if self.center == "baseline" else centre) + [
            Part(f"{row_name(self.by, int(row), catalog)}, rated {rating:g}", share, weight)
            for row, weight, rating, share in shown[shown[:, 1] > 0].tolist()
        ]

    def fold_in(self, state: State, items: Array, ratings: Array) -> Array:
        """The person takes the unknown user's place. No similarity of others changes."""
        users = len(state.baseline.user)
        effects = np.append(state.baseline.user[:-1], state.baseline.new_user(items, ratings))
        state = replace(state, baseline=replace(state.baseline, user=effects))
        person = Rows(np.append(np.zeros(users, np.int64), len(items)), items, ratings)
        everything = np.arange(len(state.baseline.item))
        pairs = Pairs.of(np.full(len(everything), users - 1), everything)
        if self.by == "item":
            votes = self._votes(state, pairs, voters=person)
            return np.asarray(self._centre(replace(state, columns=person), pairs) + votes)
        norm = np.linalg.norm(ratings - state.baseline.predict(pairs[items]))
        spread = ratings.std() or state.spreads[-1]
        own = {"means": ratings.mean(), "spreads": spread, "norms": norm}
        changed = {name: np.append(getattr(state, name)[:-1], value) for name, value in own.items()}
        return self.predict(replace(state, rows=person, **changed), pairs)  # type: ignore[arg-type]

    def _centre(self, state: State, pairs: Pairs) -> Array:
        if self.center == "baseline":
            return state.baseline.predict(pairs)
        row, column = oriented(self.by, pairs.user, pairs.item)
        known = (state.rows.counts[row] > 0) & (state.columns.counts[column] > 0)
        return np.where(known, self._rule(state).row_centre[row], state.baseline.mean)

    def _shifts(self, state: State, kind: str) -> tuple[Array, Array]:
        """The row's and the column's part of a centre."""
        rows, columns = oriented(self.by, state.baseline.user, state.baseline.item)
        if kind in ("baseline", "residual"):
            return rows, columns + state.baseline.mean
        centre = (
            state.means if kind in ("mean", "zscore") else state.baseline.mean * (kind == "none")
        )
        return np.zeros(len(rows)) + centre, np.zeros(len(columns))

    def _rule(self, state: State) -> kernels.Vote:
        k, damping = (20, _DAMPING) if self.similarity == "residual" else (40, 0.0)
        spread = state.spreads if self.center == "zscore" else np.ones(len(state.rows))
        damping = damping if self.damping is None else self.damping
        return kernels.Vote(
            self.k or k, self.min_k, damping, *self._shifts(state, self.center), spread
        )

    def _votes(
        self, state: State, pairs: Pairs, voters: Rows | None = None, shown: Array | None = None
    ) -> Array:
        kind = kernels.KINDS.index(self.similarity)
        shifts = self._shifts(state, self.similarity)
        how = kernels.Similarity(kind, self.min_support, self.shrinkage, *shifts, state.norms)
        asked, out = questions(self.by, pairs, len(state.rows)), np.zeros(len(pairs))
        work = comparison_cost(state.rows, state.columns) * (asked.counts > 0) + 1000 * asked.counts
        matrices = asked, state.rows, state.columns, state.columns if voters is None else voters
        arrays, shown = (m.arrays for m in matrices), np.zeros((0, 4)) if shown is None else shown
        arguments = *arrays, how, self._rule(state), out, shown
        over_rows(kernels.vote, starts(work / 20), *arguments, label="Comparing neighbours")
        return out
