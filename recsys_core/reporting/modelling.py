"""The sections on models. Every score here is on held-out ratings."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from recsys_core.data.arrays import DAY, NO_TIME, Array, find, pair_keys, totals
from recsys_core.data.dataset import Dataset
from recsys_core.data.reliability import Reliability
from recsys_core.data.splits import Split
from recsys_core.evaluation.bands import bands
from recsys_core.evaluation.outcomes import QUANTILE_CHANCES, Needs, Outcome, outcomes
from recsys_core.evaluation.tuning import sweep
from recsys_core.experiments.experiment import Experiment
from recsys_core.models.baseline import Baseline
from recsys_core.plugins import defaults
from recsys_core.reporting import charts
from recsys_core.reporting.sections import Bar, Bars, Chart, Section

FEWEST_RATINGS = 20
_EFFECTS = defaults.REPORT_EFFECTS
_CURVES = {"item": f"{_EFFECTS}:terms=item", "item + user": f"{_EFFECTS}:terms=item+user"}


def model_sections(experiment: Experiment, extra: Sequence[str]) -> Iterator[Section]:
    """Effects, the ladder with the `extra` specs, the best model's errors, and any chances."""
    split = experiment.split()
    if not can_score(split):
        return
    yield Section(
        "What goes with a rating",
        "An effect is how far an item's or a user's ratings lie from what the rest explains.",
        [*_effects(split.train), *_correlations(split)],
    )
    ladder = _ladder(split.train)
    shrink, curves = _lambda_curves(experiment) if experiment.holdout.folds == 1 else (5.0, [])
    ladder[f"with shrinkage, λ = {shrink:g}"] = f"{_EFFECTS}:terms=item+user,shrink={shrink:g}"
    ladder |= {spec: spec for spec in [*defaults.REPORT_MODELS, *extra]}
    predictors = list(map(experiment.workspace.registry.predictors.make, ladder.values()))
    errors, every_fold = [], outcomes(experiment, predictors, Needs(chances=True))
    reliability: list[Chart] = []
    for _, at, outcome in islice(every_fold, len(ladder)):  # the first fold
        assert outcome.predictions is not None
        errors.append(outcome.predictions - split.test.rating)
        reliability += _reliability(split, predictors[at].spec, outcome)
    scores = [_rmse(error) for error in errors]
    bars = [
        Bar(name, score, f"{score:.4f}", note=spec if spec != name else "")
        for (name, spec), score in zip(ladder.items(), scores, strict=True)
    ]
    text = f"{how_scored(experiment)} Lower is better."
    yield Section("The ladder of models", text, [Bars("RMSE", bars, dots=True), *curves])
    best = int(np.argmin(scores))
    yield _where_it_errs(split, predictors[best].spec, errors[best])
    if reliability:
        text = (
            "Each stated chance that a held-out rating is at most some value, against how often "
            "it was. Honest chances lie on the dashed line."
        )
        yield Section("How far the chances hold", text, reliability)


def can_score(split: Split) -> bool:
    """Whether there is enough data for a ladder."""
    return len(split.train) >= FEWEST_RATINGS and len(split.test) > 0


def how_scored(experiment: Experiment) -> str:
    """A sentence on the split behind a ladder."""
    train, test = experiment.split().train, experiment.split().test
    return (
        f"Trained on {len(train):,} {train.row_noun}s and scored on {len(test):,} others "
        f"(holdout: {Path(experiment.holdout.name).name})."
    )


def _rmse(errors: Array) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))


def _effects(train: Dataset) -> Iterator[Chart]:
    baseline = Baseline.fit(train)
    for side, effects in (
        ("item", baseline.item[train.item_counts > 0]),
        ("user", baseline.user[train.user_counts > 0]),
    ):
        caption = f"{side.title()} effects (standard deviation {effects.std():.2f})"
        yield charts.histogram(caption, "effect", f"{side}s", effects)


def _group_keys(data: Dataset) -> dict[str, Array]:
    timed, item = data.pairs.time != NO_TIME, data.item
    return {
        "item": item,
        "user": data.user,
        "item-week": np.where(timed, pair_keys(item, data.pairs.time // (7 * DAY)), -1),
        "item-year": np.where(
            timed, pair_keys(item, np.nan_to_num(data.pairs.year).astype(int)), -1
        ),
        "user-genres": pair_keys(data.user, data.catalog.genres.combinations[0][item]),
    }


def _correlations(split: Split) -> Iterator[Bars]:
    train, test, bars = split.train, split.test, []
    asked = _group_keys(test)
    for name, keys in _group_keys(train).items():
        groups, group = np.unique(keys, return_inverse=True)
        means = totals(group, len(groups), train.rating) / totals(group, len(groups))
        at = np.where(asked[name] == -1, -1, find(groups, asked[name]))
        guess, actual = means[at[at >= 0]], test.rating[at >= 0]
        meaningful = name != "user-genres" or train.catalog.genres.names
        if meaningful and len(guess) > 2 and guess.std() > 1e-9 and actual.std() > 0:
            r = float(np.corrcoef(guess, actual)[0, 1])
            bars.append(Bar(name, r, f"{r:.3f}", note=f"known for {np.mean(at >= 0):.0%} of pairs"))
    if bars:
        yield Bars("Correlation of each group's training mean with held-out ratings", bars)


def _ladder(train: Dataset) -> dict[str, str]:
    ladder = {
        "the mean": defaults.REPORT_FLOOR,
        "item effects": f"{_EFFECTS}:terms=item,shrink=0",
        "item and user effects": f"{_EFFECTS}:terms=item+user,shrink=0",
    }
    more = ["year"] * train.has_times + ["genres"] * bool(train.catalog.genres.names)
    if more:
        ladder[f"with {' and '.join(more)}"] = (
            f"{_EFFECTS}:terms=item+user+{'+'.join(more)},shrink=0"
        )
    return ladder


def _lambda_curves(experiment: Experiment) -> tuple[float, list[Chart]]:
    """The best λ for item and user effects, and the curves, all on validation data."""
    figures, best = [], 5.0
    for name, spec in _CURVES.items():
        rows = sweep(experiment, spec, "shrink=0:15:0.5", validation="random:0.1")
        best = next(row["shrink"] for row in rows if row["best"])
        x, y = (np.array([row[column] for row in rows]) for column in ("shrink", "rmse"))
        caption = f"λ curve of {name} effects, on validation data (best at {best:g})"
        figures.append(charts.lines(caption, "λ", "RMSE", x, {name: y}))
    return best, figures


def _where_it_errs(split: Split, spec: str, errors: Array) -> Section:
    test, scale, figures = split.test, split.train.scale, []
    for side, by in (("user", "history"), ("item", "popularity")):
        groups = {band.name: band.rows(test) for band in bands(split, by)}
        figures.append(_by_group(f"RMSE by the {side}'s number of ratings", groups, errors))
    if scale.levels:
        level = scale.level(test.rating)
        groups = {f"{rating:g}": level == at for at, rating in enumerate(scale.levels)}
        figures.append(_by_group("RMSE by the true rating", groups, errors))
    return Section("Where the best model errs", f"The best model above is {spec}.", figures)


def _reliability(split: Split, spec: str, outcome: Outcome) -> Iterator[Chart]:
    actual, scale = split.test.rating, split.train.scale
    if outcome.probabilities is not None:
        found = Reliability.of_probabilities(actual, outcome.probabilities, scale)
    elif outcome.quantiles is not None:
        found = Reliability.of_quantiles(actual, outcome.quantiles, QUANTILE_CHANCES)
    else:
        return
    caption = f"Reliability of {spec} (calibration error {found.error:.4f})"
    percents = 100 * found.stated, 100 * found.observed
    yield charts.against_diagonal(caption, "stated chance, %", "observed share, %", *percents)


def _by_group(caption: str, groups: dict[str, Array], errors: Array) -> Bars:
    parts = ((name, errors[rows]) for name, rows in groups.items())
    bars = [
        Bar(name, _rmse(own), f"{_rmse(own):.3f}", note=f"{len(own):,} pairs")
        for name, own in parts
        if len(own)
    ]
    return Bars(caption, bars)
