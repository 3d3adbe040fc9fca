"""What is known of a user or an item apart from its ratings, as sparse features."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from recsys_core import Array, Dataset, Tags, title_words

_YEARS_BETWEEN_KNOTS = 8
_ACTIVITY = 1  # the group that follows the constant


@dataclass(frozen=True)
class Traits:
    """A row of features for every index of the data, whether it has ratings or not."""

    matrix: sparse.csr_array
    group: Array
    """Features of a group share a precision. Group 0 is the constant."""

    @classmethod
    def of_users(cls, train: Dataset) -> Traits:
        """A constant, the number of ratings, attributes such as age, and items seen unrated."""
        seen = _seen(train.unrated.user, train.unrated.item, train.n_users)
        return cls._of([_activity(train.user_counts), _tags(train.catalog.attributes), *seen])

    @classmethod
    def of_items(cls, train: Dataset) -> Traits:
        """The same, with genres, the year, each column of features, and the title's words."""
        catalog = train.catalog
        blocks = [_tags(catalog.genres), _ramp(catalog.years / _YEARS_BETWEEN_KNOTS)]
        blocks += _by_column(catalog.features) if catalog.features else []
        blocks += [_shared(_tags(title_words(catalog)))]
        seen = _seen(train.unrated.item, train.unrated.user, train.n_items)
        return cls._of([_activity(train.item_counts), *blocks, *seen])

    @classmethod
    def _of(cls, blocks: list[sparse.csr_array]) -> Traits:
        blocks = [sparse.csr_array(np.ones((blocks[0].shape[0], 1))), *(b for b in blocks if b.nnz)]
        matrix = sparse.hstack(blocks, "csr", np.float32)
        group = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        return cls(matrix, group)

    def mean_if_unrated(self, shares: Array) -> Array:
        """The rows' weighted sum, as it was before they had ratings. The last row has none."""
        mean, unknown = self.matrix.T @ shares, self.matrix[[-1]].toarray()[0]
        mean = np.where(self.group == _ACTIVITY, unknown * shares.sum(), mean)
        return np.asarray(mean, np.float32)

    def gaps(self, rated: Array) -> tuple[Array, Array]:
        """Two factors of what fills in a group that a row without ratings has nothing of.

        Where all rated rows have a genre, nothing tells the constant from the genres' common
        level. A row with no genre at all is then average, and not 0.
        """
        in_group = self.group[:, None] == np.arange(self.group.max() + 1)
        lacks = abs(self.matrix) @ in_group.astype(np.float32) == 0
        average = in_group.T * self.matrix[rated].mean(axis=0)
        unlearnt = lacks[rated].mean(axis=0) < 0.01
        return (lacks[~rated] & unlearnt).astype(np.float32), average.astype(np.float32)


def _tags(tags: Tags) -> sparse.csr_array:
    return tags.rows.matrix(len(tags.names))


def _by_column(features: Tags) -> Iterator[sparse.csr_array]:
    """An author says more than a publisher, so each column has a precision of its own.

    Prose is left out: its many words would cost more than the ratings do.
    """
    columns = np.array([name.partition("=")[0] for name in features.names])[~features.are_words]
    marks = _tags(features)[:, ~features.are_words]
    names, counts = np.unique(columns, return_counts=True)
    columns[np.isin(columns, names[counts <= 2])] = ""  # too few to learn a precision from
    return (_shared(marks[:, columns == name]) for name in np.unique(columns))


def _shared(marks: sparse.csr_array) -> sparse.csr_array:
    """Unit rows, without the features that a single row has: they say nothing of another."""
    marks = marks[:, np.bincount(marks.indices, minlength=marks.shape[1]) > 1]
    return sparse.csr_array(sparse.diags_array(np.diff(marks.indptr).clip(1) ** -0.5) @ marks)


def _seen(row: Array, partner: Array, size: int) -> list[sparse.csr_array]:
    """The partners that each row met without a rating, and their number."""
    if not len(row):
        return []
    marks = sparse.csr_array((np.ones(len(row)), (row, partner)), (size, partner.max() + 1)).sign()
    return [_shared(marks), _ramp(np.log2(1 + np.diff(marks.indptr)))]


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
