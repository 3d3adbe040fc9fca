"""The commands that look into data and models: inspect, recommend, similar and explain."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from recsys_core.cli import output
from recsys_core.cli.app import (
    FITTED,
    READING,
    SETUP,
    Cluster,
    Count,
    Json,
    command,
    options_of,
    predictor_option,
)
from recsys_core.runtime.errors import RecsysError, quoted

Title = Annotated[str, typer.Argument(help="A title as you would type it, or an id.")]


@command(READING, SETUP)
def inspect(given: dict[str, Any], as_json: Json = False) -> None:
    """Print each file's columns, the role that each is given, and why."""
    from recsys_core.experiments.inspection import column_uses

    uses, refusal = column_uses(options_of(given)[0])
    output.print_rows(list(map(vars, uses)), as_json=as_json)
    if refusal:
        raise refusal


@command(predictor_option("recommend"), FITTED)
def recommend(
    given: dict[str, Any],
    user: Annotated[list[str] | None, typer.Option(metavar="ID", help="For this user.")] = None,
    rate: Annotated[
        list[str] | None, typer.Option(metavar="TITLE=5", help="For a new person. Repeat it.")
    ] = None,
    rated: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For the person whose export this is.")
    ] = None,
    everyone: Annotated[bool, typer.Option("--all", help="For every user, as CSV.")] = False,
    n: Count = 10,
    genre: Annotated[list[str] | None, typer.Option(help="Only items of this genre.")] = None,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Print the best items that someone has not rated."""
    from recsys_core.experiments.cluster import task_map
    from recsys_core.experiments.options import Options
    from recsys_core.experiments.planning import model_for
    from recsys_core.experiments.sources import data_source
    from recsys_core.queries import recommending

    if bool(user) + bool(rate) + bool(rated) + everyone != 1:
        raise RecsysError('say for whom: one of --user ID, --rate "Title=5", --rated FILE, --all.')
    ratings = dict(map(_rating, rate)) if rate else None
    options, workspace = options_of(given)
    # The options on reading are the data's, and not those of an export from elsewhere.
    export = data_source(Options(rated), workspace).load() if rated else None
    tasks, model = task_map(cluster, workspace.registry), model_for("recommend", options, workspace)
    batches: Iterable[list[dict[str, Any]]]
    if ratings or export:
        from recsys_core.queries.people import Person  # it loads rapidfuzz

        about = model, model.titles
        person = (
            Person.of_export(*about, export, rated)
            if export
            else Person.of_ratings(*about, ratings or {})
        )
        batches = [recommending.for_person(model, person, n, genre or ())]
    else:
        batches = recommending.for_users(model, user or ..., n, genre or (), tasks)
    if as_json:
        output.print_json(batches)
    elif everyone:
        names = recommending.COLUMNS
        output.print_csv({name: [row[name] for row in rows] for name in names} for rows in batches)
    else:
        output.print_table([row for rows in batches for row in rows])


def _rating(text: str) -> tuple[str, float]:
    from recsys_core.tables.values import number

    title, _, rating = text.rpartition("=")
    if not title.strip() or math.isnan(number(rating)):
        raise RecsysError(f'cannot read --rate {quoted(text)}. Write it as "Toy Story=5".')
    return title, number(rating)


@command(predictor_option("similar"), FITTED)
def similar(given: dict[str, Any], title: Title, n: Count = 10, as_json: Json = False) -> None:
    """Print the items nearest to a title, by the cosine of rating columns or of factors."""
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
    """Print the parts that add up to one prediction."""
    from recsys_core.experiments.planning import model_for
    from recsys_core.queries import explaining

    model = model_for("explain", *options_of(given))
    rows = explaining.explain(model, user, model.titles.find(item), time)
    output.print_rows(rows, as_json=as_json)
    if not as_json:
        total = [row["total"] for row in rows if row["total"] is not None][-1]
        print(f"\n{output.cell(model.predictor.spec)} predicts {total:.4f}")
