"""The time's column. It holds dates, or numbers that are plausible as dates."""

from recsys_core.data.arrays import DAY
from recsys_core.tables import names
from recsys_core.tables.names import PLAIN
from recsys_core.tables.roles import fields
from recsys_core.tables.roles.choice import Choice, Rivals, preferring, strongest

_TIME_OF_DAY = r"(?i)\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)?"


def take_named(choice: Choice) -> None:
    """Take the column that is named as a time, or the columns that hold its parts."""
    sample, named = choice.sample, choice.named("time")
    clocks = [at for at in choice.free() if names.is_clock(choice.header[at])]
    if len(named) == 1 and min(named.values()) >= PLAIN and set(clocks) <= set(named):
        parts = fields.time_in_parts(choice.header)
        if not parts or sample[min(named)].is_dates:
            choice.take("time", choice.only("time", named, "its name"))
            return
    clocks = [at for at in clocks if sample[at].share(_TIME_OF_DAY) == 1]
    if not (rivals := {at: strength for at, strength in named.items() if sample[at].is_dates}):
        choice.take("time", fields.time_in_parts(choice.header))
        rivals = {at: own for at, own in choice.named("time", PLAIN).items() if at not in clocks}
    rivals = {at: own for at, own in rivals.items() if own >= PLAIN or choice.varies(at)}
    field = choice.only("time", strongest(_distinct(choice, rivals)), "its name and its dates")
    if field and clocks and not (sample[field.columns[0]].times % DAY).any():
        field = fields.with_time_of_day(field, clocks[0])
    elif field and (
        fuller := [at for at in rivals if sample[at].filled > sample[field.columns[0]].filled]
    ):
        field = fields.with_gaps_filled(field, max(fuller, key=rivals.__getitem__))
    choice.take("time", field)


def take_unnamed(choice: Choice) -> None:
    """Take the one column of dates, unless it is shown to date another thing."""

    def fits(at: int) -> bool:
        name, own = choice.header[at], choice.sample[at]
        if names.is_id(name) or names.is_other_date(name) or names.role_of(name):
            return False
        return (
            own.is_dates and not (own.is_numeric and names.is_measure(name)) and choice.varies(at)
        )

    if "time" not in choice.settled:
        rivals = _distinct(choice, dict.fromkeys(filter(fits, choice.free()), 0))
        choice.take("time", choice.only("time", rivals, "it holds dates", True))


def _distinct(choice: Choice, rivals: Rivals) -> Rivals:
    """Columns that tell the same time are no rivals, and the finest of them orders best."""
    rivals = preferring(rivals, lambda at: choice.sample[at].filled)
    columns = {at: choice.sample[at] for at in rivals}
    for at in sorted(rivals, key=lambda at: (-columns[at].distinct, not columns[at].is_numeric)):
        own = columns[at]
        if all(
            other.is_dates and (abs(own.times - other.times) <= DAY).all()
            for other in columns.values()
        ):
            return {at: max(rivals.values())}
    return rivals
