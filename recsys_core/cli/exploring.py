"""The commands that look into data and models: inspect, similar and explain."""

from typing import Annotated, Any

import typer

from recsys_core.cli import output
from recsys_core.cli.app import (
    FITTED,
    READING,
    SETUP,
    Count,
    Json,
    command,
    options_of,
    predictor_option,
)

Title = Annotated[str, typer.Argument(help="A title as you would type it, or an id.")]


@command(READING, SETUP)
def inspect(given: dict[str, Any], as_json: Json = False) -> None:
    """Print each file's columns, the role that each is given, and why."""
    from recsys_core.sources.inspection import column_uses

    uses, refusal = column_uses(options_of(given)[0])
    output.print_rows(list(map(vars, uses)), as_json=as_json)
    if refusal:
        raise refusal


@command(predictor_option("similar"), FITTED)
def similar(given: dict[str, Any], title: Title, n: Count = 10, as_json: Json = False) -> None:
    """Print the items nearest to a title, by the cosine of columns, factors or features."""
    from recsys_core.experiments.planning import model_for
    from recsys_core.queries import similarity

    model = model_for("similar", *options_of(given))
    output.print_rows(similarity.similar(model, model.titles.find(title), n), as_json=as_json)


@command(predictor_option("explain"), FITTED)
def explain(
    given: dict[str, Any],
    user: Annotated[str, typer.Argument(help="A user's id.")],
    item: Title,
    time: Annotated[str | None, typer.Option(help="When, for predictors that use times.")] = None,
    as_json: Json = False,
) -> None:
    """Print the parts that add up to one prediction, or to a ranker's score."""
    from recsys_core.experiments.planning import model_for
    from recsys_core.queries import explaining

    model = model_for("explain", *options_of(given))
    rows = explaining.explain(model, user, model.titles.find(item), time)
    output.print_rows(rows, as_json=as_json)
    if not as_json:
        total = [row["total"] for row in rows if row["total"] is not None][-1]
        verb = "scores" if model.predictor.is_ranker() else "predicts"
        print(f"\n{output.cell(model.predictor.spec)} {verb} {total:.4f}")
