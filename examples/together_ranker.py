"""A ranker in one file: recsys recommend --plugin together_ranker.py -p together --user ID"""

from recsys_core import Array, Dataset, Histories, Predictor, Rows, hookimpl


class Together(Predictor):
    """Items that were often liked together with those of a history."""

    name = "together"

    def fit(self, train: Dataset) -> Rows:
        likes = train.histories().likes().matrix(train.n_items)
        return Rows.of((likes.T @ likes).tocsr())

    def score_items(self, state: Rows, histories: Histories) -> Array:
        return (histories.likes().matrix(len(state)) @ state.matrix(len(state))).toarray()


@hookimpl
def recsys_predictors() -> list[type[Predictor]]:
    return [Together]
