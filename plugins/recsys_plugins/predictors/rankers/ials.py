"""`ials`: matrix factorisation of who took what."""

from dataclasses import dataclass, replace

import numpy as np

from recsys_core import (
    Anonymiser,
    Array,
    Dataset,
    Histories,
    Predictor,
    Rows,
    Sparse,
    fast_kernel,
    option,
    over_rows,
    serial_blas,
    spans,
    thread_map,
    totals,
    track,
)

_STEPS_IN_A_SWEEP, _STEPS_FROM_NOTHING = 2, 6
_FEW = 3  # added to each count


@dataclass(frozen=True)
class State:
    """The items' vectors. A person's is solved from their history when it is needed."""

    items: Array
    """Turned so that `items.T @ items` is diagonal."""
    spectrum: Array
    """That diagonal."""
    confidence: Array
    """For each item, what one unit of interest in it weighs."""
    penalty: float
    """On a person's vector, for each unit of the root of their count."""

    def people(self, histories: Histories) -> Array:
        """The vector that best fits each history."""
        vectors = np.zeros((len(histories), len(self.spectrum)), np.float32)
        weight = histories.interest * self.confidence[histories.index]
        rows = Rows(histories.start, histories.index, weight)
        _update(rows, vectors, self.items, self.spectrum, self.penalties(rows), _STEPS_FROM_NOTHING)
        return vectors

    def penalties(self, people: Rows) -> Array:
        """Of each person's vector."""
        return np.asarray(self.penalty * np.sqrt(people.counts + _FEW))


class Ials(Predictor):
    """Weighted alternating least squares for implicit feedback (Hu, Koren and Volinsky, 2008).

    It minimises Σ score² over all pairs, plus Σ `alpha` · interest · (1 − score)² over those that
    occur, plus ridge penalties, where score = user factors · item factors.
    """

    name = "ials"
    handles_unknown = thread_safe = True

    rank: int = option(256, "number of factors", ge=1, le=2048)
    sweeps: int = option(4, "passes over users and items", ge=1)
    alpha: float | None = option(None, "the weight of an event; auto follows the sparsity", gt=0)
    penalty: float | None = option(None, "the ridge penalty; auto follows the counts", gt=0)
    seed: int = option(0, "of the starting factors", ge=0)

    def memory(self, train: Dataset) -> float:
        return 36 * len(train) + 8 * self.rank * (train.n_users + train.n_items)

    def fit(self, train: Dataset) -> State:
        histories = train.histories()
        # Someone with one item relates it to no other, and would only add noise to its vector.
        likes = histories.where(np.repeat(histories.counts > 1, histories.counts)).likes()
        counts, events = totals(likes.index, train.n_items), max(len(likes.index), 1)
        users, items = (max(int(np.count_nonzero(own)), 1) for own in (likes.counts, counts))
        alpha = self.alpha or 2 * (users * items / events) ** (1 / 3)
        # Pure noise has singular values up to this. A penalty well above it would erase the signal.
        noise = alpha * (np.sqrt(events / users) + np.sqrt(events / items))
        penalty = self.penalty or float(noise / 3)
        # An event on a popular item says less, and a vector with more events bears more penalty.
        confidence = (counts + _FEW) ** -0.15
        confidence *= alpha * events / (np.sum(confidence[likes.index] * likes.value) or 1)
        item_penalties = penalty * np.sqrt((counts + _FEW) / (events / items + _FEW))

        rank, random = min(self.rank, users, items), np.random.default_rng(self.seed)
        item_vectors = random.standard_normal((train.n_items, rank), np.float32) / 10
        item_vectors[counts == 0] = 0
        user_vectors = np.zeros((train.n_users, rank), np.float32)
        user_penalty = penalty / float(np.sqrt(events / users + _FEW))
        state = State(
            item_vectors, np.empty(rank, np.float32), confidence.astype(np.float32), user_penalty
        )
        by_user = Rows(likes.start, likes.index, likes.value * state.confidence[likes.index])
        turns: list[tuple[Rows, Array, Array, Array]] = [
            (by_user, user_vectors, item_vectors, state.penalties(by_user)),
            (by_user.transposed(train.n_items), item_vectors, user_vectors, item_penalties),
        ]
        with serial_blas():
            for rows, own, others, penalties in track(turns * self.sweeps, "Alternating"):
                _update(rows, own, others, _turn(others, own), penalties, _STEPS_IN_A_SWEEP)
            state.spectrum[:] = _turn(item_vectors)
        return state

    def score_items(self, state: State, histories: Histories) -> Array:
        with serial_blas():
            scores = state.people(histories) @ state.items.T
        # What is merely unlike someone's dislikes is no recommendation.
        if (histories.interest <= 0).any():
            unpleased = histories.likes().counts == 0
            scores[unpleased] = np.minimum(scores[unpleased], 0)
        return np.asarray(scores)

    def contributions(self, state: State, history: Histories, items: Array) -> Array:
        """A person's vector is A⁻¹ Σ weight · item vector, so each entry has a term of its own."""
        met = state.items[history.index].astype(np.float64)
        weight = history.interest * state.confidence[history.index]
        system = np.diag(state.spectrum + state.penalties(history)) + met.T * np.abs(weight) @ met
        return np.asarray(weight[:, None] * (met @ np.linalg.solve(system, state.items[items].T)))

    def anonymous(self, state: State, anonymiser: Anonymiser) -> State:
        items, confidence = map(anonymiser.items, (state.items, state.confidence))
        return replace(state, items=items, confidence=confidence)

    def item_vectors(self, state: State) -> Array:
        return state.items


def _turn(vectors: Array, *more: Array) -> Array:
    """Rotate them all in place so that the first have a diagonal Gram matrix, and return that.

    Scores stay as they are, and each row's system no longer needs a product with that matrix.
    """
    tiles = [vectors[span] for span in spans(len(vectors), 4096)]
    spectrum, rotation = np.linalg.eigh(sum(thread_map(lambda tile: tile.T @ tile, tiles)))
    tiles += [own[span] for own in more for span in spans(len(own), 4096)]
    list(thread_map(lambda tile: np.copyto(tile, tile @ rotation), tiles))
    return np.asarray(spectrum.clip(0), np.float32)


def _update(
    rows: Rows, own: Array, others: Array, spectrum: Array, penalties: Array, steps: int
) -> None:
    system = rows.arrays, others, spectrum, penalties.astype(np.float32)
    over_rows(_conjugate_gradients, rows.start * 20, *system, steps, own)


@fast_kernel
def _conjugate_gradients(
    first: int,
    stop: int,
    rows: Sparse,
    others: Array,
    spectrum: Array,
    penalties: Array,
    steps: int,
    vectors: Array,
) -> None:
    """Move each x towards the solution of (D + Σ |c| y yᵀ) x = Σ c y, preconditioned by D."""
    start, partners, weights = rows
    rank, zero = len(spectrum), np.float32(0)
    work = np.empty((4, rank), np.float32)
    diagonal, residual, direction, image = work[0], work[1], work[2], work[3]
    for row in range(first, stop):
        vector, before = vectors[row], np.float32(np.inf)
        for k in range(rank):
            diagonal[k], direction[k], residual[k] = spectrum[k] + penalties[row], vector[k], 0
        # Step 0 only finds the residual of the vector as it stands.
        for step in range(steps + 1):
            for k in range(rank):
                image[k] = diagonal[k] * direction[k]
            for at in range(start[row], start[row + 1]):
                partner, score = others[partners[at]], zero
                for k in range(rank):
                    score += partner[k] * direction[k]
                pull = abs(weights[at]) * score - (zero if step else weights[at])
                for k in range(rank):
                    image[k] += pull * partner[k]
            length = np.float32(1)
            if step:
                curvature = zero
                for k in range(rank):
                    curvature += direction[k] * image[k]
                length = before / curvature
                for k in range(rank):
                    vector[k] += length * direction[k]
            left = zero
            for k in range(rank):
                residual[k] -= length * image[k]
                left += residual[k] * residual[k] / diagonal[k]
            if left < 1e-12:
                break
            carried, before = left / before if step else zero, left
            for k in range(rank):
                direction[k] = residual[k] / diagonal[k] + carried * direction[k]
