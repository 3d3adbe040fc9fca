"""The contracts that every predictor and every reader keeps, as tests to inherit:

class TestSlopeOne(PredictorContract):
    predictor = "slope-one"
"""

from recsys_core.testing.generated import generated_log, generated_ratings
from recsys_core.testing.live import LiveContract
from recsys_core.testing.rankers import RankerContract
from recsys_core.testing.ratings import RatingContract
from recsys_core.testing.readers import ReaderContract

__all__ = [
    "LiveContract",
    "PredictorContract",
    "RankerContract",
    "RatingContract",
    "ReaderContract",
    "generated_log",
    "generated_ratings",
]


class PredictorContract(RatingContract, RankerContract, LiveContract):
    """What every predictor promises. The tests of a job that it does not do are skipped."""
