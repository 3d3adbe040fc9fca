"""Metrics of how well a predictor knows how sure it can be."""

import numpy as np

from recsys_core import Array, ChanceEvaluator, Reliability, Scale, option


class LogLoss(ChanceEvaluator):
    """The mean of −ln(chance given to the true rating)."""

    name = "log-loss"

    floor: float = option(1e-6, "least chance, so that one miss is not infinite", gt=0, lt=1)

    def score_probabilities(self, actual: Array, probabilities: Array, scale: Scale) -> float:
        given = probabilities[np.arange(len(actual)), scale.level(actual)]
        return float(np.mean(-np.log(given.clip(self.floor, 1))))


class Calibration(ChanceEvaluator):
    """The mean gap between a stated chance of "at most this" and how often it came true."""

    name = "calibration"

    def score_probabilities(self, actual: Array, probabilities: Array, scale: Scale) -> float:
        return Reliability.of_probabilities(actual, probabilities, scale).error

    def score_quantiles(self, actual: Array, quantiles: Array, chances: Array) -> float:
        return Reliability.of_quantiles(actual, quantiles, chances).error
