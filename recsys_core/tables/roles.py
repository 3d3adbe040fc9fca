"""Which column holds what, from its header or from `--columns`."""

import re
from collections.abc import Sequence

from recsys_core.runtime.errors import Option, RecsysError, quoted, unknown

_USERS = (
    "user customer cust reviewer rater member account student learner person visitor viewer client "
    "profile subscriber usuario utilisateur benutzer uid u"
)
_ITEMS = (
    "item movie film product course book anime joke game song track business article recipe show "
    "video isbn asin sku iid mid i"
)
_SPELLINGS = {
    "user": [noun + end for end in ("id", "", "no", "number", "name") for noun in _USERS.split()],
    "item": [noun + end for end in ("id", "", "no", "number", "code") for noun in _ITEMS.split()],
    "rating": [
        "rating",
        "ratings",
        "userrating",
        "bookrating",
        "movierating",
        "starrating",
        "stars",
        "star",
        "score",
        "overall",
        "rate",
        "grade",
        "vote",
        "note",
        "bewertung",
        "value",
        "r",
    ],
    "time": [
        "timestamp",
        "time",
        "date",
        "datetime",
        "ratedat",
        "ratedon",
        "daterated",
        "ratingdate",
        "ratingtimestamp",
        "unixreviewtime",
        "reviewdate",
        "reviewtime",
        "createdat",
        "created",
        "ts",
        "when",
        "timestampms",
        "datum",
    ],
    "title": [
        "title",
        "movietitle",
        "booktitle",
        "name",
        "moviename",
        "itemname",
        "productname",
        "coursename",
    ],
    "year": [
        "year",
        "releaseyear",
        "yearofrelease",
        "yearofpublication",
        "released",
        "releasedate",
    ],
    "genres": ["genres", "genre", "categories", "category"],
    "gender": ["gender", "sex"],
    "age": ["age"],
    "occupation": ["occupation"],
    "zip": ["zip", "zipcode", "postcode"],
}
ATTRIBUTES = ("gender", "age", "occupation", "zip")
IN_ORDER = ("user", "item", "rating", "time")
PAIR = IN_ORDER[:2]
_DATED = re.compile(r"(?!.*(release|birth|publi|join|update))(.*timestamp.*|.*date|date.*)")
_NAMELESS = re.compile(r"(unnamed|v|x|c|col|column|field|var|index|)\d*")


def plain(header: str) -> str:
    """A name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", header.casefold())


def is_nameless(header: str) -> bool:
    """Whether a program made the name up, as with `V1` or `Unnamed: 0`."""
    return bool(_NAMELESS.fullmatch(plain(header)))


def by_header(header: Sequence[str]) -> dict[str, int]:
    """The roles that the header names."""
    names = [plain(name) for name in header]
    roles = {}
    for role, spellings in _SPELLINGS.items():
        if found := next((name for name in spellings if name in names), None):
            roles[role] = names.index(found)
    if "time" not in roles:  # such as `review_date`
        dated = [
            at
            for at, name in enumerate(names)
            if _DATED.fullmatch(name) and at not in roles.values()
        ]
        roles |= {"time": dated[0]} if len(dated) == 1 else {}
    return roles


def assign(
    name: str, header: Sequence[str] | None, width: int, columns: str | None, needed: Sequence[str]
) -> dict[str, int]:
    """The column of each role. Raises unless every needed role has one."""
    named = [at for at, text in enumerate(header or ()) if not is_nameless(text)]
    if columns and "=" not in columns:
        roles = _by_order(columns, header, width)
    elif header and (named or columns):
        roles = _by_name(columns, header) if columns else {}
        roles |= {
            role: at
            for role, at in by_header(header).items()
            if role not in roles and at not in roles.values()
        }
        _complete(roles, named, needed)
        _check_unique(name, header, roles)
    elif columns:
        raise RecsysError(
            f"{name}: it has no header. Give the order: {Option('columns', 'item,user,rating')}."
        )
    else:
        roles = dict(zip(IN_ORDER, range(_index_columns(header), width), strict=False))
    if missing := [role for role in needed if role not in roles]:
        found = f"the columns are {', '.join(map(quoted, header))}" if header else ""
        example = ",".join(f"{role}=NAME" if header else role for role in needed)
        raise RecsysError(
            f"{name}: no column is clearly the {' or the '.join(missing)}; "
            f"{found or f'it has {width} columns'}. Name them with {Option('columns', example)}."
        )
    return roles


def carried_over(columns: str | None, header: Sequence[str] | None, width: int) -> str | None:
    """What the data's `--columns` means for a second file, which may lack its rating or time."""
    parts = (columns or "").split(",")
    if "=" in parts[0]:
        names = set(map(plain, header or ()))
        return ",".join(part for part in parts if plain(part.partition("=")[2]) in names) or None
    if not columns or by_header(header or ()).keys() >= set(PAIR):
        return None
    for role in ("rating", "time"):
        if len(parts) > width:
            parts = [part for part in parts if role not in by_header([part])]
    return ",".join(parts)


def _index_columns(header: Sequence[str] | None) -> int:
    """The first column is a frame's index if it alone has no name."""
    return int(bool(header and not header[0].strip() and header[1].strip()))


def _complete(roles: dict[str, int], named: list[int], needed: Sequence[str]) -> None:
    """The one column left is the one role left. With none left, a title can serve as the item."""
    spare = [at for at in named if at not in roles.values()]
    missing = [role for role in needed if role not in roles]
    if "item" in missing and "title" in roles:
        if not spare:
            roles["item"] = roles["title"]
    elif len(missing) == len(spare) == 1:
        roles[missing[0]] = spare[0]


def guesses(header: Sequence[str] | None, roles: dict[str, int], columns: str | None) -> list[str]:
    """Notes on the roles that neither the header nor `--columns` named."""
    if columns or not header or not (named := by_header(header)):
        return []
    guessed = (role for role in IN_ORDER if role in roles and role not in named)
    return [f"took the column {quoted(header[roles[role]])} as the {role}" for role in guessed]


def _check_unique(name: str, header: Sequence[str], roles: dict[str, int]) -> None:
    names = [plain(text) for text in header]
    for role in IN_ORDER:
        if role in roles and names.count(names[roles[role]]) > 1:
            raise RecsysError(
                f"{name}: two columns are called {quoted(header[roles[role]])}. "
                f"Rename one, or give the order, as in {Option('columns', 'user,item,rating')}."
            )


def _role(text: str) -> str:
    if not (roles := by_header([text])):
        raise unknown("role", text, [*_SPELLINGS, "-"])
    return next(iter(roles))


def _by_order(columns: str, header: Sequence[str] | None, width: int) -> dict[str, int]:
    listed = [text.strip() for text in columns.split(",")]
    first = _index_columns(header) if len(listed) < width else 0
    roles = [(_role(text), first + at) for at, text in enumerate(listed) if plain(text)]
    if len(listed) > width or len(dict(roles)) < len(roles):
        raise RecsysError(
            f"{Option('columns', columns)}: name each of the file's {width} columns once."
        )
    return dict(roles)


def _by_name(columns: str, header: Sequence[str]) -> dict[str, int]:
    names = [plain(text) for text in header]
    roles = {}
    for role, _, text in (part.partition("=") for part in columns.split(",")):
        if plain(text) not in names:
            raise unknown("column", text, header)
        roles[_role(role)] = names.index(plain(text))
    if len(set(roles.values())) < len(roles):
        raise RecsysError(f"{Option('columns', columns)}: give each role a column of its own.")
    return roles
