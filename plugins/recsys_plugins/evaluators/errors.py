"""Metrics of how far predictions lie from the ratings."""

import numpy as np

from recsys_core import Array, Evaluator, Scale


class Rmse(Evaluator):
    """Root mean squared error."""

    name = "rmse"

    def score(self, actual: Array, predicted: Array, scale: Scale) -> float:
        return float(np.sqrt(np.mean(np.square(predicted - actual))))


class Mae(Evaluator):
    """Mean absolute error."""

    name = "mae"

    def score(self, actual: Array, predicted: Array, scale: Scale) -> float:
        return float(np.mean(np.abs(predicted - actual)))
