"""The model that the API returns, which is asked by id and by title."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recsys_core.data.dataset import Dataset
from recsys_core.models import fitting
from recsys_core.models.files import save_model
from recsys_core.models.fitted import FittedModel
from recsys_core.plugins.contracts import Predictor
from recsys_core.queries import explaining, predicting, similarity
from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.threads import cached_property

if TYPE_CHECKING:
    import pandas as pd

    from recsys_core.queries.titles import TitleIndex


class Model(FittedModel):
    """A fitted predictor that takes ids and titles, and answers with arrays and DataFrames."""

    def predict(self, users: Any, items: Any = None, times: Any = None, **options: Any) -> Any:
        """Ratings for ids: an array, or a float for one pair.

        Given a DataFrame of pairs alone, return it with a `prediction` column; pass
        `probabilities=True` for one more column for each rating.
        """
        if items is None:
            return predicting.predict_frame(self, users, **options)
        if options:
            raise RecsysError(f"{', '.join(options)}: only for a DataFrame of pairs. Pass one.")
        return predicting.predict_ids(self, users, items, times)

    def recommend(
        self,
        user: Any = ...,
        n: int = 10,
        *,
        ratings: Mapping[Any, float] | None = None,
        rated: Dataset | None = None,
        genre: str | list[str] | None = None,
    ) -> "pd.DataFrame":
        """The best unseen items for one user, for several, or for all if `user` is left out.

        For a new person, give their `ratings` by title, or as `rated` their export, loaded.
        """
        from recsys_core.queries import people, recommending  # these load numba and rapidfuzz

        genres = [genre] if isinstance(genre, str) else genre or []
        if ratings is None and rated is None:
            batches = recommending.for_users(self, user, n, genres)
            return as_frame([row for rows in batches for row in rows], recommending.COLUMNS)
        if sum(given is not None and given is not ... for given in (user, ratings, rated)) > 1:
            raise RecsysError("give a user or a new person's ratings, not both.")
        if ratings is not None:
            person = people.Person.of_ratings(self, self.titles, ratings)
        elif isinstance(rated, Dataset):
            person = people.Person.of_export(self, self.titles, rated, "the export")
        else:
            raise RecsysError("rated takes a Dataset. Give rated=recsys_core.load(path).")
        rows = recommending.for_person(self, person, n, genres)
        return as_frame(rows, recommending.COLUMNS)

    def similar(self, title: Any, n: int = 10) -> "pd.DataFrame":
        """The items nearest to a title or an id."""
        return as_frame(similarity.similar(self, self.titles.find(title), n), similarity.COLUMNS)

    def explain(self, user: Any, item: Any, time: Any = None) -> "pd.DataFrame":
        """The parts of one prediction. The `value` column adds up to it."""
        rows = explaining.explain(self, user, self.titles.find(item), time)
        return as_frame(rows, explaining.COLUMNS)

    def save(self, path: str | Path, *, force: bool = False) -> None:
        """Write one self-contained `.npz` file. Only if forced does it replace another kind."""
        save_model(self, Path(path), force=force)

    @cached_property
    def titles(self) -> "TitleIndex":
        """Finds an item from a title as people type it."""
        from recsys_core.queries.titles import TitleIndex  # it loads rapidfuzz

        return TitleIndex(self.catalog, self.item_counts)


def fit_model(predictor: Predictor, train: Dataset) -> Model:
    """Fit a predictor that another one wraps. It shares the resources of the outer fit."""
    return Model.of(fitting.fit_model(predictor, train))


def as_frame(rows: Sequence[Any], columns: list[str] | None = None) -> "pd.DataFrame":
    """Rows as the API returns them. pandas is loaded only now."""
    import pandas as pd

    return pd.DataFrame(rows, columns=columns)
