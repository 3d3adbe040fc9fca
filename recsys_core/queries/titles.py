"""Finding an item from a title as people type it."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA

from recsys_core.data.arrays import Array
from recsys_core.data.catalog import TITLE_YEARS, Catalog
from recsys_core.data.ids import id_text
from recsys_core.runtime.errors import RecsysError, quoted
from recsys_core.runtime.feedback import log

_ARTICLES = "the|a|an|la|le|les|el|los|las|il|der|die|das|l"
_LAST_ARTICLE = re.compile(rf", ({_ARTICLES})'?\s*(?=$|:)")
_UNSAID = re.compile(r"^(teh|hte|an?) |\bthe |\b(part|episode|vol) (?=\d)")
_JOINERS = re.compile(r"['’.]|(?<=\d),(?=\d)")
_DATING = re.compile(rf"{TITLE_YEARS.pattern}|a\.k\.a\.")
_WORD = re.compile(r"[^\W_]+")
_YEAR = re.compile(r"(.*\S)[\s,]+\(?((?:18|19|20|21)\d\d)\)?\s*")
_NUMBERS = {
    word: str(number)
    for words in (
        "ii iii iv v vi vii viii",
        "two three four five six seven eight nine ten eleven twelve",
    )
    for number, word in enumerate(words.split(), 2)
}
_LETTERS_FOR_A_TYPO, _MOST_TYPOS, _SHOWN = 5, 3, 8


def _plain(text: str) -> str:
    """Without case, accents, punctuation or "the", and with numbers in digits."""
    text = text.casefold().strip()
    if article := _LAST_ARTICLE.search(text):
        text = f"{article[1]} {text[: article.start()]}{text[article.end() :]}"
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text)
        text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    words = _WORD.findall(_JOINERS.sub("", text).replace("&", " and "))
    return _UNSAID.sub("", " ".join(map(_NUMBERS.get, words, words, strict=True)))


def _names(title: str) -> set[str]:
    """`Seven (a.k.a. Se7en) (1995)` goes by `seven`, `se7en` and both together."""
    title = _DATING.sub("", title)
    pieces = {title}
    if "(" in title:
        pieces |= {re.sub(r"\(.*?\)", "", title), *re.findall(r"\((.{3,}?)\)", title)}
    return set(map(_plain, pieces)) - {""}


def _fits(name: str, names: list[str]) -> Iterator[list[int]]:
    """The names that fit, in ever looser ways."""
    joined = name.replace(" ", "")
    yield [at for at, own in enumerate(names) if own.replace(" ", "") == joined]
    yield [at for at, own in enumerate(names) if own.startswith(f"{name} ")]
    if len(name) >= _LETTERS_FOR_A_TYPO:
        yield _mistyped(name, names)
        yield [at for at, own in enumerate(names) if f" {name} " in f" {own} "]
        words = name.count(" ") + 1
        yield _mistyped(name, [" ".join(own.split(" ", words)[:words]) for own in names], spare=1)


def _mistyped(name: str, names: list[str], spare: int = 0) -> list[int]:
    """The nearest names within a few typos. A number is never a typo: sequels differ by one."""
    allowed = min((len(name) - 3 * spare) // _LETTERS_FOR_A_TYPO, _MOST_TYPOS)
    near = process.extract(name, names, scorer=OSA.distance, score_cutoff=allowed, limit=None)
    near = [hit for hit in near if re.findall(r"\d+", hit[0]) == re.findall(r"\d+", name)]
    return [at for _, typos, at in near if typos == near[0][1]]


class TitleIndex:
    """A catalogue's titles under every name that they go by. `counts` ranks the candidates."""

    def __init__(self, catalog: Catalog, counts: Array) -> None:
        self.catalog, self.counts = catalog, counts

    @cached_property
    def _entries(self) -> tuple[list[str], Array]:
        """Every name, and its item."""
        titles = enumerate(self.catalog.titles)
        entries = [(name, item) for item, title in titles for name in sorted(_names(title))]
        return [name for name, _ in entries], np.array([item for _, item in entries], np.int64)

    def find(self, query: object) -> int:
        """The item that a title or an id means. Stderr says which was taken."""
        text, ids = id_text(query), self.catalog.items
        item = int(ids.locate([text])[0])
        if item == ids.unknown:
            item = self._only(text, self._matches(text))
        elif isinstance(query, str):
            start = f"{text} ", f"{text}:"
            titles = enumerate(self.catalog.titles)
            if rivals := [
                at for at, title in titles if f"{title} ".startswith(start) and at != item
            ]:
                log.warning("%s is an id, and also starts %s", quoted(text), self._listed(rivals))
        log.info("took %s to mean %s", quoted(text), self._listed([item]))
        return item

    def find_all(self, queries: Sequence[object]) -> list[int]:
        """The same for many. Ids need no word on stderr, and no search."""
        ids = self.catalog.items
        found = ids.locate(list(map(id_text, queries))).tolist()
        pairs = zip(queries, found, strict=True)
        return [self.find(query) if item == ids.unknown else item for query, item in pairs]

    def search(self, text: str, n: int) -> list[int]:
        """Up to `n` items for a title that is being typed: the closest, then the best known."""
        found: dict[int, None] = {}
        for items in self._completions(text.strip()) if text.strip() else ():
            found |= dict.fromkeys(sorted(items, key=lambda item: -self.counts[item]))
            if len(found) >= n:
                break
        return list(found or self._matches(text))[:n]

    def _completions(self, text: str) -> Iterator[list[int]]:
        (names, items), ids, folded = self._entries, self.catalog.items, text.casefold()
        yield [item for item in ids.locate([text]).tolist() if item != ids.unknown]
        if name := _plain(text):
            yield self._by_name.get(name.replace(" ", ""), [])
            yield items[[own.startswith(name) for own in names]].tolist()
            near: Sequence[int] = range(len(names))
            for word in name.split():
                near = [at for at in near if word in names[at] and f" {word}" in f" {names[at]}"]
            yield items[list(near)].tolist()
        yield [item for item, own in enumerate(self._folded) if folded in own]

    @cached_property
    def _folded(self) -> list[str]:
        """Each item's title or else its id, in lower case."""
        named = zip(self.catalog.titles, self.catalog.items.labels, strict=False)
        return [(title or label).casefold() for title, label in named]

    def match(self, title: str, year: float) -> int | None:
        """The one rated item with this very title or id, and this year give or take one.

        Nobody checks a long list of matches, so this allows no typo, and a doubt gives None.
        """
        names = _plain(_DATING.sub("", title)), _plain(re.sub(r"\(.*?\)", "", title))
        by_id = [int(self.catalog.items.locate([title])[0])]
        for items in (*(self._by_name.get(name.replace(" ", ""), []) for name in names), by_id):
            rated = [item for item in dict.fromkeys(items) if self.counts[item]]
            apart = [np.nan_to_num(abs(self.catalog.years[item] - year), nan=1) for item in rated]
            nearest = [
                item for item, gap in zip(rated, apart, strict=True) if gap == min(apart) <= 1
            ]
            if nearest:
                return None if nearest[1:] else nearest[0]
        return None

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        items: dict[str, list[int]] = {}
        for name, item in zip(self._entries[0], self._entries[1].tolist(), strict=True):
            items.setdefault(name.replace(" ", ""), []).append(item)
        return items

    def _matches(self, text: str) -> list[int]:
        """A last number may be the year, or part of the title."""
        names, items = self._entries
        readings: list[tuple[str, Array]] = [(_plain(text), np.arange(len(names)))]
        if dated := _YEAR.fullmatch(text):
            readings.append(
                (_plain(dated[1]), np.flatnonzero(self.catalog.years[items] == int(dated[2])))
            )
        searches = [
            (_fits(name, [names[at] for at in among]), among) for name, among in readings if name
        ]
        while searches:
            search, among = searches.pop(0)
            if found := next(search, None):
                return list(dict.fromkeys(items[among[found]].tolist()))
            searches += [] if found is None else [(search, among)]
        labels = enumerate(self.catalog.items.labels)
        return [item for item, label in labels if label.casefold() == text.casefold()]

    def _only(self, text: str, items: list[int]) -> int:
        items = sorted([i for i in items if self.counts[i]] or items, key=lambda i: -self.counts[i])
        if len(items) > 1:
            raise RecsysError(
                f"{quoted(text)} could be {self._listed(items)}. Give one in full, or its id."
            )
        if not items:
            near = process.extract(
                _plain(text), self._entries[0], scorer=fuzz.ratio, score_cutoff=70, limit=3
            )
            nearest = list(dict.fromkeys(int(self._entries[1][at]) for _, _, at in near))
            remedy = f"The nearest: {self._listed(nearest)}." if near else "Check the spelling."
            raise RecsysError(f"no title or id is {quoted(text)}. {remedy}")
        return items[0]

    def _listed(self, items: list[int]) -> str:
        labels, title = self.catalog.items.labels, self.catalog.title
        shown = [f"{title(item)} [id {labels[item]}]".strip() for item in items[:_SHOWN]]
        return "; ".join(shown) + (f"; or {len(items) - _SHOWN} more" if items[_SHOWN:] else "")
