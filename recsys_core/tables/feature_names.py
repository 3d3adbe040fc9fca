"""What the words in a column's name say of it as a feature of items or users."""

from recsys_core.tables.names import ID, NOT_WHEN_RATED, NOUNS, plain, word_set, words

_LISTS = word_set(
    "tags tag keywords keyword cast actors starring genres categories topics themes subjects "
    "ingredients skills labels mechanics platforms languages countries"
)
_CONTENT = word_set(
    "description desc summary overview plot synopsis abstract blurb tagline body text"
)
_LINKS = word_set(
    "url urls uri link href image images img poster thumbnail photo picture path isbn asin sku"
)
_CODES = word_set("country region state city language year birthyear")


def is_vague(name: str) -> bool:
    """Whether it could as well describe the row, or someone else: `name`, `category`."""
    return words(name) in (("name",), ("category",), ("categories",))


def is_known_code(name: str) -> bool:
    """Whether its numbers stand for a place, a language or a year, and count nothing."""
    rest = set(words(name)) - ID - NOT_WHEN_RATED - NOUNS["user"] - {"of"}
    return bool(rest) and rest <= _CODES


def is_reviews(name: str) -> bool:
    """Whether it may quote what users thought."""
    return not {"review", "reviews", "comment", "comments"}.isdisjoint(words(name))


def is_about_content(name: str) -> bool:
    """Whether it is prose that says what an item is, such as a description."""
    return not _CONTENT.isdisjoint(words(name)[-1:])


def is_list(name: str) -> bool:
    """Whether each cell plainly holds several things, such as tags."""
    return not _LISTS.isdisjoint(words(name))


def is_link(name: str) -> bool:
    """Whether it points to the item elsewhere, as a URL, an image or an ISBN does."""
    return not _LINKS.isdisjoint(words(name))


def of_feature(name: str) -> str:
    """What an item's labels call the column: `author`, for `Book-Author`."""
    first, *rest = words(name) or [""]
    return plain(name).removeprefix(first if rest and first in NOUNS["item"] else "")
