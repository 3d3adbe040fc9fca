"""The commands around probes and model files: run, split, accept, build and predict."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from recsys_core.cli import output
from recsys_core.cli.app import (
    DATA,
    FITTED,
    HOLDOUT,
    SETUP,
    Cluster,
    Force,
    Json,
    Target,
    command,
    options_of,
    predictor_option,
)
from recsys_core.plugins import defaults
from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.feedback import log, printable

_BATCH_BYTES = 1 << 20

Decimals = Annotated[int | None, typer.Option(help="Places in each prediction. Default: 1.")]


@command(predictor_option("run"), FITTED)
def run(
    given: dict[str, Any],
    stray: Annotated[str | None, typer.Argument(hidden=True, metavar="< PROBE")] = None,
    decimals: Decimals = None,
) -> None:
    """Read a probe on stdin; print predictions and their RMSE."""
    if stray:
        raise RecsysError(f"run reads its probe from stdin. Write: recsys run < {stray}")
    from recsys_core.running.probes import read_probe
    from recsys_core.running.probing import start_run
    from recsys_core.running.runner import nonempty
    from recsys_core.runtime.pipes import drained
    from recsys_core.tables.text import Text

    options, workspace = options_of(given)
    if sys.stdin.isatty():
        log.info("reading a probe from the keyboard; to read a file, add: < FILE")
    stdin = drained(sys.stdin.buffer, _BATCH_BYTES)  # from now on, while the model loads
    text = Text("stdin", lambda: stdin, encoding=options.encoding, unzip=workspace.unzip)
    probes = nonempty(read_probe(text.blocks(_BATCH_BYTES), options.dates), "stdin")
    for answers in start_run(options, workspace, probes, 1 if decimals is None else decimals)[1]:
        sys.stdout.write(answers)
        sys.stdout.flush()


@command(DATA, HOLDOUT, SETUP)
def split(
    given: dict[str, Any],
    limit: Annotated[int | None, typer.Option(min=1, help="Print a seeded subset.")] = None,
) -> None:
    """Print the held-out pairs as a probe."""
    import numpy as np

    from recsys_core.experiments.planning import plan
    from recsys_core.running.probes import probe_text

    options, workspace = options_of(given)
    test = plan(options, workspace, own_probe=True).split().test.per_pair
    if not test:
        raise RecsysError("nothing is held out. Give a rule, such as --split random:0.1.")
    if limit:
        chosen = np.random.RandomState(options.seed % 2**32).permutation(len(test))[:limit]
        test = test.select(np.sort(chosen))
    sys.stdout.writelines(probe_text(test))


@command(predictor_option("accept"), FITTED)
def accept(
    given: dict[str, Any],
    # Hidden, as Typer would list it with its Python type.
    paths: Annotated[list[Path], typer.Argument(hidden=True, metavar="PATH")],
    tolerance: Annotated[float | None, typer.Option(help="Allow this difference.")] = None,
    max_rmse: Annotated[
        float | None, typer.Option(help="Check only the blocks, the line counts and our RMSE.")
    ] = None,
    update: Annotated[bool, typer.Option("--update", help="Rewrite the .out files.")] = False,
    force: Force = False,
    decimals: Decimals = None,
) -> None:
    """Run each X.in and compare with X.out. Exit 1 on a difference.

    A PATH is an .in file, or a folder of them.
    """
    from recsys_core.running import acceptance

    own = {"tolerance": tolerance, "max_rmse": max_rmse, "decimals": decimals}
    given |= {name: value for name, value in own.items() if value is not None}
    failed = False
    for verdict in acceptance.accept(paths, given, update=update, force=force):
        print(printable("\n  ".join([f"{verdict.probe}: {verdict.status}", *verdict.details])))
        failed |= verdict.status == "failed"
    if failed:
        raise typer.Exit(1)


@command(predictor_option("build"), DATA, HOLDOUT, SETUP)
def build(
    given: dict[str, Any],
    file: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write a model file; ratings need -p.")
    ] = None,
    anonymous: Annotated[
        bool, typer.Option("--anonymous", help="Write no user's id, history or parameter.")
    ] = False,
    force: Force = False,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Fill the caches, and print what was fitted."""
    from recsys_core.experiments.planning import plan_fit
    from recsys_core.models import anonymity
    from recsys_core.models.files import check_model_target, save_model

    options, workspace = options_of(given)
    workspace.cluster = cluster
    if file:
        check_model_target(file, force=force)
    elif anonymous:
        raise RecsysError("--anonymous is about a model file. Name one with --output.")
    experiment, predictor = plan_fit("build", options, workspace, own_probe=not file)
    if file and not (options.predictor or experiment.is_log):
        example = defaults.PREDICTOR["recommend" if anonymous else "predict"]
        raise RecsysError(f"--output needs a predictor. Add one, such as -p {example}.")
    if anonymous:
        anonymity.check_anonymises(predictor)
    model = experiment.model(predictor)
    held_out = len(experiment.answers().keys)
    if file:
        save_model(anonymity.standalone(model) if anonymous else model, file, force=force)
        log.info("wrote %s", file)
    facts = model.summary() | {"held out": held_out}
    output.print_facts(facts, as_json=as_json)


@command(predictor_option("predict"), FITTED)
def predict(
    given: dict[str, Any],
    file: Annotated[Path, typer.Argument(help="A table of user and item, or a probe.")],
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add one column for each rating.")
    ] = False,
    interval: Annotated[
        float | None,
        typer.Option(metavar="CHANCE", help="Add low and high, which hold the rating: 0.9."),
    ] = None,
    target: Target = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Print a table of pairs as CSV, with a prediction column."""
    from recsys_core.experiments.planning import model_for
    from recsys_core.queries.predicting import PredictionColumns
    from recsys_core.running.batch import PairsTable
    from recsys_core.sources.inputs import input_files

    wanted = PredictionColumns(probabilities, interval)
    options, workspace = options_of(given)
    results = output.Results(target, as_json=as_json, force=force)
    results.check(input_files(options, workspace, file))
    pairs = PairsTable(workspace.reading(options).table(file), options.read_options)
    model = model_for("predict", options, workspace, wanted.check)
    names = ["prediction", "low", "high"] if interval else ["prediction"]
    results.write(pairs.predicted(model, wanted), dict.fromkeys(names, float))
