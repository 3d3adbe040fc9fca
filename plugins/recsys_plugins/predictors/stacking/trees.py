"""LightGBM's trees as plain arrays, which save without pickle and predict without LightGBM."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType

import numpy as np

from recsys_core import Array, RecsysError, kernel, over_rows, stop_if_abandoned, thread_count

_MOST_TREES, _PATIENCE = 1000, 30


def lightgbm() -> ModuleType:
    """The library, imported only to fit, or an error that says what to install."""
    try:
        import lightgbm as library
    except (ImportError, OSError) as error:
        raise RecsysError(
            f"blend needs LightGBM and the system's OpenMP library ({error}). Install libgomp1 "
            "(Debian, Ubuntu) or libomp (macOS), or use -p bayes."
        ) from error
    return library  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Forest:
    """A sum of trees. A node with a feature of -1 is a leaf, and `value` is then its output."""

    roots: Array
    feature: Array
    value: Array
    children: Array

    @classmethod
    def grow(cls, inputs: Array, errors: Array, learn: Array, seed: int) -> "Forest":
        """Learn from the rows in the mask, until the others stop gaining."""
        library = lightgbm()
        settings = {
            "objective": "l2",
            "learning_rate": 0.05,
            "num_leaves": 31,
            "min_data_in_leaf": 100,
            "feature_fraction": 0.5,
            "lambda_l2": 50,
            "max_bin": 63,
            "use_missing": False,
            "boost_from_average": False,
            "deterministic": True,
            "force_col_wise": True,
            "seed": seed,
            "num_threads": thread_count(),
            "verbosity": -1,
        }
        train = library.Dataset(inputs[learn], errors[learn])
        check = [train.create_valid(inputs[~learn], errors[~learn])]
        stop = [library.early_stopping(_PATIENCE, verbose=False), lambda _: stop_if_abandoned()]
        booster = library.train(settings, train, _MOST_TREES, check, callbacks=stop)
        return cls.joined(
            [_tree(text) for text in booster.model_to_string().split("\nTree=")[1:]], 1
        )

    @classmethod
    def joined(cls, forests: Sequence["Forest"], weight: float) -> "Forest":
        """One forest that gives `weight` times the sum of these."""
        firsts = np.cumsum([0, *(len(forest.feature) for forest in forests)])
        placed = list(zip(forests, firsts, strict=False))
        feature = np.concatenate([forest.feature for forest in forests])
        return cls(
            np.concatenate([forest.roots + first for forest, first in placed]).astype(np.int32),
            feature,
            np.concatenate([forest.value for forest in forests]) * np.where(feature < 0, weight, 1),
            np.concatenate([forest.children + first for forest, first in placed]).astype(np.int32),
        )

    def predict(self, inputs: Array) -> Array:
        """For each row of inputs, the sum of the leaves that it reaches."""
        out = np.zeros(len(inputs))
        cost = np.arange(len(inputs) + 1) * len(self.roots)
        over_rows(_walk, cost, inputs, self.roots, self.feature, self.value, self.children, out)
        return out


def _tree(text: str) -> Forest:
    """One tree of LightGBM's text format, where a child of ~n means leaf n."""
    lines = dict(line.split("=", 1) for line in text.partition("\n\n")[0].split("\n")[1:] if line)
    names = "split_feature", "threshold", "left_child", "right_child", "leaf_value"
    feature, threshold, left, right, leaf = (np.array(lines[name].split(), float) for name in names)
    children = np.column_stack([left, right]).astype(np.int32)
    children = np.where(children < 0, len(feature) + ~children, children)
    return Forest(
        np.zeros(1, np.int32),
        np.append(feature, np.full(len(leaf), -1)).astype(np.int32),
        np.append(threshold, leaf),
        np.vstack([children, np.zeros((len(leaf), 2), np.int32)]),
    )


@kernel
def _walk(
    first: int,
    stop: int,
    inputs: Array,
    roots: Array,
    feature: Array,
    value: Array,
    children: Array,
    out: Array,
) -> None:
    for block in range(first, stop, 256):  # rows and trees take turns in the cache
        for root in roots:
            for row in range(block, min(block + 256, stop)):
                node = np.uint32(root)
                while feature[node] >= 0:
                    right = inputs[row, np.uint32(feature[node])] > value[node]
                    node = np.uint32(children[node, np.uint32(right)])
                out[row] += value[node]
