from recsys_core.testing import PredictorContract


class TestSlopeOne(PredictorContract):
    predictor = "slope-one"
