"""LightGBM's trees as plain arrays, which save without pickle and predict without LightGBM."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from types import ModuleType
from typing import Any

import numpy as np

from recsys_core import (
    Array,
    RecsysError,
    kernel,
    over_rows,
    progress,
    side_by_side,
    stop_if_abandoned,
    thread_count,
)

_LEAVES = 31  # each has a bit in a 32-bit mask
_BLOCK = 256  # rows that are sorted together


def lightgbm(user: str, instead: str) -> None:
    """Refuse this predictor if the library cannot be loaded, and name the one to use `instead`."""
    try:
        _library()
    except (ImportError, OSError) as error:
        raise RecsysError(
            f"{user} needs LightGBM and the system's OpenMP library ({error}). Install libgomp1 "
            f"(Debian, Ubuntu) or libomp (macOS), or use -p {instead}."
        ) from error


def _library() -> ModuleType:
    import lightgbm as library  # only a fit needs it

    return library  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Examples:
    """Rows of inputs, and what to learn of each."""

    inputs: Array
    targets: Array
    groups: Array | None = None
    """For learning to rank: how many of the rows, in turn, belong to each list."""


@dataclass(frozen=True)
class Forest:
    """A sum of trees. A node with a feature of -1 is a leaf, and `value` is then its output."""

    roots: Array
    feature: Array
    value: Array
    children: Array

    @classmethod
    def grow(
        cls,
        learn: Examples,
        check: Examples,
        settings: Mapping[str, Any],
        advance: Callable[[float], None] = lambda _: None,
    ) -> Forest:
        """Learn until the examples to `check` on stop gaining. `settings` are LightGBM's."""
        library = _library()
        always = {
            "num_leaves": _LEAVES,
            "max_bin": 63,
            "bin_construct_sample_cnt": 20_000,
            "use_missing": False,
            "boost_from_average": False,
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": thread_count(),
            "verbosity": -1,
        }
        train = library.Dataset(learn.inputs, learn.targets, group=learn.groups)
        valid = train.create_valid(check.inputs, check.targets, group=check.groups)
        each_tree = [lambda _: stop_if_abandoned(), lambda _: advance(1)]
        booster = library.train(
            always | dict(settings), train, valid_sets=[valid], callbacks=each_tree
        )
        return cls.joined(list(map(_tree, booster.model_to_string().split("\nTree=")[1:])), 1)

    @classmethod
    def joined(cls, forests: Sequence[Forest], weight: float) -> Forest:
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
        """For each row of float32 inputs, the sum of the leaves that it reaches."""
        out = np.zeros(len(inputs))
        cost = np.arange(len(inputs) + 1) * (len(self.roots) // 8 + 1)
        over_rows(_sum_leaves, cost, np.asarray(inputs, np.float32), *self._masked, out)
        return out

    @cached_property
    def _masked(self) -> tuple[Array, Array, Array, Array, Array]:
        """The trees as QuickScorer has them (Lucchese and others, 2015).

        A split that sends a row to the right rules out the leaves on its left. The row's leaf is
        then the leftmost that remains, whatever the order in which the splits were tried.
        """
        feature, children = self.feature.tolist(), self.children.tolist()
        splits: list[tuple[int, int]] = []

        def visit(node: int, leaves: list[int]) -> None:
            if feature[node] < 0:
                leaves.append(node)
                return
            first = len(leaves)
            visit(children[node][0], leaves)
            splits.append((node, (1 << len(leaves)) - (1 << first)))
            visit(children[node][1], leaves)

        start, values = [0], np.zeros((len(self.roots), _LEAVES + 1))
        for tree, root in enumerate(self.roots.tolist()):
            leaves: list[int] = []
            visit(root, leaves)
            values[tree, : len(leaves)] = self.value[leaves]
            start.append(len(splits))
        nodes, on_the_left = np.array(splits, np.int64).reshape(-1, 2).T
        # The float32 at or below a threshold divides float32 inputs exactly as that does.
        exact = self.value[nodes].clip(-3e38, 3e38)
        near = exact.astype(np.float32)
        threshold = np.where(near > exact, np.nextafter(near, np.float32(-np.inf)), near)
        return (
            np.array(start),
            self.feature[nodes],
            threshold,
            on_the_left.astype(np.uint32),
            values,
        )


def grow_bagged(
    examples: Callable[[Array], Examples],
    bags: Sequence[Array],
    settings: Mapping[str, Any],
    seed: int,
) -> list[Forest]:
    """A forest for each bag, which learns from the rest. Bags are masks, as `examples` takes."""
    with progress("Growing trees", len(bags) * settings["num_iterations"]) as advance:

        def grow(number: int) -> Forest:
            learn, check = examples(~bags[number]), examples(bags[number])
            return Forest.grow(learn, check, {**settings, "seed": seed + number}, advance)

        return list(side_by_side(*(partial(grow, number) for number in range(len(bags)))))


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
def _sum_leaves(
    first: int,
    stop: int,
    inputs: Array,
    start: Array,
    feature: Array,
    threshold: Array,
    on_the_left: Array,
    values: Array,
    out: Array,
) -> None:
    columns = np.empty((inputs.shape[1], _BLOCK), np.float32)
    ruled_out, lowest = np.empty(_BLOCK, np.uint32), np.empty(_BLOCK, np.float32)
    for block in range(first, stop, _BLOCK):
        sums = out[block : min(block + _BLOCK, stop)]
        for row in range(len(sums)):
            for at in range(len(columns)):
                columns[at, row] = inputs[block + row, at]
        for tree in range(len(values)):
            # Each split is one pass over a column, without a branch, which vectorises.
            ruled_out[:] = 0
            for split in range(start[tree], start[tree + 1]):
                column, bar, left = columns[feature[split]], threshold[split], on_the_left[split]
                for row in range(len(sums)):
                    ruled_out[row] |= left if column[row] > bar else np.uint32(0)
            # The lowest bit that is not set, as a float, has its position in the exponent.
            for row in range(len(sums)):
                lowest[row] = np.int32(~ruled_out[row] & (ruled_out[row] + np.uint32(1)))
            leaves = values[tree]
            for row in range(len(sums)):
                sums[row] += leaves[np.uint32((np.float32(lowest[row]).view(np.int32) >> 23) - 127)]
