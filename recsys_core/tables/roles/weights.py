"""The weight's column in a log. It is named as an amount, and is no property of the item."""

from recsys_core.tables import names
from recsys_core.tables.amounts import AMOUNT
from recsys_core.tables.roles.choice import Choice


def take_named(choice: Choice) -> None:
    """Take the one amount. A song's length and a parcel's weight are fixed for each item."""
    named = choice.named("weight")
    if list(named.values()) == [names.PLAIN]:
        choice.take("weight", choice.only("weight", named, "its name"))
        return
    amounts = [at for at in named if _holds_amounts(choice, at) and choice.varies(at)]
    choice.take("weight", choice.only("weight", amounts, "its name, and it varies as amounts do"))


def _holds_amounts(choice: Choice, at: int) -> bool:
    own = choice.sample[at]
    money = "amount" in names.words(choice.header[at]) and own.share(r".*[.,]\d\d?") > 0
    return own.share(AMOUNT) > 0.5 and not money and not own.is_dates
