"""What is known of a user or an item apart from its partners, as sparse features."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from recsys_core import Array, Dataset, Tags

_YEARS_BETWEEN_KNOTS = 8


@dataclass(frozen=True)
class Traits:
    """A row of features for every index of the data, whether it has ratings or not."""

    matrix: sparse.csr_array
    group: Array
    """Features of a group share a precision. Group 0 is the constant."""

    @classmethod
    def of_users(cls, train: Dataset) -> "Traits":
        """A constant, the number of ratings, and attributes such as age."""
        return cls._of([_activity(train.user_counts), _tags(train.catalog.attributes)])

    @classmethod
    def of_items(cls, train: Dataset) -> "Traits":
        """A constant, the number of ratings, genres, the year, and features other than prose."""
        years = _ramp(train.catalog.years / _YEARS_BETWEEN_KNOTS)
        features = train.catalog.features
        more = [_tags(features)[:, ~features.are_words]] if features else []
        return cls._of([_activity(train.item_counts), _tags(train.catalog.genres), years, *more])

    @classmethod
    def _of(cls, blocks: list[sparse.csr_array]) -> "Traits":
        blocks = [sparse.csr_array(np.ones((blocks[0].shape[0], 1))), *(b for b in blocks if b.nnz)]
        matrix = sparse.hstack(blocks, "csr", np.float32)
        group = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        return cls(matrix, group)


def _tags(tags: Tags) -> sparse.csr_array:
    return tags.rows.matrix(len(tags.names))


def _activity(counts: Array) -> sparse.csr_array:
    """A row without ratings is taken to be like those with the fewest."""
    return _ramp(np.log2(counts.clip(counts[counts > 0].min())))


def _ramp(values: Array) -> sparse.csr_array:
    """A piecewise linear function's features: each value is shared by its two nearest knots."""
    rows = np.flatnonzero(~np.isnan(values))
    position = values[rows] - np.floor(values[rows].min(initial=np.inf))
    knot, share = position.astype(int), position % 1
    entries = np.append(1 - share, share), (np.tile(rows, 2), np.append(knot, knot + 1))
    return sparse.csr_array(entries, shape=(len(values), knot.max(initial=0) + 2))
