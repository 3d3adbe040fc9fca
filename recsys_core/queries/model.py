"""The model that the API returns, which is asked by id and by title."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recsys_core.data.dataset import Dataset
from recsys_core.models import anonymity, fitting
from recsys_core.models.files import save_model
from recsys_core.models.fitted import FittedModel
from recsys_core.plugins.contracts import Predictor
from recsys_core.queries import (
    explaining,
    filters,
    frames,
    predicting,
    recommending,
    similarity,
    tables,
)
from recsys_core.queries.people import Person
from recsys_core.runtime.errors import Option, RecsysError

if TYPE_CHECKING:
    import pandas as pd

    from recsys_core.queries.titles import TitleIndex


class Model(FittedModel):
    """A fitted predictor that takes ids and titles, and answers with arrays and DataFrames."""

    def predict(self, users: Any, items: Any = None, times: Any = None, **options: Any) -> Any:
        """Ratings for ids: an array, or a float for one pair.

        Given a DataFrame of pairs alone, return it with a `prediction` column; pass
        `probabilities=True` for one more column for each rating, and `interval=0.9` for `low`
        and `high`, which hold the rating with that chance.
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
        history: Any = None,
        genre: str | list[str] | None = None,
        only: Any = None,
        exclude: Any = None,
        include_seen: bool = False,
        diversity: float = 0.0,
        reasons: bool = False,
        output: str | Path | None = None,
        force: bool = False,
    ) -> "pd.DataFrame":
        """The best unseen items for one user, for several, or for all if `user` is left out.

        For a new person, give their `ratings` by title, or as `rated` their export, loaded, or as
        `history` their items, oldest first. A `history` also adds to any of the others.
        `only` and `exclude` take ids. `output` names a file that gets the rows too.
        """
        if output is not None:
            tables.check_table(Path(output), force=force)
        wanted = {"genre": genre, "only": only, "exclude": exclude, "include_seen": include_seen}
        rules = filters.list_rules(self.catalog, n, diversity=diversity, **wanted)
        if person := self.person(user, ratings, rated, history):
            batches = [recommending.for_person(self, person, rules, why=reasons)]
        else:
            batches = list(recommending.for_users(self, user, rules, why=reasons))
        if output is not None:
            tables.write_table(Path(output), batches, force=force, types=recommending.TYPES)
        return frames.of_batches(batches, recommending.TYPES)

    def person(
        self, user: Any, ratings: Any, rated: Any, history: Any, name: object = "the export"
    ) -> Person | None:
        """Whom these arguments of `recommend` describe, or None if they only name users."""
        if ratings is None and rated is None and history is None:
            return None
        if sum(given is not None and given is not ... for given in (user, ratings, rated)) > 1:
            raise RecsysError("give a user or a new person's ratings, not both.")
        if ratings is not None:
            person = Person.of_ratings(self, self.titles, ratings)
        elif isinstance(rated, Dataset):
            person = Person.of_export(self, self.titles, rated, name)
        elif rated is not None:
            raise RecsysError("rated takes a Dataset. Give rated=recsys_core.load(path).")
        elif user is ... or user is None:
            person = Person()
        elif len(users := filters.one_or_more(user, "user")) == 1:
            person = Person.of_user(self, *users)
        else:
            raise RecsysError(f"{Option('history')} is one person's. Give one user, or none.")
        return person.followed_by(
            self, self.titles, filters.one_or_more([] if history is None else history, "history")
        )

    def similar(self, title: Any, n: int = 10) -> "pd.DataFrame":
        """The items nearest to a title or an id."""
        return frames.of_rows(
            similarity.similar(self, self.titles.find(title), n), similarity.COLUMNS
        )

    def explain(self, user: Any, item: Any, time: Any = None) -> "pd.DataFrame":
        """The parts of one prediction, or of a ranker's score. The `value` column adds up to it."""
        rows = explaining.explain(self, user, self.titles.find(item), time)
        return frames.of_rows(rows, explaining.COLUMNS)

    def item_vectors(self) -> "pd.DataFrame":
        """A row for each item, by its id, whose cosines are the scores of `similar`."""
        return frames.of_vectors(*similarity.item_vectors(self))

    def update(
        self,
        data: Any = None,
        *,
        forget: Any = None,
        events: str | Path | None = None,
        **options: Any,
    ) -> Model:
        """A new model, fitted to this one's history and the rows of `data`.

        `data` and `options` are as for `load`. `forget` takes one user or several, who are left
        out, and whose events are deleted from the store that `events` names.
        """
        from recsys_core.queries.updating import update  # it loads the readers

        return Model.of(update(self, data, options, forget, events))

    def anonymous(self) -> Model:
        """A copy with no user's id, history or parameter, which answers for a given `history`."""
        return Model.of(anonymity.standalone(self))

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
