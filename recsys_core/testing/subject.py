"""The predictor that a contract is held against."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar
from unittest import SkipTest

from recsys_core import api
from recsys_core.plugins.registry import Registry
from recsys_core.queries.model import Model


class Subject:
    """A subclass names the predictor."""

    predictor: ClassVar[str]
    """A spec. The plugin must be installed, or be among `plugins`."""
    plugins: ClassVar[Sequence[str | Path]] = ()

    def fit(self, data: Any) -> Model:
        """A new model of this data."""
        return api.fit(data, self.predictor, plugins=self.plugins)

    def skip_unless(self, *, ranks: bool = False, rates: bool = False) -> None:
        """Skip the test if the predictor does not do this job."""
        own = Registry(self.plugins).predictors.make(self.predictor)
        if ranks and not own.is_ranker():
            raise SkipTest(f"{own.name} is not a ranker")
        if rates and own.is_ranker() and not own.predicts_ratings():
            raise SkipTest(f"{own.name} only ranks")
