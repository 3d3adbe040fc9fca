"""Any predictor of ratings as a scikit-learn regressor. It needs the extra `sklearn`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from recsys_core import api
from recsys_core.data.arrays import Array
from recsys_core.plugins import defaults
from recsys_core.plugins.contracts import Predictor
from recsys_core.queries.predicting import pairs_of
from recsys_core.runtime.errors import RecsysError
from recsys_core.tables import names

_ROLES = ("user", "item", "time")


class RatingRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """`X` has a user, an item and perhaps a time: by a frame's names, or else in that order.

    `predictor` is a spec, a class or an instance. Further keywords are its options, which a grid
    names as they are. `items` and `users` are side tables. The fitted model is `model_`.
    """

    def __init__(
        self,
        predictor: str | Predictor | type[Predictor] = defaults.PREDICTOR["fit"],
        *,
        items: Any = None,
        users: Any = None,
        plugins: Sequence[str | Path] = (),
        **options: Any,
    ) -> None:
        self.predictor, self.items, self.users, self.plugins = predictor, items, users, plugins
        self._options = options

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The arguments, with each of the predictor's options that was given."""
        return dict(super().get_params(deep=False)) | self._options

    def set_params(self, **params: Any) -> Self:
        """An option need not have been given before. `fit` refuses one that does not exist."""
        for name in params.keys() & super().get_params(deep=False):
            setattr(self, name, params.pop(name))
        options = {name.removeprefix("predictor__"): value for name, value in params.items()}
        self._options = self._options | options
        return self

    def fit(self, X: Any, y: Any) -> Self:
        """Every `y` is a rating. Of a pair that is rated again, the latest counts."""
        pairs, ratings = _pairs(X), np.asarray(y, np.float64).ravel()
        if len(ratings) != len(pairs) or not np.isfinite(ratings).all() or not len(ratings):
            raise RecsysError(f"y needs a number for each of the {len(pairs):,} rows of X.")
        # A fold is too arbitrary a part to tell codes or strays from ratings.
        low, high = np.float32(ratings.min()), np.float32(ratings.max())
        ends = [low, high] if low < high else None
        sides = {"items": self.items, "users": self.users, "plugins": self.plugins}
        data = api.load(pairs.assign(rating=ratings), missing="none", scale=ends, **sides)
        self.model_ = api.fit(data, self.predictor, plugins=self.plugins, **self._options)
        self.n_features_in_ = np.shape(X)[1]
        return self

    def predict(self, X: Any) -> Array:
        """One rating for each row. An unknown user or item gets the predictor's fallback."""
        check_is_fitted(self, "model_")
        columns = (column for _, column in _pairs(X).items())
        # Not by `predict`, which would tell of the unknown ids in every fold of a search.
        return self.model_.predict_pairs(pairs_of(self.model_, *columns))


def _pairs(X: Any) -> pd.DataFrame:
    """Never by the values, which differ from fold to fold."""
    frame = pd.DataFrame(X if hasattr(X, "iloc") else np.asarray(X, object)).infer_objects()
    header = list(map(str, getattr(X, "columns", ())))
    named = {
        role: [at for at, name in enumerate(header) if names.role_of(name) == role]
        for role in _ROLES
    }
    if named["user"] and named["item"] and all(len(own) < 2 for own in named.values()):
        places = {role: own[0] for role, own in named.items() if own}
    elif frame.shape[1] in (2, 3) and all(
        own in ([], [at]) for at, own in enumerate(named.values())
    ):
        places = dict(zip(_ROLES, range(frame.shape[1]), strict=False))
    else:
        raise RecsysError("X needs the columns user, item and perhaps time. Name them so.")
    return pd.DataFrame({role: frame.iloc[:, at].array for role, at in places.items()})
