"""Items as TF-IDF vectors of what the catalogue says of them."""

import re
from typing import Any

import numpy as np

from recsys_core.data.arrays import Array
from recsys_core.data.catalog import TITLE_YEARS, Catalog, Tags
from recsys_core.data.notes import Layout

_WORD = re.compile(r"[^\W_]+")
# Chinese, Japanese and Thai have no spaces, so each pair of characters stands in for a word.
_UNSPACED = re.compile(r"(?=([\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{2}))")
_YEARS_IN_A_PERIOD = 5


def described_items(catalog: Catalog) -> Array:
    """A mask of the items that have a title, a genre or a feature."""
    described = np.fromiter(map(bool, catalog.titles), bool, len(catalog.titles))
    for tags in filter(None, (catalog.genres, catalog.features)):
        described |= tags.rows.counts > 0
    return described


def listed_apart(catalog: Catalog, layout: Layout) -> Array:
    """A mask of the items that a side table is sure to list, so that their ids tell of no user."""
    return np.asarray(described_items(catalog) & (not layout.describes))


def item_features(catalog: Catalog) -> Any:
    """A `csr_array` with a unit row for each item: its features, genres, title words and period."""
    from scipy import sparse

    labels = catalog.items.labels
    periods = (catalog.years // _YEARS_IN_A_PERIOD).tolist()
    dated = {label: [str(p)] for label, p in zip(labels, periods, strict=False) if p == p}
    kinds = catalog.features, catalog.genres, title_words(catalog), Tags.of(catalog.items, dated)
    blocks = [_unit_rows(_weighted(tags, len(labels))) for tags in kinds if tags]
    blocks[-1] *= 0.3  # a period says far less than words do
    return _unit_rows(sparse.hstack(blocks, "csr"))


def title_words(catalog: Catalog) -> Tags:
    """The words of each item's title, without its year."""
    titles = zip(catalog.items.labels, catalog.titles, strict=False)
    return Tags.of(catalog.items, {label: _words(title) for label, title in titles if title})


def _words(title: str) -> list[str]:
    text = TITLE_YEARS.sub("", title).casefold()
    return _WORD.findall(text) + ([] if text.isascii() else _UNSPACED.findall(text))


def _weighted(tags: Tags, items: int) -> Any:
    """Each label by its rarity. One that a single item has can liken it to no other."""
    matrix = tags.rows.matrix(len(tags.names)).copy()
    count = np.bincount(matrix.indices, minlength=len(tags.names))[matrix.indices]
    matrix.data = np.where(count > 1, np.log((items + 1) / count), 0).astype(np.float32)
    matrix.eliminate_zeros()
    return matrix


def _unit_rows(matrix: Any) -> Any:
    lengths = np.sqrt(matrix.multiply(matrix).sum(axis=1))
    matrix.data = (matrix.data / np.repeat(lengths, np.diff(matrix.indptr))).astype(np.float32)
    return matrix
