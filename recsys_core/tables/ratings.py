"""The step from a table of ratings or events, and its side tables, to a `Dataset`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from recsys_core.data.catalog import Catalog
from recsys_core.data.dataset import NO_PAIRS, Dataset, Pairs
from recsys_core.data.duplicates import without_duplicates
from recsys_core.data.ids import Ids
from recsys_core.data.notes import Layout, Notes
from recsys_core.data.splits import still_unrated
from recsys_core.runtime.errors import BadValue, Option, RecsysError, unknown
from recsys_core.tables import codes, columns, embedded, events, names, sides, summary
from recsys_core.tables.cataloguing import build_catalog
from recsys_core.tables.gathering import Gathered, gather, place_of
from recsys_core.tables.options import ReadOptions
from recsys_core.tables.roles.assigning import assign, assign_data, carried_over
from recsys_core.tables.roles.choice import DATED, PAIR, UnclearColumns
from recsys_core.tables.roles.fields import Field, Roles, uses
from recsys_core.tables.roles.precedent import assign_additions, unused_before
from recsys_core.tables.table import Table


def table_ratings(table: Table, options: ReadOptions, beside: Sequence[sides.SideTable]) -> Dataset:
    """The ratings or the log, with titles and features from its own columns and side tables."""
    if table.probe:
        raise RecsysError(f"{table.name}: a probe, with no ratings. Name the training data.")
    if not (precedent := options.precedent):
        roles = assign_data(table, options.columns)
    elif len(table.first_rows()[0].codes):
        roles = assign_additions(table, options, precedent)
    else:  # a quiet day is no fault
        nothing = Dataset.of_pairs(NO_PAIRS, Catalog.of(Ids([]), Ids([])))
        return replace(nothing, is_log=precedent.is_log, notes=Notes("no rows"))
    features = [names.plain(name) for name in (options.features or "").split(",") if name]
    wanted, own_uses = embedded.candidates(table, roles, features), uses(table, roles)
    for at in unused_before(precedent.layout, table) if precedent else ():
        if wanted.get(at) != "feature":
            wanted.pop(at, None)
    if "rating" in roles:
        read = gather(table, roles, options.dates, list(wanted))
        assert read.rating is not None
        counts = codes.count_levels(read.rating)
        with _placed(table, roles["rating"]):
            not_rated = _not_rated(table, roles, counts, options)
        data = replace(_dataset(table, roles, read, counts, not_rated), bounds=options.bounds)
    elif options.scale:
        raise RecsysError(f"{table.name}: a log has no ratings. Leave out {Option('scale')}.")
    else:
        read = events.gather_events(table, roles, options, list(wanted))
        data = events.log_of(table, roles, read)
    id_names = {role: own_uses[roles[role].columns[0]].column for role in PAIR}
    sides.join(beside, read, id_names, features)
    of_sides = [column for side in beside for column in side.described]
    of_rows = list(embedded.describe(read, wanted, roles, own_uses))
    described = of_sides + of_rows
    all_uses = [*own_uses, *(use for side in beside for use in side.uses)]
    for name in set(features) - {
        names.plain(c.use.column) for c in described if c.role == "feature"
    }:
        raise unknown("feature", name, {use.column for use in all_uses if not use.role})
    # Building a catalogue fills in its columns' uses, so a second one needs copies.
    copies = [replace(column, use=replace(column.use)) for column in of_sides]
    catalog = build_catalog(data.catalog.users, data.catalog.items, described)
    if any(column.use.role for column in of_rows):
        data = replace(data, side_catalog=build_catalog(catalog.users, catalog.items, copies))
    notes = summary.with_sides(data.notes, own_uses, beside, read.items)
    layout = Layout(
        options.columns,
        options.dates,
        names=list(map(names.plain, table.header or ())) if table.has_names else [],
        roles=[use.role or "" for use in own_uses],
        is_sheet=not table.unrated_are_seen,
        describes=data.side_catalog is not None,
    )
    return replace(data, catalog=catalog, notes=replace(notes, columns=all_uses), layout=layout)


def table_pairs(table: Table, options: ReadOptions) -> Dataset:
    """A second table, such as a holdout: its ratings, or its pairs if it has none.

    It is not judged on its own counts. The data's codes for "not rated" apply to it later.
    """
    given = carried_over(options.columns, table)
    roles = assign(table, given, PAIR)
    if "rating" not in roles and table.has_names:
        try:
            rated = assign(table, given)
            roles = roles if rated["rating"].guessed else rated
        except UnclearColumns as error:
            if not error.missing:
                raise
    wanted = DATED if "rating" in roles else PAIR
    read = gather(table, {r: f for r, f in roles.items() if r in wanted}, options.dates)
    if read.rating is not None and (counts := codes.count_levels(read.rating)):
        return _dataset(table, roles, read, counts, options.codes or [])
    pairs = Dataset.of_pairs(Pairs.of(read.user, read.item), Catalog.of(read.users, read.items))
    return replace(pairs, notes=summary.of_pairs(table, roles, len(read.user)))


def _not_rated(
    table: Table, roles: Roles, counts: dict[float, int], options: ReadOptions
) -> list[float]:
    """The codes for "not rated". A stray rating among the others is refused."""
    if options.precedent:
        return codes.by_precedent(counts, options)
    if not counts:
        raise RecsysError(f"{table.name}: no row has a rating. Name a file that has some.")
    field, bounds = roles["rating"], options.bounds
    # An amount that was named as the rating has a long tail, which holds no codes and no typos.
    amount = bool(table.header and names.is_amount(table.header[field.columns[0]]))
    found = options.codes
    if found is None:
        found = [] if amount else sorted({*table.codes, *codes.find_codes(counts)} & set(counts))
        found = [code for code in found if not bounds or not bounds[0] <= code <= bounds[1]]
    if not (left := {level: count for level, count in counts.items() if level not in found}):
        raise RecsysError(
            f'{table.name}: every rating means "not rated". Check {Option("missing")}.'
        )
    if bounds or not amount:
        codes.check_strays(left, bounds, repeated=options.codes is None)
    return found


@contextmanager
def _placed(table: Table, field: Field) -> Iterator[None]:
    """Give a stray rating its line."""
    try:
        yield
    except BadValue as error:
        stray = np.float32(error.value)
        place = place_of(table, field, lambda column: columns.ratings(column) == stray)
        raise RecsysError(f"{place}: {error}") from error


def _dataset(
    table: Table, roles: Roles, read: Gathered, counts: dict[float, int], not_rated: list[float]
) -> Dataset:
    """The rated rows, each pair once. The others are items that the user has seen."""
    assert read.rating is not None
    empty = np.isnan(read.rating)
    coded = np.isin(read.rating, np.array(not_rated, np.float32)) if not_rated else empty[:0]
    blanks = int(np.count_nonzero(empty)) + read.skipped
    notes = Notes(empty_ratings=blanks, lines_above=table.lines_above)
    count = rows = len(read.user)
    if empty.any() or coded.any():
        unrated = empty | coded if not_rated else empty
        # The rated rows go first, so that the ids are numbered as in a file without the others.
        order, count = np.argsort(unrated, kind="stable"), int(np.count_nonzero(~unrated))
        read = read.take(order if table.unrated_are_seen else order[:count])
    assert read.rating is not None
    time = read.seconds
    seconds, when_seen = (None, None) if time is None else (time[:count], time[count:])
    columns = read.user[:count], read.item[:count], read.rating[:count], seconds
    seen = Pairs.of(read.user[count:], read.item[count:], when_seen)
    data = Dataset(*columns, Catalog.of(read.users, read.items), seen, notes, codes=not_rated)
    if count < rows and not data.has_times:
        data = replace(data, time=None)
    data = without_duplicates(data, None if read.time is None else read.time[:count])
    data = replace(data, unrated=still_unrated(data.unrated, data))
    levels = [level for level in counts if level not in not_rated]
    return replace(data, notes=summary.of_ratings(table, roles, data, levels, int(coded.sum())))
