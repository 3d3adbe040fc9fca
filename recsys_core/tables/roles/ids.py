"""The user's and the item's columns. Their values repeat, where a row's own id does not."""

from recsys_core.tables import names
from recsys_core.tables.names import LESSER, PLAIN
from recsys_core.tables.roles import fields
from recsys_core.tables.roles.choice import PAIR, Choice, Rivals, preferring, strongest
from recsys_core.tables.roles.evidence import FEWEST_ROWS


def take_named(choice: Choice) -> None:
    """Take the columns whose names say user or item, or one whose cells hold both."""
    sample = choice.sample
    for role in PAIR:
        if len(rivals := choice.named(role, LESSER)) > 1:
            rivals = preferring(rivals, lambda at: sample[at].is_full)
            if sum(strength >= names.NEARLY_PLAIN for strength in rivals.values()) > 1:
                rivals = preferring(rivals, lambda at: not sample[at].is_counter)
            # Only the role's own word outranks another name of the same grade.
            rivals = _finest(choice, strongest(rivals, slack=2), unshown=True)
        choice.take(role, choice.only(role, rivals, "its name"))
    if len(choice.settled & set(PAIR)) < 2:
        both = fields.pair_in_one_cell(choice.header, sample)
        if both and all(choice.found.get(r, both[r]).columns == both[r].columns for r in PAIR):
            choice.found |= both
            choice.settled |= set(PAIR)


def take_unnamed(choice: Choice) -> None:
    """Take the one column left that can be the item, and then the one that can be the user."""
    sample, header = choice.sample, choice.header
    for role, other in (("item", "user"), ("user", "item")):
        titles = choice.named("title")
        if role in choice.settled or not (other in choice.found or titles):
            continue  # with neither named, nothing would say which is which
        rivals = {at: 0 for at in choice.free() if _could_be(choice, at, role)}
        if owner := choice.values(other):
            rivals = {at: 0 for at in rivals if not sample[at].fixed_for(owner)}
        elif role == "item":
            rivals = {at: 0 for at in rivals if titles.get(at, 0) >= PLAIN}
        if "rating" not in choice.settled:
            rivals = preferring(rivals, lambda at: not sample[at].is_scale)
        rivals = preferring(rivals, lambda at: names.is_id(header[at]))
        rivals = preferring(rivals, lambda at: names.strength(header[at], role))  # noqa: B023
        if all(sample[at].filled >= FEWEST_ROWS for at in rivals):
            rivals = preferring(rivals, lambda at: sample[at].distinct < sample[at].filled)
            rivals = _finest(choice, rivals, unshown=False)
        elif len(rivals) > 1:
            continue
        choice.take(role, choice.only(role, rivals, "the only column left that can be", True))


def _finest(choice: Choice, rivals: Rivals, *, unshown: bool) -> Rivals:
    """Of nested ids, as a beer's and its brewery's, the finer. Of equal ones, the first.

    `unshown` is whether to take ids as nested where no row says otherwise, but few could.
    """

    def nested(fine: int, coarse: int) -> bool:
        fixed = choice.sample[coarse].fixed_for(choice.sample[fine])
        same_name = choice.header[fine] == choice.header[coarse]
        return bool(fixed) or (
            fixed is None and unshown and rivals[fine] >= rivals[coarse] and not same_name
        )

    finest = (at for at in rivals if all(nested(at, other) for other in rivals if other != at))
    return next(({at: rivals[at]} for at in finest), rivals)


def _could_be(choice: Choice, at: int, role: str) -> bool:
    name, own = choice.header[at], choice.sample[at]
    other = names.strength(name, "item" if role == "user" else "user") >= LESSER
    if other or names.is_row_id(name) or names.strength(name, "rating") or not own.filled:
        return False
    if names.strength(name, "title"):  # a bare `name` that repeats may be anyone's
        return role == "item" or (names.words(name) == ("name",) and own.distinct < own.filled)
    if names.is_id(name):
        return not own.is_counter
    if own.filled < FEWEST_ROWS and role == "item" and names.is_prose(name):
        return True  # too few rows to show that it is prose, so it stays a rival
    fractions = own.is_numeric and bool((own.numbers % 1).any())
    flags = own.filled >= FEWEST_ROWS and own.share(r"(?i)[01yntf]|true|false|yes|no") == 1
    described = names.is_description(name) or any(names.strength(name, r) for r in names.ROLES[3:])
    return not (described or fractions or flags or own.is_counter or own.is_prose or own.is_dates)
