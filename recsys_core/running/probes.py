"""Probes: `movie:` lines, each followed by customers who may carry a time."""

import re
import string
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, count
from typing import TYPE_CHECKING

import numpy as np

from recsys_core.data.arrays import NO_TIME, Array
from recsys_core.data.catalog import Catalog
from recsys_core.data.dataset import Dataset, Pairs
from recsys_core.data.ids import Ids, clean_id
from recsys_core.runtime.errors import BadValue, Option, RecsysError, quoted
from recsys_core.runtime.feedback import log
from recsys_core.tables.options import ReadOptions
from recsys_core.tables.text import Block, Text
from recsys_core.tables.values import AmbiguousDates, Clock

if TYPE_CHECKING:
    from recsys_core.tables.table import Table

_LINE = re.compile(r'(?:"((?:[^"]|"")*+)"|([^,;\t|":]*+:?)) *+(?:[,;\t|](.*))?')
_SPACED_TIME = re.compile(r"(\d+) +(\d.*)")
_PLAIN_BYTES = (string.ascii_letters + string.digits + "\n:,-_").encode()
_COMMA = re.compile(rb",(?:(?<=\n,)|(?![\d-]+\n))")  # one that is not before a date
_PLAIN_ID = re.compile(r'[^\s,;|":]+')


@dataclass(frozen=True)
class Probe:
    """Some lines of a probe. The first customers may belong to a block that is still open."""

    movies: list[str]
    """The movie that was open, then one for each `movie:` line."""
    opens: Array
    """For each `movie:` line, the number of customers above it."""
    customers: list[str]
    time: Array

    @property
    def block(self) -> Array:
        """For each customer, the position of their movie in `movies`."""
        lengths = np.diff(self.opens, prepend=0, append=len(self.customers))
        return np.repeat(np.arange(len(self.movies)), lengths)

    def pairs(self, users: Ids, items: Ids) -> Pairs:
        """The customers and their movies, as indices among these ids."""
        return Pairs(users.locate(self.customers), items.locate(self.movies)[self.block], self.time)


def probe_pairs(probes: Sequence[Probe]) -> Dataset:
    """The pairs of a whole probe, as a holdout takes them."""
    users, user = _numbered([probe.customers for probe in probes])
    items, movies = _numbered([probe.movies for probe in probes])
    item = [own[probe.block] for own, probe in zip(movies, probes, strict=True)]
    pairs = Pairs(*map(np.concatenate, (user, item, [probe.time for probe in probes])))
    return Dataset.of_pairs(pairs, Catalog.of(users, items))


def _numbered(parts: list[list[str]]) -> tuple[Ids, list[Array]]:
    """The ids in order of appearance and each part's indices, with one look-up for each line."""
    index: dict[str, int] = defaultdict(count().__next__)
    indices = [np.fromiter(map(index.__getitem__, part), np.int32, len(part)) for part in parts]
    return Ids(list(index)), indices


def probe_table(text: Text, options: ReadOptions) -> "Table":
    """A probe in a file as a table of user, item and any times, for its reader to return."""
    from recsys_core.tables.columns import Coded, texts  # these load Arrow
    from recsys_core.tables.table import Table

    data = probe_pairs(list(read_probe(text.blocks(), options.dates)))
    asked, catalog = data.unrated, data.catalog
    cells: dict[str, object] = {
        "user": Coded(texts(catalog.users.labels), asked.user).arrow(),
        "item": Coded(texts(catalog.items.labels), asked.item).arrow(),
    }
    if ((time := asked.time) != NO_TIME).any():
        written = np.datetime_as_string(time.view("datetime64[s]"), "auto")
        cells["time"] = np.where(time == NO_TIME, "", written).tolist()
    return replace(Table.of(cells, text.name), probe=True)


def probe_cell(label: str) -> str:
    """An id as a probe spells it."""
    return label if _PLAIN_ID.fullmatch(label) else '"' + label.replace('"', '""') + '"'


def probe_text(test: Dataset) -> Iterator[str]:
    """The pairs as a probe, with each item's customers together."""
    users, items, rows = test.catalog.users, test.catalog.items, test.by_item
    for item in np.flatnonzero(test.item_counts).tolist():
        customers = users.take(rows.entries(item)[0])
        if not "".join(customers).isalnum():
            # Without a time, even a missing one, an id that ends in a colon would be a movie.
            customers = [probe_cell(label) + ",NA" * label.endswith(":") for label in customers]
        yield f"{probe_cell(items.labels[item])}:\n" + "\n".join(customers) + "\n"


def read_probe(blocks: Iterable[Block], dates: str | None = None) -> Iterator[Probe]:
    """Parse each block as it comes. Dates that could be read two ways wait for one that cannot."""
    clock, movie = Clock(dates, streaming=True), ""
    held: tuple[Block, RecsysError] | None = None
    for block in blocks:
        block, held = held[0].joined(block) if held else block, None
        try:
            probe = _parse(block, movie, clock)
        except BadValue as error:
            lines = block.data.decode().split("\n")
            at = next((at for at, line in enumerate(lines) if _cells(line)[1] == error.value), 0)
            held = block, RecsysError(f"{block.place(at)}: {error}")
            if isinstance(error, AmbiguousDates):
                continue
            break
        movie = probe.movies[-1]
        yield probe
    if held:
        raise held[1]


def _parse(block: Block, movie: str, clock: Clock) -> Probe:
    data = block.data
    if not (movie or data.partition(b"\n")[0].endswith(b":")) or _is_untidy(data):
        return _parse_untidy(block, movie, clock)
    lines = data.decode().split("\n")[:-1]
    raw = np.frombuffer(data, np.uint8)
    last = raw[np.flatnonzero(raw == ord("\n")) - 1]
    is_movie = last == ord(":")
    is_customer = ~is_movie & (last != ord("\n"))
    movies = [movie, *(line[:-1] for line in compress(lines, is_movie.tolist()))]
    customers = list(compress(lines, is_customer.tolist()))
    time = np.full(len(customers), NO_TIME)
    if b"," in data:
        cells = [line.partition(",") for line in customers]
        customers, time = [cell[0] for cell in cells], _times([cell[2] for cell in cells], clock)
    return Probe(movies, np.cumsum(is_customer)[is_movie], customers, time)


def _times(written: list[str], clock: Clock) -> Array:
    for text in dict.fromkeys(written):
        if re.fullmatch(r"\d\d?([.,]\d)?([,;\t|].*)?", text):
            cause = f"{quoted(text)} looks like a rating, and a probe line is customer[,time]."
            raise BadValue(f"{cause} Remove it; give answers with {Option('holdout')}.", text)
    return clock.seconds(written)


def _is_untidy(data: bytes) -> bool:
    """Whether any line is other than `movie:`, `customer` or `customer,date` in plain letters."""
    if data.translate(None, _PLAIN_BYTES) or data.count(b":") != data.count(b":\n"):
        return True
    return data[:1] in b",:" or b"\n:" in data or (b"," in data and bool(_COMMA.search(data)))


def _parse_untidy(block: Block, movie: str, clock: Clock) -> Probe:
    """A line at a time, with clean ids, and any title left out."""
    customers: list[str] = []
    movies, opens, written = [movie], [], []
    for at, line in enumerate(block.data.decode().split("\n")[:-1]):
        first, rest = _cells(line)
        if first is None or (first, rest) == (":", "") or (rest and not first):
            raise RecsysError(
                f"{block.place(at)}: {quoted(line)} is not a probe line. "
                "Write 'movie:', 'customer' or 'customer,time'."
            )
        if first.endswith(":") and not rest:
            movies.append(clean_id(first[:-1]))
            opens.append(len(customers))
        elif first and not movies[-1]:
            if " " not in first and not first.startswith("#"):
                raise RecsysError(
                    f"{block.place(at)}: {quoted(line)} comes before any movie. Put a line such "
                    "as '2043:' above its customers; for a table of pairs, use 'recsys predict'."
                )
            log.warning("%s: skipped the title %s", block.place(at), quoted(line))
        elif first:
            customers.append(clean_id(first))
            written.append(rest)
    return Probe(movies, np.array(opens, np.int64), customers, _times(written, clock))


def _cells(line: str) -> tuple[str | None, str]:
    """A line's id and the rest of it. The id is None if its quotes do not pair up."""
    line = line.lstrip(" ").rstrip(" \t,;|")
    if line.startswith('"') and line.endswith('":'):
        line = line[:-2] + ':"'
    if spaced := _SPACED_TIME.fullmatch(line):
        return spaced[1], spaced[2]
    if not (match := _LINE.fullmatch(line)):
        return None, ""
    first = match[2] if match[1] is None else match[1].replace('""', '"')
    return first.strip(), (match[3] or "").strip().strip('"')
