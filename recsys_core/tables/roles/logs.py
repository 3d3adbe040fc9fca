"""Whether a table in which no rating was found is a log, or has ratings that went unrecognised."""

from recsys_core.runtime.errors import Option, quoted
from recsys_core.tables import names
from recsys_core.tables.roles.choice import PAIR, Choice, UnclearColumns
from recsys_core.tables.roles.evidence import FEWEST_ROWS, Values
from recsys_core.tables.roles.ratings import is_unexplained_flag

_MOST_GRADES = 11
_DISLIKE = r"(?i)dislike[ds]?|thumbs?.?down|down.?vote[ds]?|negative|hated?|👎"


def check_is_log(choice: Choice) -> None:
    """Refuse a table that could be anything else, with the option for each reading."""
    taken = {at for field in choice.found.values() for at in field.columns}
    left = [at for at in range(choice.table.width) if at not in taken]
    if suspects := [at for at in left if _may_be_ratings(choice, at)]:
        raise _unexplained(choice, suspects)
    if doubt := _doubt_about_ids(choice):
        user, item = (choice.header[choice.found[role].columns[0]] for role in PAIR)
        by_name = Option("columns", f"user={user},item={item},rating=none")
        reading = by_name if choice.table.has_names else choice.in_order({})
        cause = f"no column is clearly the rating, and {doubt}"
        raise choice.refusal(f"{cause}. If it is a log of events, give {reading}.", PAIR)


def _may_be_ratings(choice: Choice, at: int) -> bool:
    name, own = choice.header[at], choice.sample[at]
    if not choice.table.has_names:
        return own.distinct > 1 or (own.filled > 0 and own.share("[01]") < 1)
    if not own.filled or own.is_counter or own.is_dates or own.is_prose or names.is_id(name):
        return False
    if not choice.varies(at):
        return False
    disliked = own.distinct <= _MOST_GRADES and own.share(_DISLIKE)
    if names.is_opinion(name) or disliked or (own.has_steps and names.could_be_grade(name)):
        return True
    if not names.is_nameless(name) and is_unexplained_flag(choice, at):
        return True
    if names.is_explained(name) or (own.distinct == 1 and own.filled >= FEWEST_ROWS):
        return False
    is_index = at == 0 and names.is_nameless(name) and not own.repeats
    return not is_index and (own.is_numeric or own.distinct <= _MOST_GRADES)


def _unexplained(choice: Choice, suspects: list[int]) -> UnclearColumns:
    at = next((own for own in suspects if choice.sample[own].is_numeric), suspects[0])
    name = choice.header[at]
    if choice.table.has_names and name:
        cause = f"{quoted(name)} may hold ratings"
        rating, weight = (Option("columns", f"{role}={name}") for role in ("rating", "weight"))
        neither = Option("columns", "rating=none")
    else:
        cause = f"no header names column {at + 1}, and {choice.doubt or 'it may hold ratings'}"
        rating, weight = (choice.in_order({role: at}) for role in ("rating", "weight"))
        neither = choice.in_order({})
    remedy = f"Give {rating} for ratings, {weight} for a log with amounts, or {neither} for a log."
    if not choice.sample[at].is_numeric:
        remedy = f"Give {rating} for ratings (numbers, or true and false), or {neither} for a log."
    return choice.refusal(f"no column is clearly the rating; {cause}. {remedy}", ["rating"])


def _doubt_about_ids(choice: Choice) -> str | None:
    """Any two columns could pass for a log, so those that no name vouches for must look like it."""
    user, item = map(choice.values, PAIR)
    if not (user and item):
        return None
    if choice.table.has_names:
        guessed = any(choice.found[role].guessed for role in PAIR)
        return "its ids do not repeat" if guessed and not (user.repeats and item.repeats) else None
    if not user.repeats:
        return "its users do not repeat"
    if _is_scale(user) or _is_scale(item):
        return "one of its ids may be a rating"
    if _starts_with_name(user) and _starts_with_name(item):
        return "its first row may be a header"
    return None


def _is_scale(own: Values) -> bool:
    return own.filled >= 20 and own.has_steps and own.levels[-1] <= 10


def _starts_with_name(own: Values) -> bool:
    first = own.codes[0]
    return first >= 0 and own.counts[first] == 1 and not any(map(str.isdigit, own.texts[first]))
