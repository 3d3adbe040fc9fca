"""What reading has to tell about a data set."""

from dataclasses import dataclass, field

from recsys_core.runtime.feedback import plural


@dataclass(frozen=True)
class Notes:
    """What was left out or guessed. They go with the data, so a warm run says the same."""

    duplicates: int = 0
    empty_ratings: int = 0
    lines_above: int = 0
    remarks: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        """One sentence for each, and none for a count of 0."""
        counted = [
            ("skipped {} with an empty rating", self.empty_ratings, "row"),
            ("skipped {} above the table", self.lines_above, "line"),
            ("dropped {} of pairs that were rated again", self.duplicates, "duplicate rating"),
        ]
        return [text.format(plural(n, noun)) for text, n, noun in counted if n] + self.remarks
