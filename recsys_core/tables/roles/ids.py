"""The user's and the item's columns. Their values repeat, where a row's own id does not."""

from recsys_core.tables import names
from recsys_core.tables.names import LESSER, PLAIN
from recsys_core.tables.roles import fields
from recsys_core.tables.roles.choice import PAIR, Choice, Rivals, preferring, strongest
from recsys_core.tables.roles.evidence import FEWEST_ROWS, Values


def take_named(choice: Choice) -> None:
    """Take the columns whose names say user or item, or one whose cells hold both."""
    sample = choice.sample
    for role in PAIR:
        if len(rivals := choice.named(role, LESSER)) > 1:
            rivals = preferring(rivals, lambda at: sample[at].is_full)
            if sum(strength >= names.NEARLY_PLAIN for strength in rivals.values()) > 1:
                rivals = preferring(rivals, lambda at: not _is_the_rows_own(choice, at))
            # Only the role's own word outranks another name of the same grade.
            rivals = _finest(choice, strongest(rivals, slack=2), unshown=True)
        if role == "item" and len(rivals) == 1 and max(rivals.values()) < names.LIKELY:
            rivals = _finer_titles(choice, *rivals) or rivals
        choice.take(role, choice.only(role, rivals, "its name"))
    if len(choice.settled & set(PAIR)) < 2:
        both = fields.pair_in_one_cell(choice.header, sample)
        if both and all(choice.found.get(r, both[r]).columns == both[r].columns for r in PAIR):
            choice.found |= both
            choice.settled |= set(PAIR)


def take_unnamed(choice: Choice) -> None:
    """Take the one column left that can be the item, and then the one that can be the user."""
    sample, header = choice.sample, choice.header
    bare = [at for at in choice.free() if names.words(header[at]) == ("name",)]
    if not choice.settled & set(PAIR) and bare and sample[bare[0]].repeats:
        choice.take(
            "item", choice.only("item", choice.named("title", PLAIN), "the only title", True)
        )
    for role, other in (("item", "user"), ("user", "item")):
        # With neither named, nothing would say which is which.
        if role in choice.settled or not (owner := choice.values(other)):
            continue
        free = {at: 0 for at in choice.free() if _goes_with(sample[at], owner, header[at], role)}
        rivals = {at: 0 for at in free if _could_be(choice, at, role)}
        if not rivals and role == "item" and len(choice.free()) == 1:
            rivals = {at: 0 for at in free if names.is_id(header[at]) or not sample[at].is_numeric}
        if "rating" not in choice.settled:
            rivals = preferring(rivals, lambda at: not sample[at].is_scale)
        rivals = preferring(rivals, lambda at: names.is_id(header[at]))
        rivals = preferring(rivals, lambda at: names.strength(header[at], role))  # noqa: B023
        if all(sample[at].filled >= FEWEST_ROWS for at in rivals):
            rivals = preferring(rivals, lambda at: sample[at].repeats)
            rivals = _finest(choice, rivals, unshown=False)
        elif len(rivals) > 1:
            continue
        choice.take(role, choice.only(role, rivals, "the only column left that can be", True))


def _is_the_rows_own(choice: Choice, at: int) -> bool:
    own, vague = choice.sample[at], names.plain(choice.header[at]) in ("uid", "pid")
    return own.is_counter or (vague and own.filled >= 100 and not own.repeats)


def _finer_titles(choice: Choice, at: int) -> Rivals:
    """Beside an artist or a store, a title that repeats and differs within them is the item."""
    sample, titles = choice.sample, strongest(choice.named("title", PLAIN))
    finer = (own for own in titles if sample[own].fixed_for(sample[at]) is False)
    return {
        own: 0 for own in finer if sample[own].repeats and not names.is_prose(choice.header[own])
    }


def _goes_with(own: Values, owner: Values, name: str, role: str) -> bool:
    """Whether it may differ within the other id. A user without a name must be shown to."""
    fixed = own.fixed_for(owner)
    unshown = role == "item" or own.filled < FEWEST_ROWS or names.is_id(name)
    return fixed is False or (fixed is None and unshown)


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
        return role == "item" or (names.words(name) == ("name",) and own.repeats)
    if names.is_id(name):
        bare = names.words(name) == ("id",)
        return not own.is_counter and (own.repeats or not bare)
    if own.filled < FEWEST_ROWS and role == "item" and names.is_prose(name):
        return True  # too few rows to show that it is prose, so it stays a rival
    fractions = own.is_numeric and bool((own.numbers % 1).any())
    flags = own.filled >= FEWEST_ROWS and own.share(r"(?i)[01yntf]|true|false|yes|no") == 1
    described = names.is_description(name) or any(names.strength(name, r) for r in names.ROLES[3:])
    return not (described or fractions or flags or own.is_counter or own.is_prose or own.is_dates)
