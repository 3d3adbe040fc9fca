import numpy as np

from recsys_core import Array, Evaluator, Scale, hookimpl, option


class Within(Evaluator):
    """The share of predictions that are close to the true rating."""

    name = "within"
    higher_is_better = True

    stars: float = option(1.0, "how close", gt=0)

    def score(self, actual: Array, predicted: Array, scale: Scale) -> float:
        return float(np.mean(np.abs(predicted - actual) <= self.stars))


@hookimpl
def recsys_evaluators() -> list[type[Evaluator]]:
    return [Within]
