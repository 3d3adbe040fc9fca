"""Roles by the order of the columns: as the option lists them, or in a table without a header."""

from collections.abc import Sequence

from recsys_core.runtime.errors import Option, RecsysError, unknown
from recsys_core.tables import names
from recsys_core.tables.roles.choice import PAIR, Choice
from recsys_core.tables.roles.evidence import FEWEST_ROWS, Values
from recsys_core.tables.roles.fields import Field
from recsys_core.tables.roles.ratings import could_be_rating

_NUMBERED = r"[-_ ]?\d+"
_LOOKS = {
    "user": rf"A[0-9A-Z]{{10,27}}|\S+@\S+|(?i:(u|user|cust|customer|member|person){_NUMBERED})",
    "item": (
        r"B[0-9A-Z]{9}|97[89]\d{10}|\d{9}X|tt\d{7,}|.+ \((18|19|20)\d\d\)|"
        rf"(?i:(i|item|movie|film|book|prod|product|sku){_NUMBERED})"
    ),
}
"""Amazon's reviewers and e-mail addresses; Amazon's products, ISBNs, IMDb's ids and titles."""


def take_listed(choice: Choice, columns: str) -> None:
    """Take the roles of an option such as `item,user,-,rating`."""
    listed, width = [text.strip() for text in columns.split(",")], choice.table.width
    first = _index_columns(choice) if len(listed) < width else 0
    for at, text in enumerate(listed):
        if not (role := names.role_of(text)) and names.plain(text):
            raise unknown("role", text, [*names.ROLES, "-"])
        if len(listed) > width or role in choice.found:
            cause = f"name each of the file's {width} columns once"
            raise RecsysError(f"{Option('columns', columns)}: {cause}.")
        if role:
            choice.take(role, Field((first + at,), "the option says so"))


def take_by_position(choice: Choice, needed: Sequence[str]) -> None:
    """Take user, item, rating and time, in that order unless the values speak against it."""
    sample, columns = choice.sample, list(range(_index_columns(choice), choice.table.width))
    # Doubled separators make empty columns, and a constant after the rating says nothing.
    columns = columns[:2] + [at for at in columns[2:] if sample[at].filled]
    if len(columns) > 3 and not sample[columns[1]].filled:
        del columns[1]
    while len(columns) > 3 and _is_padding(sample[columns[-1]]):
        del columns[-1]
    if len(columns) < 2:
        return
    swapped = _item_first(choice, *columns[:2])
    for role, at in zip(PAIR[:: -1 if swapped else 1], columns, strict=False):
        choice.take(
            role, Field((at,), "its ids' look" if swapped else "its place", guessed=swapped)
        )
    if not (rest := columns[2:]):
        return
    if len(rest) > 2:
        if len(dated := [at for at in rest if sample[at].is_dates]) == 1:
            choice.take("time", choice.only("time", dated, "it holds dates"))
        scales = [at for at in rest if could_be_rating(choice, at)]
        if "rating" in needed or len(scales) == 1:
            choice.take("rating", choice.only("rating", scales, "the only scale", True))
        choice.take("time", choice.only("time", dated, "it holds dates"))
    elif sample[rest[0]].is_dates and not (rest[1:] and sample[rest[1]].is_scale):
        choice.take("time", Field((rest[0],), "it holds dates"))
    elif "rating" in needed or sample[rest[0]].is_numeric:
        for role, at in zip(("rating", "time"), rest, strict=False):
            choice.take(role, Field((at,), "its place"))
    elif rest[1:] and sample[rest[1]].is_dates:
        choice.take("time", Field((rest[1],), "it holds dates"))
    if "rating" in needed and "rating" in choice.found and (doubt := _doubt(choice, columns)):
        del choice.found["rating"]
        choice.doubt = doubt
        if (time := choice.values("time")) and not time.is_dates:
            del choice.found["time"]


def _index_columns(choice: Choice) -> int:
    """The first column is a frame's index if it alone has no name."""
    first, second, *_ = (name.strip() for name in [*choice.header, "", ""])
    return int(not first and bool(second))


def _item_first(choice: Choice, first: int, second: int) -> bool:
    """Whether the ids' spelling shows the item first. Codes that might are refused."""
    one, two = choice.sample[first], choice.sample[second]
    looks = [{role for role in PAIR if _share(own, role) >= 0.8} for own in (one, two)]
    if "user" in looks[0] or "item" in looks[1]:
        return False
    if "item" in looks[0] or "user" in looks[1]:
        return True
    coded = one.share(r"(?=.*[A-Z])(?=.*\d)[0-9A-Z-]{6,}") > 0.8 and not two.is_numeric
    coded &= two.share(r".*\s.*") < 0.3  # words are titles
    if coded and one.filled >= FEWEST_ROWS and one.distinct < two.distinct:
        orders = (Option("columns", f"{a},{b},rating") for a, b in (PAIR, PAIR[::-1]))
        timed = choice.table.width - first == 4
        readings = " or ".join(str(Option(o.name, f"{o.value}{',time' * timed}")) for o in orders)
        raise choice.refusal(
            f"the first column may be the user or a product code. Give {readings}."
        )
    return False


def _share(own: Values, role: str) -> float:
    isbns = [text for text in own.some if role == "item" and len(text) == 10 and text.isdecimal()]
    checked = sum(sum(at * int(d) for at, d in enumerate(text, 1)) % 11 == 0 for text in isbns)
    return own.share(_LOOKS[role]) + checked / max(len(own.some), FEWEST_ROWS)


def _is_padding(own: Values) -> bool:
    return own.filled > 1 and own.distinct == 1 and own.share("[01]") == 1


def _doubt(choice: Choice, columns: list[int]) -> str | None:
    """Why the columns might not be user, item and rating after all."""
    sample, at = choice.sample, choice.found["rating"].columns[0]
    rating, pair = sample[at], [sample[own] for own in columns[:2]]
    if not rating.is_scale or (rating.falls_like_a_count and len(rating.levels) > 5):
        return "the third does not fit a rating scale"
    if (item := choice.values("item")) and rating.distinct > 2 and rating.fixed_for(item):
        return "the third is fixed for each item, as a price is"
    many = rating.distinct > 11 and not (rating.numbers % 1).any()
    if many and any(own.distinct <= 11 and own.is_scale and own.levels[-1] <= 10 for own in pair):
        return "an earlier one looks more like the ratings than the third"
    if len(columns) > 3 and pair[0].is_counter and any(sample[c].is_scale for c in columns[3:]):
        return "the first may only number the rows"
    if len(columns) == 4 and sample[columns[3]].has_steps:
        return "the fourth looks as much like the ratings as the third"
    return None
