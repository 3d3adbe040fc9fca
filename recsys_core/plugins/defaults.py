"""What each command uses unless told otherwise. Nowhere else does the core name a plugin."""

PREDICTOR = {
    **dict.fromkeys(["run", "accept", "build", "export"], "offsets"),
    **dict.fromkeys(["fit", "predict"], "bayes"),
    **dict.fromkeys(["recommend", "serve"], "ease"),
    "similar": "mean",
    "explain": "knn",
}
LOG_PREDICTOR = {
    **dict.fromkeys(["build", "export", "fit", "recommend", "serve", "explain"], "ease"),
    "similar": "popular",
}
"""For the commands that can serve a log, when they are given one."""
RANKER = PREDICTOR["recommend"]
"""Proposes the items of a list, for a predictor of ratings to order."""
VECTORS = "ials"
"""What to suggest for item vectors."""

METRICS = ("rmse", "mae")
"""Of `evaluate`. The first is also that of `tune`."""
LIST_METRICS = ("ndcg", "recall", "hit", "coverage")
"""In their place on a log, and for a predictor that only ranks."""
READER = "csv"
"""For a file that no other reader claims."""
EXPORT_FORMAT = "npz"
SPLIT = "random:0.1"
"""Of `evaluate`, `tune` and `report`."""
DATED_LOG_SPLIT = "last:1"
"""In its place on a log whose events all have times."""
FUTURE_SPLIT = "time:0.1"
"""What `evaluate` suggests when it splits dated ratings at random."""
REPORT_FLOOR, REPORT_EFFECTS, REPORT_MODELS = "mean", "effects", ("knn", "als")
"""The rungs of the report's ladder."""
REPORT_ACCURACY, REPORT_COVERAGE = "ndcg", "coverage"
"""What the report judges lists by."""


def predictor(command: str, *, is_log: bool) -> str:
    """A command's predictor, on ratings or on a log."""
    return (PREDICTOR | LOG_PREDICTOR if is_log else PREDICTOR)[command]
