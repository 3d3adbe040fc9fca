"""What reading has to tell about a data set."""

from dataclasses import dataclass, field

from recsys_core.runtime.feedback import log, plural


@dataclass
class ColumnUse:
    """What became of one column of one file, and why. Without a role, it is not used."""

    file: str
    column: str
    role: str | None = None
    reason: str = "nothing gives it a role"


@dataclass(frozen=True)
class Layout:
    """How the table of the training data was read, so that later rows are read likewise."""

    columns: str | None = None
    """The option, if it was given; as is `dates`."""
    dates: str | None = None
    names: list[str] = field(default_factory=list)
    """Of each column, without case and punctuation. Without a header, there are none."""
    roles: list[str] = field(default_factory=list)
    """Of each column. An unused one has an empty role."""
    is_sheet: bool = False
    describes: bool = False
    """Whether the rows themselves gave titles or features."""


@dataclass(frozen=True)
class Notes:
    """What was understood, left out or guessed. A warm run says the same from the cache."""

    summary: str = ""
    duplicates: int = 0
    empty_ratings: int = 0
    lines_above: int = 0
    remarks: list[str] = field(default_factory=list)
    columns: list[ColumnUse] = field(default_factory=list)

    def log(self, name: object) -> None:
        """The summary as information, and the rest as warnings. A count of 0 is not told."""
        counted = [
            ("skipped {} with an empty rating", self.empty_ratings, "row"),
            ("skipped {} above the table", self.lines_above, "line"),
            ("dropped {} of pairs that were rated again", self.duplicates, "duplicate rating"),
        ]
        if self.summary:
            log.info("%s: %s", name, self.summary)
        for line in [text.format(plural(n, noun)) for text, n, noun in counted if n] + self.remarks:
            log.warning("%s: %s", name, line)
