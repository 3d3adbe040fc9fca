"""What the words in a column's name say of its role. No list of whole names is long enough."""

import re
from functools import lru_cache

PLAIN, NEARLY_PLAIN, LIKELY, LESSER, POSSIBLE = 30, 25, 20, 15, 10
"""How strongly a name points to a role. A few points more or less order names of one grade."""


def word_set(text: str) -> frozenset[str]:
    """The words between the spaces."""
    return frozenset(text.split())


NOUNS = {
    "user": word_set(
        "user customer cust reviewer rater member account student learner person visitor viewer "
        "client profile subscriber reader listener player buyer shopper guest consumer critic "
        "respondent participant voter usuario utilisateur benutzer nutzer kunde cliente utente who"
    ),
    "item": word_set(
        "item movie film product course book anime joke game song track business article recipe "
        "show video isbn asin sku restaurant hotel beer wine app episode series manga podcast "
        "listing dish place venue pelicula produit produkt artikel libro livre buch producto"
    ),
}
"""What users and items are called."""
_LESSER_NOUNS = {
    "user": word_set("author login nickname nick email session"),
    "item": word_set(
        "artist album band work content news post story poi location shop store offer"
    ),
}
_INITIALS = {"user": word_set("u uid"), "item": word_set("i iid mid pid const tconst")}
ID = word_set("id ids no nr num number code key idx index uuid guid oid hash pk token")
"""Words that mark an id."""
_RATING = word_set("rating ratings stars star overall bewertung puntuacion valoracion calificacion")
_SCORE = word_set("score grade")
_VAGUE_RATING = word_set("rate vote note nota value r")
_OWN = word_set("my your user own personal member customer reviewer given")
_SUMMARY = word_set(
    "avg average mean median count counts total sum num n votes weighted predicted imdb tmdb"
)
_TIME = word_set("timestamp time date datetime ts when datum fecha created epoch unixtime")
NOT_WHEN_RATED = word_set(
    "release released birth born published publication publish pub join joined signup registered "
    "registration premiere aired launch founded zone duration reply replied response"
)
"""Words that date something other than the row."""
_TIME_ORDER = [word_set("rated rating review reviewed"), word_set("watched read viewed")]
_LATE = word_set("added updated update modified edited started")
_TITLE = word_set("title name titel titre titulo nombre nom bezeichnung")
_AMOUNT = word_set(
    "plays play playcount count counts quantity qty hours minutes seconds duration playtime views "
    "clicks listens weight amount units visits times frequency freq purchases watched checkins "
    "cnt downloads orders nights scrobbles streams sessions bookings listen menge anzahl cantidad "
    "quantite unit days weeks months"
)
_PLAIN_WEIGHT = word_set(
    "weight plays playcount count quantity qty hours clicks listens menge anzahl cantidad quantite"
)
_SPANS = word_set("days weeks months unit")
_FRACTIONAL = word_set("hours minutes seconds duration playtime weight amount frequency freq time")
_SPENDING_TIME = word_set("watch dwell view viewing listening reading")
_MONEY = word_set("price cost revenue sales spend discount fee tax budget usd eur paid")
_MONEY |= word_set("preis prix precio prezzo")
_NO_RATING = _MONEY | word_set(
    "spent total age year month day "
    "hour weekday week rank position type category genre genres class status event action "
    "split fold helpful helpfulness useful funny cool likes verified gender sex occupation zip "
    "runtime length size level page pages lat lon lng latitude longitude phone"
)
_PROSE = word_set("text review comment comments summary description body headline notes message")
_VERDICT = word_set(
    "like likes liked dislike dislikes disliked hearts upvotes downvotes favourites favorites "
    "popular popularity recommended"
)
_OPINION = word_set("like liked dislike disliked recommended thumb thumbs label feedback sentiment")
_OPINION |= word_set("satisfaction opinion preference verdict")
_OPINION |= word_set("love loved enjoyed favourite favorite favourited favorited upvote upvoted")
_GRADING = _PROSE | _SUMMARY | word_set("level class rank status category type likes")
_KINDS_OF_EVENT = word_set("event action behavior behaviour interaction")
_DESCRIBING = word_set(
    "nationality location director seller vendor publisher studio maker manufacturer actor cast "
    "writer authors contributors format "
    "country city region state language device source platform tag tags brand color"
)
_CIRCUMSTANCES = word_set("browser channel currency referrer url os payment") | _KINDS_OF_EVENT
_CLOCK = word_set("time hour clock zeit uhrzeit heure hora")
_ROW_NOUNS = word_set(
    "order review transaction rating invoice row event comment record line basket"
)
_KNOWN = {
    "year": word_set("year released"),
    "genres": word_set("genres genre categories category"),
    "gender": word_set("gender sex"),
    "age": word_set("age"),
    "occupation": word_set("occupation"),
    "zip": word_set("zip zipcode postcode postal"),
}
ATTRIBUTES = ("gender", "age", "occupation", "zip")
ROLES = ("user", "item", "rating", "time", "weight", "title", *_KNOWN)

_VOCABULARY = frozenset().union(
    *NOUNS.values(), *_LESSER_NOUNS.values(), *_KNOWN.values(), _RATING, _SCORE, _TIME, _TITLE,
    _AMOUNT, _NO_RATING, _ROW_NOUNS, NOT_WHEN_RATED, _OWN, ID, _SUMMARY - {"n"}, *_TIME_ORDER,
    word_set("of at on unix ms original text"),
)  # fmt: skip
_NAMELESS = re.compile(r"(unnamed|v|x|c|col|column|field|var|index|indexlevel|level|)\d*")


def plain(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def is_nameless(name: str) -> bool:
    """Whether a program made the name up, as with `V1` or `Unnamed: 0`."""
    return bool(_NAMELESS.fullmatch(plain(name)))


@lru_cache(1 << 12)
def words(name: str) -> tuple[str, ...]:
    """`review_profileName`, `USERID` and `user_id:token`, as the words that they are made of."""
    name = re.sub(r":(token|float)(_seq)?$|\(.*\)$|\[.*\]$", "", name[:200])
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    runs = re.findall(r"[^\W\d_]+", spaced.casefold())
    return tuple(word for run in runs for word in _known_words(run) or _before_id(run))


@lru_cache(1 << 12)
def _known_words(run: str) -> tuple[str, ...]:
    if run in _VOCABULARY:
        return (run,)
    for cut in range(min(len(run) - 2, 12), 1, -1):
        if run[:cut] in _VOCABULARY and (rest := _known_words(run[cut:])):
            return run[:cut], *rest
    return ()


def _before_id(run: str) -> tuple[str, ...]:
    return (run[:-2], "id") if run.endswith("id") and len(run) > 5 else (run,)


def strength(name: str, role: str) -> int:
    """How strongly the name points to the role, or 0."""
    own = words(name)
    if role in NOUNS:
        return _as_id(own, role)
    if role in _KNOWN:
        return _as_description(own, role)
    tests = {"rating": _as_rating, "time": _as_time, "weight": _as_weight, "title": _as_title}
    return tests[role](own) if own else 0


def role_of(name: str) -> str | None:
    """The role that the name states plainly, if any."""
    return next((role for role in ROLES if strength(name, role) >= NEARLY_PLAIN), None)


def given(columns: str | None) -> dict[str, str]:
    """What an option such as `user=Account,time=none` gives each role, as a plain name."""
    parts = (part.partition("=") for part in (columns or "").split(","))
    return {role_of(word) or word: plain(name) for word, equals, name in parts if equals}


def has_role(name: str) -> bool:
    """Whether the name points to any role at all."""
    return any(strength(name, role) for role in ROLES)


def is_label(cell: str) -> bool:
    """Whether a cell reads as a column's name, and not as a value such as `user_17`."""
    numbered = re.search(r"\d", cell) and "isbn" not in cell.casefold()
    return not numbered and bool(role_of(cell) or words(cell) in (("id",), ("value",), ("r",)))


def noun(name: str) -> str:
    """What an id or a name is of: `beer`, for `beer_beerid` or `beer_name`."""
    return next((word for word in reversed(words(name)) if word not in ID | _TITLE), "")


def is_title_of(name: str, id_name: str) -> bool:
    """Whether it names what the other identifies. Beside a beer's id, a brewery's does not."""
    own = strength(name, "title")
    return own >= LIKELY or (own > 0 and noun(name) == noun(id_name))


def is_about(file: str, side: str, id_name: str) -> bool:
    """Whether a table's name says that it lists the users or the items, as `shop_movies` does."""
    nouns = NOUNS[side] | {noun(id_name)}
    own = words(file.partition(".")[0])
    return any(word in nouns or word.removesuffix("s") in nouns for word in own)


def mentions_rating(name: str) -> bool:
    """Whether it has a rating's word at all, as `num_stars` has."""
    return not (_RATING | _SCORE).isdisjoint(words(name))


def is_id(name: str) -> bool:
    """Whether the name says that the column identifies something, whatever that is."""
    own = words(name)
    return bool(own) and (own[0] == "id" or own[-1] in ID)


def is_row_id(name: str) -> bool:
    """Whether it identifies the row itself, as an order's or a review's number does."""
    return is_id(name) and noun(name) in _ROW_NOUNS


def is_own(name: str) -> bool:
    """Whether it is one person's, as in `My Rating`."""
    return not _OWN.isdisjoint(words(name))


def is_summary(name: str) -> bool:
    """Whether it may have been computed from ratings, as an average or a count is."""
    return not (_SUMMARY | _RATING | _SCORE | _VERDICT).isdisjoint(words(name))


def is_measure(name: str) -> bool:
    """Whether it is an amount, a price or another number that is never a rating."""
    return not (_AMOUNT | _NO_RATING | _SUMMARY).isdisjoint(words(name))


def is_amount(name: str) -> bool:
    """Whether it is how much or how often, such as plays or a quantity."""
    return not _AMOUNT.isdisjoint(words(name))


def is_count(name: str) -> bool:
    """Whether it is an amount without fractions, as plays are and hours are not."""
    return is_amount(name) and _FRACTIONAL.isdisjoint(words(name))


def is_opinion(name: str) -> bool:
    """Whether it may say what a person thought of an item: `stars`, `liked`, `feedback`."""
    return bool(_OPINION & set(words(name)) or mentions_rating(name) or strength(name, "rating"))


def could_be_grade(name: str) -> bool:
    """Whether small numbers under it may be a verdict after all: `review`, `rank`, `class`."""
    own = set(words(name))
    return bool(own & _GRADING) and own.isdisjoint(_AMOUNT | _MONEY | _KINDS_OF_EVENT)


def is_explained(name: str) -> bool:
    """Whether it says what the column is at all."""
    own = set(words(name))
    return has_role(name) or not own.isdisjoint(
        _AMOUNT | _NO_RATING | _SUMMARY | _PROSE | _DESCRIBING | _ROW_NOUNS | _CIRCUMSTANCES
    )


def is_clock(name: str) -> bool:
    """Whether it could hold a time of day."""
    return not _CLOCK.isdisjoint(words(name))


def is_description(name: str) -> bool:
    """Whether it is prose or an attribute, and so neither a user nor an item."""
    own = words(name)
    of_user = len(own) > 1 and own[0] in NOUNS["user"]  # as `Reviewer_Nationality`
    return of_user or is_measure(name) or not (_PROSE | _DESCRIBING).isdisjoint(own)


def is_prose(name: str) -> bool:
    """Whether it is something that a person wrote, such as a review."""
    return not _PROSE.isdisjoint(words(name))


def is_other_date(name: str) -> bool:
    """Whether it dates something other than the row, such as a release or a birth."""
    return not NOT_WHEN_RATED.isdisjoint(words(name))


def _as_id(own: tuple[str, ...], role: str) -> int:
    if len(own) == 1 and own[0] in _INITIALS[role]:
        return PLAIN - 2
    endings = ID | {"name"} if role == "user" else ID  # an item's name is its title
    stem = [word for word in own if word not in endings]
    if len(own) == 1 and stem:  # `users` is the user, but `num_users` is a count
        stem = [_singular(stem[0], role)]
    marked = len(stem) < len(own)
    if stem and stem[-1] in _LESSER_NOUNS[role] and (marked or len(stem) == 1):
        return (LESSER if role == "item" else POSSIBLE) + marked
    if not stem or stem[-1] not in NOUNS[role] or (own[0] in ("num", "number") and own[1:]):
        return 0
    grade = PLAIN if len(set(stem)) == 1 else LIKELY if marked else POSSIBLE
    # An id goes before a name, and the role's own word before any other.
    return grade + (marked and own[-1] != "name") - (own[-1] == "name") + 3 * (stem[-1] == role)


def _singular(word: str, role: str) -> str:
    """Of the users' nouns only `users`: `members` and `viewers` count an item's audience."""
    nouns = NOUNS[role] if role == "item" else {role}
    return word[:-1] if word.endswith("s") and word[:-1] in nouns else word


def _as_rating(own: tuple[str, ...]) -> int:
    said = set(own)
    if said & (_SUMMARY | ID | _TIME | _TITLE | _PROSE - {"review"} | {"at", "on"}):
        return 0
    if not said & (_RATING | _SCORE):
        return POSSIBLE * (own[-1] in _VAGUE_RATING and said - _OWN == {own[-1]})
    rest = said - _RATING - _SCORE
    if rest <= _OWN | NOUNS["item"] | {"review"}:
        return PLAIN + 2 * bool(said & _RATING) + (own == ("rating",)) - bool(rest - _OWN)
    return LIKELY


def _as_time(own: tuple[str, ...]) -> int:
    said = set(own)
    if said & (NOT_WHEN_RATED | ID) or not (said & _TIME or (own[1:] and own[-1] in ("at", "on"))):
        return 0
    if said & _LATE:
        return LIKELY - 2 + ("added" in said)
    rest = said - _TIME - {"at", "on", "unix", "ms", "utc", "of", "stamp"}
    for points, verbs in zip((2, 1), _TIME_ORDER, strict=True):
        if rest and rest <= verbs:
            return PLAIN + points
    return LIKELY if rest else PLAIN


def _as_weight(own: tuple[str, ...]) -> int:
    said = set(own)
    if said <= _PLAIN_WEIGHT | {"play"} and said & _PLAIN_WEIGHT:
        return PLAIN
    of_others = _RATING | _SCORE | _VERDICT | _PROSE | {"helpful", "vote", "votes", "stock"}
    if said & (_MONEY | of_others) or own[-1] in ID or said >= {"total", "amount"}:
        return 0
    time_spent = "time" in said and said & (_SPENDING_TIME | {"spent"})
    return LIKELY * bool(said & (_AMOUNT - _SPANS | {"played"}) or time_spent or own == ("n",))


def _as_title(own: tuple[str, ...]) -> int:
    things = NOUNS["item"] | _LESSER_NOUNS["item"]
    if own[-1] not in _TITLE:
        return 0
    if len(own) == 1:
        return PLAIN - 4 * (own[0] != "title")
    if set(own[:-1]) <= things:
        return PLAIN + 1 if own[-2] in NOUNS["item"] else LIKELY - 1
    return LIKELY * (own[-1] == "title" and own[-2] not in _ROW_NOUNS | {"job"})


def _as_description(own: tuple[str, ...], role: str) -> int:
    fillers = NOUNS["item"] | NOUNS["user"] | {"of", "code", "original", "group", "main"}
    rest = set(own) - fillers
    if role == "year":
        released = rest & {"release", "released", "publication", "published", "pub"}
        fits = rest and (rest == {"year"} or (released and rest - released <= {"year", "date"}))
        return (PLAIN - ("year" not in rest)) * bool(fits)
    return (PLAIN - bool(rest & {"category", "categories"})) * (bool(rest) and rest <= _KNOWN[role])
