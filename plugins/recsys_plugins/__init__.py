"""The built-in plugins. They use the same hooks and public names as anyone else's."""

from recsys_core import Lazy, hookimpl


def _lazy(package: str, targets: dict[str, str]) -> list[Lazy]:
    return [Lazy(name, f"{__name__}.{package}.{target}") for name, target in targets.items()]


@hookimpl
def recsys_readers() -> list[Lazy]:
    """In the order in which they are asked."""
    targets = {
        "parquet": "parquet:Parquet",
        "xlsx": "workbook:Workbook",
        "events": "events:Events",
        "sqlite": "sqlite:Sqlite",
        "netflix": "netflix:Netflix",
        "json": "json:Json",
        "mtx": "matrix_market:MatrixMarket",
        "recbole": "recbole:RecBole",
        "movielens": "movielens:MovieLens",
        "wide": "wide:Wide",
        "personal": "personal:Personal",
        "csv": "csv:Csv",
    }
    return _lazy("readers", targets)


@hookimpl
def recsys_predictors() -> list[Lazy]:
    """From the simplest up, which is the order of `evaluate`."""
    targets = {
        "mean": "mean:Mean",
        "offsets": "offsets:Offsets",
        "effects": "effects:Effects",
        "knn": "neighbours.knn:Knn",
        "pairs": "neighbours.pairs:PairCorrection",
        "als": "factors.als:Als",
        "bayes": "factors.bayes:Bayes",
        "blend": "stacking.blend:Blend",
        "popular": "rankers.popular:Popular",
        "ease": "rankers.ease:Ease",
        "ials": "rankers.ials:Ials",
        "next": "rankers.sequence:Next",
        "content": "rankers.content:Content",
        "cascade": "stacking.cascade:Cascade",
    }
    return _lazy("predictors", targets)


@hookimpl
def recsys_evaluators() -> list[Lazy]:
    """Of errors, of ratings as classes, of chances, and of lists."""
    targets = {
        "rmse": "errors:Rmse",
        "mae": "errors:Mae",
        "accuracy": "classes:Accuracy",
        "f1": "classes:F1",
        "sensitivity": "classes:Sensitivity",
        "specificity": "classes:Specificity",
        "log-loss": "chances:LogLoss",
        "calibration": "chances:Calibration",
        "ndcg": "ranking:Ndcg",
        "precision": "ranking:Precision",
        "recall": "ranking:Recall",
        "hit": "ranking:Hit",
        "mrr": "ranking:Mrr",
        "map": "ranking:Map",
        "coverage": "variety:Coverage",
        "novelty": "variety:Novelty",
        "diversity": "variety:Diversity",
    }
    return _lazy("evaluators", targets)


@hookimpl
def recsys_cache_builders() -> list[Lazy]:
    """In the order in which they are asked to load a model."""
    return _lazy("caches", {"npz": "npz:Npz", "pickle": "pickles:Pickles"})
