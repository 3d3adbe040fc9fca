"""Finding an item from a title as people type it."""

import re
import unicodedata
from functools import cached_property

import numpy as np

from recsys_core.data.arrays import Array
from recsys_core.data.catalog import Catalog
from recsys_core.data.ids import id_text
from recsys_core.errors import RecsysError, quoted
from recsys_core.feedback import log

_ARTICLES = "the|a|an|la|le|les|el|los|las|il|der|die|das|l"
_LAST_ARTICLE = re.compile(rf", ({_ARTICLES})'?\s*(?=$|:)")
_FIRST_ARTICLE = re.compile(r"^(the|an?) (?=.)")
_MISTYPED_THE = re.compile(r"^(teh|hte|th|te|tha|thee) ")
_YEAR = re.compile(r"(.*\S)[\s,]+\(?(\d{4})\)?\s*")
_ROMAN = {"ii": "2", "iii": "3", "iv": "4", "v": "5", "vi": "6", "vii": "7", "viii": "8"}
_GOOD, _NEAR_TIE, _SHOWN = 80, 3, 8


def _plain(text: str) -> str:
    """Without case, accents, punctuation or an opening "the"."""
    text = text.casefold().strip()
    if article := _LAST_ARTICLE.search(text):
        text = f"{article[1]} {text[: article.start()]}{text[article.end() :]}"
    if not text.isascii():
        text = "".join(
            c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c)
        )
    words = re.findall(r"[^\W_]+", re.sub(r"['’.]", "", text).replace("&", " and "))
    return _FIRST_ARTICLE.sub("", " ".join(_ROMAN.get(word, word) for word in words))


def _names(title: str) -> set[str]:
    """`Seven (a.k.a. Se7en) (1995)` goes by `seven`, `se7en` and both together."""
    title = re.sub(r"\(\d{4}[-–\d]*\)|a\.k\.a\.", "", title)
    pieces = [title, re.sub(r"\(.*?\)", "", title), *re.findall(r"\((.{3,}?)\)", title)]
    return {name for name in map(_plain, set(pieces)) if name}


class TitleIndex:
    def __init__(self, catalog: Catalog, counts: Array) -> None:
        self.catalog, self.counts = catalog, counts

    @cached_property
    def _entries(self) -> tuple[list[str], Array]:
        """Every name, and its item. Ids serve as titles where there are none."""
        titles = self.catalog.titles if any(self.catalog.titles) else self.catalog.items.labels
        entries = [(name, item) for item, title in enumerate(titles) for name in _names(title)]
        return [name for name, _ in entries], np.array([item for _, item in entries], np.int64)

    def find(self, query: object) -> int:
        """The item that a title or an id means. Stderr says which was taken."""
        text, ids = id_text(query), self.catalog.items
        item = int(ids.locate([text.removeprefix("id:")])[0])
        if item == ids.unknown:
            item = self._only(text, self._matches(text))
        elif isinstance(query, str) and (rivals := self._titled(text, item)):
            log.warning("%s is an id, and also the title of %s", quoted(text), self._listed(rivals))
        log.info("took %s to mean %s", quoted(text), self._listed([item]))
        return item

    def _titled(self, text: str, item: int) -> list[int]:
        """Other items with exactly this title, such as 1984."""
        titles = enumerate(self.catalog.titles)
        return [at for at, title in titles if title.partition(" (")[0] == text and at != item]

    def _matches(self, text: str) -> list[int]:
        """The items that fit best: by name, by name and year, by whole words, or despite typos."""
        readings: list[tuple[str, int | None]] = [(_plain(text), None)]
        if (dated := _YEAR.fullmatch(text)) and 1850 < int(dated[2]) < 2200:
            readings.append((_plain(dated[1]), int(dated[2])))
        steps = [self._exact, self._close] if any(self.catalog.titles) else [self._exact]
        for step in steps:
            for name, year in readings if step == self._exact else readings[::-1]:
                years = self.catalog.years[self._entries[1]]
                allowed = np.ones(len(years), bool) if year is None else years == year
                if name and (found := step(name, allowed)):
                    return list(dict.fromkeys(self._entries[1][found].tolist()))
        return []

    def _exact(self, name: str, allowed: Array) -> list[int]:
        return [at for at, own in enumerate(self._entries[0]) if own == name and allowed[at]]

    def _close(self, name: str, allowed: Array) -> list[int]:
        from rapidfuzz import fuzz, process

        names = self._entries[0]
        scores = process.cdist([name], names, scorer=fuzz.ratio)[0] * allowed
        if (rest := _MISTYPED_THE.sub("", name)) != name:
            scores = np.maximum(
                scores, process.cdist([rest], names, scorer=fuzz.ratio)[0] * allowed
            )
        if len(name) >= 4:  # "star wars" is part of several titles, and a typo of none
            within = [f" {name} " in f" {own} " for own in names] & allowed
            scores = np.where(within, np.maximum(scores.clip(max=90), 90), scores)
        best = scores.max(initial=0)
        found: list[int] = np.flatnonzero(scores >= best - _NEAR_TIE).tolist()
        return found if best >= _GOOD else []

    def _only(self, text: str, items: list[int]) -> int:
        items = sorted([i for i in items if self.counts[i]] or items, key=lambda i: -self.counts[i])
        if not items:
            raise RecsysError(f"no title or id is like {quoted(text)}. Check the spelling.")
        if len(items) > 1:
            raise RecsysError(
                f"{quoted(text)} could be {self._listed(items)}. Add the year, or give the id."
            )
        return items[0]

    def _listed(self, items: list[int]) -> str:
        labels, title = self.catalog.items.labels, self.catalog.title
        shown = [f"{title(item)} [id {labels[item]}]".strip() for item in items[:_SHOWN]]
        return "; ".join(shown) + (f"; or {len(items) - _SHOWN} more" if items[_SHOWN:] else "")
