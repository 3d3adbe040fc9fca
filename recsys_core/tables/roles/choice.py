"""A choice of roles in progress, and the refusals with which it can end."""

from collections.abc import Callable, Iterable, Sequence

from recsys_core.data.notes import ColumnUse
from recsys_core.runtime.errors import Option, RecsysError, quoted, with_flag
from recsys_core.tables import names
from recsys_core.tables.roles.evidence import Sample, Values
from recsys_core.tables.roles.fields import Field, Roles, uses
from recsys_core.tables.table import Table

PAIR = ("user", "item")
RATED = (*PAIR, "rating")
DATED = (*RATED, "time")
OF_ROWS = (*RATED, "weight", "time")
"""The roles that say something of each row, where a title says it of an item."""
Rivals = dict[int, int]
"""Columns that could have one role, with the strength of each one's name."""
_SHOWN = 20


class UnclearColumns(RecsysError):
    """The roles cannot be told. `uses` is what was understood, and `missing` what was not found."""

    uses: Sequence[ColumnUse] = ()
    missing: Sequence[str] = ()


class Choice:
    """Each role in turn takes its columns from those that are still free."""

    def __init__(self, table: Table) -> None:
        self.table, self.sample = table, Sample(table)
        self.header = table.header or [""] * table.width
        self.found: Roles = {}
        self.settled: set[str] = set()
        self.doubt: str | None = None
        """Why the column in the rating's place was not taken for it."""

    def take(self, role: str, field: Field | None) -> None:
        """Give the role this field, unless it is settled or there is none."""
        if field and role not in self.settled:
            self.found[role] = field
            self.settled.add(role)

    def free(self) -> list[int]:
        """The columns that have a name and no role."""
        taken = {at for field in self.found.values() for at in field.columns}
        named = (at for at, name in enumerate(self.header) if not names.is_nameless(name))
        return [at for at in named if at not in taken]

    def named(self, role: str, least: int = 1) -> Rivals:
        """The free columns whose names point to a role that is not yet settled."""
        free = () if role in self.settled else self.free()
        strengths = {at: names.strength(self.header[at], role) for at in free}
        return {at: strength for at, strength in strengths.items() if strength >= least}

    def values(self, role: str) -> Values | None:
        """The sample of a role that has a whole column to itself."""
        field = self.found.get(role)
        return self.sample[field.columns[0]] if field and not field.combine else None

    def varies(self, at: int) -> bool:
        """Unless the column is shown to have one value for each user, or for each item."""
        owners = filter(None, map(self.values, PAIR))
        return not any(self.sample[at].fixed_for(owner) for owner in owners)

    def only(self, role: str, fits: Iterable[int], why: str, guessed: bool = False) -> Field | None:
        """The field of the one column that fits, if any does. Several are refused."""
        if len(columns := list(fits)) < 2:
            return Field((columns[0],), why, guessed=guessed) if columns else None
        own = [self.header[at] for at in columns]
        if self.table.has_names and len(set(own)) == len(own):
            listed = " or ".join(map(quoted, own))
            readings = [Option("columns", f"{role}={name}") for name in own]
        else:
            listed = " or ".join(f"column {at + 1}" for at in columns)
            listed += f", as two columns are called {quoted(own[0])}" * self.table.has_names
            readings = [self.in_order({role: at}) for at in columns]
        remedy = " or ".join(map(str, readings))
        if role == "rating" and guessed:
            remedy += f", or {Option('columns', 'rating=none')} for a log"
        raise self.refusal(f"the {role} could be {listed}. Give {remedy}.")

    def in_order(self, more: dict[str, int]) -> Option:
        """The option that gives the roles so far, and these, by position."""
        at_each = {field.columns[0]: role for role, field in self.found.items()}
        at_each |= {at: role for role, at in more.items()}
        return Option("columns", ",".join(at_each.get(at, "-") for at in range(max(at_each) + 1)))

    def lacking(self, missing: Sequence[str]) -> UnclearColumns:
        """The refusal for a table in which these roles were not found."""
        if self.table.has_names:
            shown = ", ".join(map(quoted, self.header[:_SHOWN])) + ", ..." * (
                self.table.width > _SHOWN
            )
            cause, example = f"the columns are {shown}", [f"{role}=NAME" for role in missing]
        else:
            cause, example = "no header names the columns", list(RATED)
        remedy = f"If the table has one, give {Option('columns', ','.join(example))}."
        return self.refusal(
            f"no column is clearly the {' or the '.join(missing)}; {cause}. {remedy}", missing
        )

    def refusal(self, cause: str, missing: Sequence[str] = ()) -> UnclearColumns:
        """An error that also holds what was understood, for `inspect` to show."""
        error = UnclearColumns(with_flag(f"{self.table.name}: {cause}", "columns"))
        error.uses, error.missing = uses(self.table, self.found), missing
        return error


def preferring(rivals: Rivals, test: Callable[[int], object]) -> Rivals:
    """Those that pass the test, or all if none does. A column without a rival is not tested."""
    return {at: own for at, own in rivals.items() if len(rivals) > 1 and test(at)} or rivals


def strongest(rivals: Rivals, slack: int = 0) -> Rivals:
    """Those whose names are within `slack` of the strongest, which comes first."""
    best = max(rivals.values(), default=0)
    ranked = sorted(rivals.items(), key=lambda rival: -rival[1])
    return {at: strength for at, strength in ranked if strength >= best - slack}
