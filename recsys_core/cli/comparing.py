"""The commands that score predictors: evaluate, tune and report."""

import math
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from recsys_core.cli import output
from recsys_core.cli.app import DATA, HOLDOUT, SETUP, Cluster, Force, Json, command, options_of
from recsys_core.plugins import defaults
from recsys_core.runtime.feedback import log, printable

Predictors = Annotated[
    list[str] | None, typer.Option("--predictor", "-p", metavar="SPEC", help="May be repeated.")
]
_BAR = 24


def _metrics(count: int | None = None) -> str:
    rated, listed = (", ".join(own[:count]) for own in (defaults.METRICS, defaults.LIST_METRICS))
    return f"Default: {rated}; without ratings to predict, {listed}."


@command(DATA, HOLDOUT, SETUP)
def evaluate(
    given: dict[str, Any],
    predictors: Predictors = None,
    metrics: Annotated[
        list[str] | None,
        typer.Option("--metric", "-m", metavar="SPEC", help=f"May be repeated. {_metrics()}"),
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(
            metavar="history|popularity",
            help="Also score bands of users, or of items, by their number of training ratings.",
        ),
    ] = None,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Compare predictors: by default the built-in ones, on random:0.1 (a dated log: last:1)."""
    from recsys_core.evaluation.bands import check_breakdown
    from recsys_core.evaluation.comparison import compare
    from recsys_core.experiments.planning import plan

    check_breakdown(by)
    options, workspace = options_of(given)
    for spec in predictors or ():
        workspace.registry.predictors.make(spec)  # a typo is reported before the data is read
    experiment = plan(options, workspace, by_rule=True)
    rows = compare(experiment, predictors or (), metrics or (), cluster, by)
    output.print_rows(rows if as_json else [_readable(row, by) for row in rows], as_json=as_json)


def _readable(row: dict[str, Any], by: str | None) -> dict[str, Any]:
    from recsys_core.evaluation.bands import ALL

    shown = {}
    for name in list(row)[: list(row).index("fit_seconds")]:
        value, spread = row[name], row.get(f"{name}_sd", math.nan)
        if name == "band":
            shown[f"by {by}"] = value
        elif not math.isnan(spread):
            shown[name] = f"{value:.4f} ± {spread:.4f}"
        elif name.removesuffix("_sd") not in shown:
            shown[name] = "-" if isinstance(value, float) and math.isnan(value) else value
    gap = row["difference"]
    verdict = "best" if row["best"] else "" if math.isnan(gap) else f"{gap:+.4f}"
    if row["margin"] is not None:
        verdict += f" ± {row['margin']:.4f}, {'beyond' if row['beyond_noise'] else 'within'} noise"
    whole = not by or row["band"] == ALL.name  # a band has no times of its own
    return shown | {
        "fit": f"{row['fit_seconds']:.2f} s" if whole else "",
        "predict": f"{row['predict_seconds']:.2f} s" if whole else "",
        "fell back": row["fell_back"],
        "against the best": verdict,
    }


@command(DATA, HOLDOUT, SETUP)
def tune(
    given: dict[str, Any],
    spec: Annotated[str, typer.Option("--predictor", "-p", metavar="SPEC", help="What to tune.")],
    grid: Annotated[
        list[str],
        typer.Option(
            metavar="NAME=VALUES",
            help="A range, shrink=0:10:0.25, or a list, k=10,20. May be repeated.",
        ),
    ],
    metric: Annotated[
        str | None, typer.Option("--metric", "-m", help=f"What to choose by. {_metrics(1)}")
    ] = None,
    validation: Annotated[
        str | None, typer.Option(metavar="RULE", help="The inner split. Default: like --split.")
    ] = None,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Sweep options on validation data, then score the winner once."""
    from recsys_core.evaluation.tuning import sweep
    from recsys_core.experiments.planning import plan

    experiment = plan(*options_of(given), by_rule=True)
    rows = sweep(experiment, spec, grid, metric, validation, cluster)
    if as_json:
        output.print_json([rows])
        return
    _, *options, label, _, tested = rows[0]
    low, high = min(row[label] for row in rows), max(row[label] for row in rows)
    output.print_table(
        [
            {name: _plain(row[name]) for name in options}
            | {f"validation {label}": row[label]}
            | {
                "curve": "#" * (1 + round(_BAR * (row[label] - low) / (high - low or 1)))
                + " best" * row["best"]
            }
            for row in rows
        ]
    )
    best = next(row for row in rows if row["best"])
    if best[tested] is not None:
        print(f"\ntest {label}: {best[tested]:.4f}")
    print(f"-p {shlex.quote(printable(best['predictor']))}")


def _plain(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


@command(DATA, HOLDOUT, SETUP)
def report(
    given: dict[str, Any],
    file: Annotated[Path, typer.Option("--output", "-o", help="The page.")] = Path("report.html"),
    predictors: Predictors = None,
    force: Force = False,
) -> None:
    """Write one HTML page on the data and the models; -p adds models."""
    from recsys_core import api

    api.report(given.pop("data", None), file, predictors or (), force=force, **given)
    log.info("wrote %s", file)
