"""The command that makes lists: recommend."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from recsys_core.cli import output
from recsys_core.cli.app import (
    FITTED,
    Cluster,
    Count,
    Force,
    Json,
    Target,
    command,
    options_of,
    predictor_option,
)
from recsys_core.runtime.errors import RecsysError, quoted

Texts = list[str] | None


@command(predictor_option("recommend"), FITTED)
def recommend(
    given: dict[str, Any],
    more_seen: Annotated[Texts, typer.Argument(hidden=True, metavar="ITEM")] = None,
    user: Annotated[Texts, typer.Option(metavar="ID", help="For this user.")] = None,
    rate: Annotated[
        Texts, typer.Option(metavar="TITLE=5", help="For a new person. Repeat it.")
    ] = None,
    rated: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For the person whose export this is.")
    ] = None,
    seen: Annotated[
        Texts, typer.Option(metavar="ITEM", help="A person's items, oldest first. Repeat it.")
    ] = None,
    everyone: Annotated[bool, typer.Option("--all", help="For every user, as CSV.")] = False,
    n: Count = 10,
    genre: Annotated[Texts, typer.Option(metavar="NAME", help="Only items of this genre.")] = None,
    only: Annotated[Path | None, typer.Option(metavar="FILE", help="Only these ids.")] = None,
    exclude: Annotated[Path | None, typer.Option(metavar="FILE", help="Never these ids.")] = None,
    include_seen: Annotated[bool, typer.Option("--include-seen", help="Allow repeats.")] = False,
    diversity: Annotated[float, typer.Option(help="Trade score for variety, from 0 to 1.")] = 0,
    reasons: Annotated[bool, typer.Option("--reasons", help="Add the column because.")] = False,
    target: Target = None,
    force: Force = False,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Print the best items that someone has not met."""
    from recsys_core.experiments.cluster import task_map
    from recsys_core.experiments.planning import model_for
    from recsys_core.queries import filters, recommending
    from recsys_core.queries.spelling import rows_of
    from recsys_core.sources.inputs import input_files
    from recsys_core.sources.loading import data_source
    from recsys_core.sources.options import Options

    history = _history(seen, more_seen)
    someone = bool(user) + bool(rate) + bool(rated) or bool(history)
    if someone + everyone != 1:
        choices = '--user ID, --seen ITEM, --rate "Title=5", --rated FILE, --all'
        raise RecsysError(f"say for whom: one of {choices}.")
    filters.check_diversity(diversity)
    ratings = dict(map(_rating, rate)) if rate else None
    options, workspace = options_of(given)
    results = output.Results(target, as_json=as_json, force=force)
    results.check(input_files(options, workspace, rated, only, exclude))
    # The options on reading are the data's, and not those of an export from elsewhere.
    export = data_source(Options(rated), workspace).load() if rated else None
    tasks, workspace.cluster = task_map(cluster, workspace.registry), cluster
    model = model_for("recommend", options, workspace)

    def ids(path: Path | None) -> list[str] | None:
        from recsys_core.sources.id_lists import read_ids

        return read_ids(path, model.catalog.items, workspace) if path else None

    wanted = {"genre": genre, "only": ids(only), "exclude": ids(exclude)}
    rules = filters.list_rules(
        model.catalog, n, include_seen=include_seen, diversity=diversity, **wanted
    )
    batches: Iterable[recommending.Batch]
    if person := model.person(user or ..., ratings, export, history, rated):
        batches = [recommending.for_person(model, person, rules, why=reasons)]
    else:
        batches = recommending.for_users(model, user or ..., rules, why=reasons, tasks=tasks)
    if target or as_json or everyone:
        results.write(batches, recommending.TYPES)
    else:
        output.print_table([row for batch in batches for row in rows_of(batch)])


def _history(seen: Texts, more: Texts) -> Texts:
    """`--seen A B` is `--seen A --seen B`. A mixture of the two would lose their order."""
    if more and len(seen or ()) != 1:
        raise RecsysError(f"{quoted(more[0])} belongs to no option. Put --seen before each item.")
    return seen and [*seen, *(more or ())]


def _rating(text: str) -> tuple[str, float]:
    from recsys_core.tables.values import number

    title, _, rating = text.rpartition("=")
    if not title.strip() or math.isnan(number(rating)):
        raise RecsysError(f'cannot read --rate {quoted(text)}. Write it as "Toy Story=5".')
    return title, number(rating)
