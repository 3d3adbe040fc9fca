"""Every registered predictor keeps the contract, and so do some other settings of them."""

from pathlib import Path
from unittest import SkipTest

import pytest

from recsys_core import Registry
from recsys_core.testing import LiveContract, PredictorContract, RankerContract, RatingContract

QUICKER = {"bayes": "bayes:sweeps=30", "blend": "blend:members=bayes[sweeps=6]+knn"}
OTHERS = [
    "effects:terms=user+item-week+release+genre+user-genres+user-day+year,shrink=0",
    "effects:terms=item+user+release+genres+genre+user-genres+user-day+year",
    "knn:by=user,similarity=pearson,center=zscore",
    "pairs:by=user,choose=overlap,base=als",
    "ease:block=70,neighbours=10",
    "cascade:members=popular+ease,candidates=5",
]

for number, spec in enumerate(
    [*(QUICKER.get(name, name) for name in Registry().predictors), *OTHERS]
):
    title = f"Test_{number}_{spec.partition(':')[0]}"
    own = Registry().predictors.make(spec)
    contracts = (RatingContract,) * own.predicts_ratings() + (RankerContract,) * own.is_ranker()
    globals()[title] = type(title, (*contracts, LiveContract), {"predictor": spec})


class TestTheExampleRanker(RankerContract, LiveContract):
    predictor = "together"
    plugins = (Path(__file__).parents[2] / "examples" / "together_ranker.py",)


class TestTheExampleWithQuantiles(RatingContract):
    predictor = "bell"
    plugins = (Path(__file__).parents[2] / "examples" / "bell_predictor.py",)


@pytest.mark.parametrize(
    ("spec", "test"),
    [("mean", "test_ranks_degenerate_logs"), ("popular", "test_copes_with_degenerate_data")],
)
def test_the_whole_contract_skips_a_job_that_a_predictor_does_not_do(spec, test):
    with pytest.raises(SkipTest, match=spec):
        getattr(type("Whole", (PredictorContract,), {"predictor": spec})(), test)()
