"""The rating's column. It has a scale, and varies within users and within items."""

from recsys_core.tables import names
from recsys_core.tables.names import LIKELY, NEARLY_PLAIN
from recsys_core.tables.roles.choice import Choice, Rivals, preferring, strongest
from recsys_core.tables.roles.evidence import FEWEST_ROWS


def take_plain(choice: Choice) -> None:
    """Take the column that is plainly named as a rating, unless that is the item's average."""
    named, plain = choice.named("rating", LIKELY), choice.named("rating", NEARLY_PLAIN)
    if len(plain) == 1 and _describes_the_item(choice, *plain):
        return
    if len(named) < 2 or not plain:
        choice.take("rating", choice.only("rating", plain, "its name"))
        return
    varying = [at for at in named if choice.sample[at].is_numeric and choice.varies(at)]
    rivals = {at: plain[at] for at in varying if at in plain} if varying else plain
    why = "its name, and it varies as ratings do"
    choice.take("rating", choice.only("rating", _likeliest(choice, rivals), why))


def take_scale(choice: Choice) -> None:
    """Take the one column left with a scale, unless it is named as an amount or a price."""

    def fits(at: int) -> bool:
        name, own = choice.header[at], choice.sample[at]
        if (strength := names.strength(name, "rating")) >= LIKELY:
            return own.is_numeric and choice.varies(at)
        if not strength and names.mentions_rating(name) and not names.is_id(name):
            owners = filter(None, map(choice.values, ("user", "item")))
            return own.has_steps and all(own.fixed_for(owner) is False for owner in owners)
        if not _may_be_a_scale(choice, at):
            return False
        if strength:
            return own.is_scale and not own.falls_like_a_count and choice.varies(at)
        return could_be_rating(choice, at)

    if "rating" not in choice.settled:
        rivals = list(filter(fits, choice.free()))
        if len(rivals) == 1 and is_unexplained_flag(choice, *rivals):
            return
        guessed = not any(names.strength(choice.header[at], "rating") for at in rivals)
        choice.take("rating", choice.only("rating", rivals, "the only scale left", guessed))


def is_unexplained_flag(choice: Choice, at: int) -> bool:
    """Whether it is 0 and 1 under a name such as `is_gift`, which may or may not mean a like."""
    if not _may_be_a_scale(choice, at) or names.is_opinion(choice.header[at]):
        return False
    return could_be_rating(choice, at) and set(choice.sample[at].levels.tolist()) <= {0, 1}


def could_be_rating(choice: Choice, at: int) -> bool:
    """By its values alone. Prices and hours have fractions, but neither steps nor a sign."""
    own = choice.sample[at]
    differs = own.distinct > 1 or own.filled < FEWEST_ROWS
    if not (own.is_scale and differs) or own.is_counter or own.falls_like_a_count:
        return False
    rating_like = own.has_steps or own.levels[0] < 0 or not (own.levels % 1).any()
    return bool(rating_like) and choice.varies(at)


def _describes_the_item(choice: Choice, at: int) -> bool:
    """As a hotel's stars do: they differ only between items, while another scale varies."""
    others = [other for other in choice.free() if other != at and _may_be_a_scale(choice, other)]
    if not any(could_be_rating(choice, other) for other in others):
        return False
    own, item = choice.sample[at], choice.values("item")
    return bool(item and own.distinct > 1 and own.fixed_for(item))


def _may_be_a_scale(choice: Choice, at: int) -> bool:
    """By its name alone."""
    name = choice.header[at]
    other = names.is_id(name) or names.is_measure(name) or names.has_role(name)
    return bool(names.strength(name, "rating")) or not other


def _likeliest(choice: Choice, rivals: Rivals) -> Rivals:
    """Beside a person's own rating, another is likely an average, even where few rows show it."""
    sample, item = choice.sample, choice.values("item")
    if not any(names.is_own(choice.header[at]) for at in rivals):
        return strongest(rivals)
    rivals = preferring(rivals, lambda at: sample[at].has_steps)
    if item and all(sample[at].fixed_for(item) is False for at in rivals):
        return rivals
    return preferring(rivals, lambda at: names.is_own(choice.header[at]))
