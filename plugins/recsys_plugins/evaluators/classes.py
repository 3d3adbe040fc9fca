"""Metrics that treat each step of the scale as a class, with predictions snapped to the nearest."""

from typing import Literal

import numpy as np

from recsys_core import Array, Evaluator, RecsysError, Scale, Score, option


class Snapped(Evaluator):
    """A metric that has a meaning only on a scale with steps."""

    higher_is_better = True

    def check(self, scale: Scale) -> None:
        if not scale.levels:
            raise RecsysError(
                f"{self.name} needs a scale with steps, not {scale}. Use rmse or mae."
            )


class Accuracy(Snapped):
    """The share of predictions that snap to the true rating."""

    name = "accuracy"

    def score(self, actual: Array, predicted: Array, scale: Scale) -> float:
        return float(np.mean(scale.level(actual) == scale.level(predicted)))


class PerClass(Snapped):
    """Averages cover the classes that occur or are predicted. A ratio of 0/0 counts as 0."""

    average: Literal["macro", "weighted", "micro"] = option("macro", "how to average the classes")
    per_class: bool = option(False, "also give a column for each rating")

    def ratio(self, tp: Array, fp: Array, fn: Array, tn: Array) -> tuple[Array, Array]:
        """The numerator and the denominator, from true and false positives and negatives."""
        raise NotImplementedError

    def score(self, actual: Array, predicted: Array, scale: Scale) -> Score:
        size = len(scale.levels)
        cells = scale.level(actual) * size + scale.level(predicted)
        confusion = np.bincount(cells, minlength=size * size).reshape(size, size)
        tp, support, claimed = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
        top, bottom = self.ratio(
            tp, claimed - tp, support - tp, len(actual) - support - claimed + tp
        )
        values = top / np.maximum(bottom, 1)
        weights = {"macro": np.ones(size), "weighted": support, "micro": bottom}[self.average]
        weights = weights * (support + claimed > 0)
        average = float(np.sum(values * weights) / max(weights.sum(), 1))
        classes = {f"{level:g}": value for level, value in zip(scale.levels, values, strict=True)}
        return {"": average, **classes} if self.per_class else average


class F1(PerClass):
    """The harmonic mean of precision and sensitivity."""

    name = "f1"

    def ratio(self, tp: Array, fp: Array, fn: Array, tn: Array) -> tuple[Array, Array]:
        return 2 * tp, 2 * tp + fp + fn


class Sensitivity(PerClass):
    """The share of each rating that is predicted as it."""

    name = "sensitivity"

    def ratio(self, tp: Array, fp: Array, fn: Array, tn: Array) -> tuple[Array, Array]:
        return tp, tp + fn


class Specificity(PerClass):
    """The share of other ratings that are not predicted as it."""

    name = "specificity"

    def ratio(self, tp: Array, fp: Array, fn: Array, tn: Array) -> tuple[Array, Array]:
        return tn, tn + fp
