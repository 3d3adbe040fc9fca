"""The sections on recommended lists. Every score here is on held-out data."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from recsys_core.data.arrays import Array
from recsys_core.data.dataset import Dataset
from recsys_core.data.splits import Split
from recsys_core.evaluation.choosing import built_in_rankers
from recsys_core.evaluation.outcomes import outcomes
from recsys_core.evaluation.scoring import Metric, needs_of
from recsys_core.experiments.experiment import Experiment
from recsys_core.plugins import defaults
from recsys_core.plugins.contracts import Predictor
from recsys_core.reporting import charts
from recsys_core.reporting.modelling import can_score, how_scored
from recsys_core.reporting.sections import Bar, Bars, Lists, Section
from recsys_core.runtime.feedback import plural

_SHOWN = 5
_ACTIVITY = (0.25, 0.5, 0.75, 0.95)
"""The quantiles of history length at which the example users are taken."""


def list_sections(experiment: Experiment, extra: Sequence[Predictor]) -> Iterator[Section]:
    """The ladder of the built-in rankers and the `extra` ones, and some of the best one's lists."""
    split, registry = experiment.split(), experiment.workspace.registry
    if not can_score(split):
        return
    rankers = {own.spec: own for own in [*built_in_rankers(split.train, registry), *extra]}
    accuracy = Metric.of(defaults.REPORT_ACCURACY, registry)
    coverage = Metric.of(defaults.REPORT_COVERAGE, registry)
    top = (needs := needs_of([accuracy, coverage])).top
    every_fold = outcomes(experiment, list(rankers.values()), needs)
    results = [outcome for _, _, outcome in islice(every_fold, len(rankers))]
    scored = [
        (accuracy.headline(split, outcome), spec, outcome)
        for spec, outcome in zip(rankers, results, strict=True)
    ]
    if np.isnan(scored[0][0]):  # nothing that was held out is relevant
        return
    scores, specs, ranked = zip(*sorted(scored, key=lambda rung: -rung[0]), strict=True)
    shares = [coverage.headline(split, outcome) for outcome in ranked]
    # A spec is the user's text, so the chart names a ranker by its number in the ladder.
    bars = [
        Bar(f"{at}. {spec}", score, f"{score:.4f}", note=f"covers {share:.0%}")
        for at, (spec, score, share) in enumerate(zip(specs, scores, shares, strict=True), 1)
    ]
    label, percents = f"nDCG@{top}", 100 * np.array(shares)
    chart = charts.numbered_points(
        "Accuracy against coverage", f"% of items in anyone's top {top}", label, percents, scores
    )
    text = f"{how_scored(experiment)} Higher is better."
    yield Section("The ladder of rankers", text, [Bars(label, bars), chart])
    if examples := list(_examples(split, ranked[0].lists)):
        text = f"From {specs[0]}, the best above, given the training data."
        yield Section("Example lists", text, examples)


def _examples(split: Split, lists: Array) -> Iterator[Lists]:
    """Test users from the less to the more active. The page does not say who they are."""
    train, users = split.train.per_pair, np.flatnonzero(split.test.user_counts)
    counts = train.user_counts.take(users, mode="clip")
    able = np.flatnonzero((counts > 0) & (lists[:, 0] >= 0))
    if not len(able):
        return
    able = able[np.argsort(counts[able], kind="stable")]
    name = train.catalog.item_name
    for row in np.unique((np.array(_ACTIVITY) * len(able)).astype(int)):
        at = able[row]
        past = "Latest" if train.has_times else "Last in the file"
        columns = {
            past: [name(item) for item in _latest(train, int(users[at]))],
            f"Top {_SHOWN}": [name(item) for item in lists[at, :_SHOWN].tolist() if item >= 0],
        }
        yield Lists(f"A user with {plural(int(counts[at]), 'item')}", columns)


def _latest(train: Dataset, user: int) -> list[int]:
    own = train.pairs[np.flatnonzero(train.user == user)]
    return list(own.item[np.argsort(own.time, kind="stable")[::-1][:_SHOWN]].tolist())
