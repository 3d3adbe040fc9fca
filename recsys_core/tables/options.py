"""What a user can say to settle an ambiguous file."""

from dataclasses import dataclass
from pathlib import Path

from recsys_core.runtime.errors import unknown


@dataclass(frozen=True)
class ReadOptions:
    """The options that bear on reading. They are part of the data's cache key."""

    columns: str | None = None
    """Roles in column order (`item,user,rating`) or by header (`user=account,item=sku`)."""
    dates: str | None = None
    """`dmy` or `mdy`, for dates such as 01/02/2005."""

    side: bool = False
    """Whether the table describes items or users, and is not one of ratings or pairs."""

    def __post_init__(self) -> None:
        if self.dates not in (None, "dmy", "mdy"):
            raise unknown("order of dates", str(self.dates), ["dmy", "mdy"])


@dataclass(frozen=True)
class Source:
    """The files of one data set. Their content is its cache key, so list all that you read."""

    ratings: list[Path]
    items: Path | None = None
    users: Path | None = None
    probe: Path | None = None

    @property
    def sides(self) -> list[Path | None]:
        """Every file but the ratings, with None for each kind that is absent."""
        return [self.items, self.users, self.probe]
