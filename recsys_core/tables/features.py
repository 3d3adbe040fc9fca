"""Item features: the labels that columns such as an author, tags or a description give."""

import html
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys_core.data.arrays import Array, pair_keys, spans
from recsys_core.data.catalog import Tags
from recsys_core.data.ids import Ids, clean_id
from recsys_core.data.rows import Rows, starts
from recsys_core.tables import columns, feature_names, names
from recsys_core.tables.columns import Coded
from recsys_core.tables.descriptions import MAY_LEAK, NAMED_LIKE_A_TOTAL, Description, listed
from recsys_core.tables.values import is_missing

MOST_WORDS = 50
"""Of an item's prose in one column."""
_MOST_CHARACTERS = 1000
_BATCH = 10_000
_LINK = re.compile(r"(?i)(https?:)?//|www\.|/\S*$|.*\.(jpe?g|png|gif|webp|svg|html?|pdf|mp[34])$")
_WORD = re.compile(r"[^\W\d_][\w'’-]*\w")
_FLAGS = {"0", "1", "true", "false"}


@dataclass(frozen=True)
class _Labelled:
    """One column's labels: entry `n` puts `names[label[n]]` on the column's row `row[n]`."""

    names: list[str]
    row: Array
    label: Array

    def where(self, keep: Array) -> _Labelled:
        return _Labelled(self.names, self.row[keep], self.label[keep])

    @property
    def holders(self) -> Array:
        """For each entry, how many rows have its label."""
        return np.bincount(self.label)[self.label]


def ruled_out(name: str) -> str | None:
    """Why a column of this name is a feature only if the user names it, if so."""
    if names.is_summary(name) or feature_names.is_reviews(name):
        return NAMED_LIKE_A_TOTAL
    if feature_names.is_link(name) or (names.is_id(name) and not feature_names.is_known_code(name)):
        return "named as an id or a link"
    return None


def item_features(items: Ids, described: Sequence[Description]) -> tuple[Ids, Tags | None]:
    """The items, followed by those that only these columns list, and the labels on them."""
    found = [(column, own) for column in described if (own := _used(column))]
    if not found:
        return items, None
    items = items.extended([label for column, _ in found for label in column.texts if label])
    used = (name for _, own in found for name in compress(own.names, np.bincount(own.label)))
    labels = Ids(sorted(set(used)))
    entries = [
        pair_keys(items.locate(list(column.texts))[own.row], labels.locate(own.names)[own.label])
        for column, own in found
    ]
    keys = np.sort(np.concatenate(entries))
    keys = keys[np.diff(keys, prepend=-1) > 0]  # two files may have the same column
    keys = keys[keys >> 32 < items.unknown]  # a row without an id describes nothing
    start = starts(np.bincount(keys >> 32, minlength=items.unknown + 1))
    rows = Rows(start, keys.astype(np.int32), np.ones(len(keys), np.float32))
    return items, Tags(labels.labels, rows)


def _used(column: Description) -> _Labelled | None:
    """The column's labels, unless a rule is against it. Its `use` says which."""
    use, named = column.use, column.role == "feature"
    if not named and (reason := ruled_out(use.column) or _ruled_out_by_values(column)):
        use.reason = reason
        return None
    labelled, use.reason = _labels(column)
    if not named:
        labelled = labelled.where(labelled.holders > 1)
    if not named and not len(labelled.row):
        use.reason = "no two items share a value"
        return None
    use.role = "feature"
    return labelled


def _ruled_out_by_values(column: Description) -> str | None:
    name = column.use.column
    if _share(column, _LINK.match) > 0.5:
        return "links or paths"
    known = feature_names.is_known_code(name) or names.role_of(name) == "age" or _are_flags(column)
    is_list = feature_names.is_list(name) and _share(column, re.compile(r".*[|;]|.*,.*,").match) > 0
    return MAY_LEAK if column.is_numeric and not (known or is_list) else None


def _labels(column: Description) -> tuple[_Labelled, str]:
    """The labels, and what they are of."""
    name, texts = feature_names.of_feature(column.use.column), list(column.texts.values())
    if _are_flags(column):
        marked = {text: clean_id(text).lower() in ("1", "true") for text in set(texts)}
        return _of_lists(name, [["1"] * marked[text] for text in texts]), "a column of 0 and 1"
    separator = _separator(column)
    if separator or _share(column, re.compile(r"[\[{].*[\]}]$", re.DOTALL).match) > 0.5:
        entries = {text: listed(text, separator or "|") for text in set(texts)}
        return _of_lists(name, [entries[text] for text in texts]), "a list for each item"
    long = _share(column, lambda text: len(text.split(None, 12)) > 12) > 0.5
    if long or (feature_names.is_about_content(column.use.column) and not column.is_numeric):
        return _of_prose(name, texts), "the words of its prose"
    coarse = column.coarse(name)
    values = [[coarse[text]] if text in coarse else [] for text in texts]
    return _of_lists(name, values), "one value for each item"


def _are_flags(column: Description) -> bool:
    few = len(column.distinct) <= len(_FLAGS)
    return few and {clean_id(text).lower() for text in column.distinct} <= _FLAGS


def _separator(column: Description) -> str | None:
    """A comma divides only what is named as a list, since `Smith, John` is one author."""
    name = column.use.column
    if feature_names.is_about_content(name):
        return None
    sample, is_list = [html.unescape(text) for text in _sample(column)], feature_names.is_list(name)
    for mark in "|;," if is_list else "|;":
        holding = [text for text in sample if mark in text]
        sentences = sum(len(text.split()) > 6 * (text.count(mark) + 1) for text in holding)
        if holding and (is_list or (len(holding) > 0.05 * len(sample) > sentences)):
            return mark
    return None


def _sample(column: Description) -> list[str]:
    return list(islice(column.distinct, 0, None, len(column.distinct) // 500 + 1))


def _share(column: Description, test: Callable[[str], object]) -> float:
    sample = _sample(column)
    return sum(bool(test(text)) for text in sample) / max(len(sample), 1)


def _of_lists(name: str, lists: Sequence[Sequence[str]]) -> _Labelled:
    entries = Coded.of(columns.texts([entry for own in lists for entry in own]))
    values = [
        " ".join(html.unescape(own).casefold().split()) for own in entries.distinct.to_pylist()
    ]
    row = np.repeat(np.arange(len(lists)), list(map(len, lists)))
    return _once_each([f"{name}={value}" for value in values], row, entries.codes)


def _of_prose(name: str, texts: Sequence[str]) -> _Labelled:
    """Each text's first distinct words, apart from those that most texts or no other one has."""
    pieces, lengths = [], []
    for batch in spans(len(texts), _BATCH):
        cut = ["" if is_missing(own := text[:_MOST_CHARACTERS]) else own for text in texts[batch]]
        bare = pc.replace_substring_regex(columns.texts(cut), r"<[^<>]*>|&#?\w+;", " ")
        split: pa.Array = pc.utf8_split_whitespace(bare)
        pieces.append(Coded.of(split.flatten()))
        lengths += pc.list_value_length(split).to_pylist()
    tokens = Coded.joined(pieces)
    found = map(_WORD.search, tokens.distinct.to_pylist())
    words = [f"{name}:{match[0].casefold()}" if match else "" for match in found]
    labelled = _once_each(words, np.repeat(np.arange(len(texts)), lengths), tokens.codes)
    holders, most = labelled.holders, max(np.count_nonzero(np.bincount(labelled.row)) // 2, 10)
    labelled = labelled.where((holders > 1) & (holders <= most))
    place_in_row = np.arange(len(labelled.row)) - starts(np.bincount(labelled.row))[labelled.row]
    return labelled.where(place_in_row < MOST_WORDS)


def _once_each(spelt: list[str], row: Array, code: Array) -> _Labelled:
    """Entries whose codes are spelt alike are one label, and those spelt empty are none."""
    labels = Ids(list(dict.fromkeys(filter(None, spelt))))
    label = labels.locate(spelt)[code]
    first = np.sort(np.unique(pair_keys(row, label), return_index=True)[1])
    return _Labelled(labels.labels, row, label).where(first[label[first] < labels.unknown])
