"""Ids, ratings and times, as people write them."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from recsys_core.data.arrays import DAY, NO_TIME, Array
from recsys_core.data.ids import clean_id
from recsys_core.runtime.errors import BadValue, Option, quoted
from recsys_core.tables import names

MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>", "\\n"])
NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
LARGEST_RATING = 1e9
CLEARLY_EPOCH = 10**8

_NO_RATING = frozenset(["-", "–", "—", "?", "not rated", "unrated", "no rating"])
_TRUTHS = {"true": 1.0, "false": 0.0}
_STARS = re.compile(r"[★⭐\ufe0f]+½?☆*|½☆*")
_WORDED_RATING = re.compile(
    r"(-?\d+(?:[.,]\d+)?) ?(?:(?:/|out of|of|von|sur|de) ?(?P<top>\d+(?:[.,]0)?))? ?"
    r"(?:stars?|points?|pts|sterne?|étoiles?|estrellas?|[%★⭐*])?",
    re.IGNORECASE,
)
_EXPONENT = re.compile(r"(\d(?:[.,]\d+)?)e\+(\d\d)")
_FRACTION = re.compile(
    r":\d\d[.,](\d+)|^\s*\d{9,10}[.,](\d+)\s*$|^\s*\d{10}((?:\d{3}){1,3})(?:\.0)?\s*$"
)
_SCRIPT_ZONE = re.compile(r"(?:GMT|UTC)([-+])(\d\d?):?(\d\d)?( \(.*\))?$")
_COMPACT = re.compile(r"(19|20)\d{12}")  # 20051219103000, which no epoch within the limits is
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?")
_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b\.?,?(.*)")
_EARLIEST, LATEST = -2_208_988_800, 7_258_118_400  # the years 1900 and 2200


class AmbiguousDates(BadValue):
    """No date so far shows whether the day or the month comes first."""


def is_missing(text: str) -> bool:
    """Whether a cell is empty, or spells that as programs do: `NA`, `NULL`, `nan`."""
    return text.strip().lower() in MISSING


def number(text: str) -> float:
    """A number with a decimal point or comma, or NaN for any other text."""
    text = text.strip()
    return float(text.replace(",", ".").replace("−", "-")) if NUMBER.fullmatch(text) else math.nan


def rating_number(text: str) -> float:
    """A rating as people write it, such as `4`, `4/5`, `4 stars` or `★★★★½`; or NaN."""
    if _STARS.fullmatch(text := text.strip()):
        return text.count("★") + text.count("⭐") + text.count("½") / 2
    return number(match[1] if (match := _WORDED_RATING.fullmatch(text)) else text)


def parse_ratings(texts: Sequence[str]) -> Array:
    """Distinct ratings as float32, with NaN for an empty one."""
    ratings = np.array([number(text) for text in texts])
    tops: dict[str, str] = {}
    for at in np.flatnonzero(~(np.abs(ratings) <= LARGEST_RATING)).tolist():
        if is_missing(text := texts[at]) or text.strip().lower() in _NO_RATING:
            continue
        ratings[at] = _TRUTHS.get(text.strip().lower(), rating_number(text))
        if not abs(ratings[at]) <= LARGEST_RATING:
            cause = "is not a number" if np.isnan(ratings[at]) else "is beyond a billion"
            if names.role_of(text) == "rating" and names.is_label(text):
                raise BadValue("the header is repeated here. Remove this line.", text)
            raise BadValue(f"the rating {quoted(text)} {cause}. Correct it or empty it.", text)
        if (match := _WORDED_RATING.fullmatch(text.strip())) and match["top"]:
            tops[f"{number(match['top']):g}"] = text
    if len(tops) > 1:
        first, other, *_ = tops.values()
        raise BadValue(f"{quoted(other)} is on another scale than {quoted(first)}. Use one.", other)
    return ratings.astype(np.float32)


def are_clean_ids(texts: Sequence[str]) -> bool:
    """A quick look that spares most files the cleaning of each id."""
    joined = "\0".join(["", *texts, ""])
    signs = "\0\0", "\0 ", " \0", ".0\0", ",0\0", "e+", "E+"
    return not any(sign in joined for sign in signs) and joined.replace("\0", "").isprintable()


def id_in_table(text: str) -> str:
    """A clean id. A whole number with an exponent is spelt out, if that has lost no digit."""
    if "e+" in text and (match := _EXPONENT.fullmatch(text.strip())):
        digits, value = len(match[1].replace(".", "")), Decimal(match[0].replace(",", "."))
        # R writes 100000 as 1e+05, because that is shorter. NumPy writes every digit.
        exact = digits > int(match[2]) or (digits <= 3 and len(match[0]) <= int(match[2]))
        if exact and int(match[2]) < 15 and value == int(value):
            return str(int(value))
    return clean_id(text)


def parse_ids(texts: Sequence[str], role: str) -> list[str]:
    """Distinct ids, cleaned. One that was rounded may stand for several, and is refused."""
    labels, joined = list(map(id_in_table, texts)), "".join(texts)
    for text in filter(lambda text: "\n" in text.strip(), texts if "\n" in joined else ()):
        raise BadValue(f"the {role} runs over several lines. Close its quote.", text)
    written = (
        [at for at, t in enumerate(texts) if _EXPONENT.fullmatch(t.strip().lower())]
        if "+" in joined
        else []
    )
    # Round numbers are few among real ids, so many short ones have been rounded.
    many = 2 * len(written) > len(texts)
    for at in written:
        if not labels[at].isdigit() or (many and len(texts[at]) < len(labels[at])):
            cause = f"the {role} {quoted(texts[at])} has been rounded"
            raise BadValue(
                f"{cause}, and may stand for several. Export the column again, as text.", texts[at]
            )
    return labels


def with_fractions(seconds: Array, texts: Sequence[str]) -> Array:
    """The seconds of these texts as floats with their fractions, or unchanged if none has any."""
    fractions = np.array([_fraction(text) for text in texts])
    return np.where(seconds == NO_TIME, np.nan, seconds + fractions) if fractions.any() else seconds


def _fraction(text: str) -> float:
    match = _FRACTION.search(text) if len(text) > 10 else None
    return float(f"0.{match[match.lastindex or 0]}") if match else 0.0


def seconds_of_numbers(numbers: Array, *, alike: bool = True) -> Array:
    """Unix seconds for epochs in any unit, years, dates as `20051219`, or spreadsheet days.

    If the numbers are `alike`, they are epochs unless all but the zeros are of one other form.
    """
    seconds = numbers
    for _ in range(3 if 1e11 <= numbers.max() < np.inf else 0):
        seconds = np.where(seconds >= 1e11, seconds // 1000, seconds)
    if not ((low := seconds.min()) >= _EARLIEST and seconds.max() < LATEST):
        value = str(numbers[np.argmax((seconds < _EARLIEST) | (seconds >= LATEST))])
        raise _bad_time(value.removesuffix(".0"))
    seconds = seconds.astype(np.int64, copy=False)
    if low >= CLEARLY_EPOCH:
        return seconds
    year, month, day = seconds // 10_000, seconds // 100 % 100, seconds % 100
    dated = (
        (year >= 1900) & (year <= 2100) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    )
    forms = [
        (dated, _month_starts(year, month) + (day - 1) * DAY),
        ((numbers >= 1900) & (numbers <= 2100), _month_starts(seconds, 1)),
        (
            (numbers >= 25_569) & (numbers < 60_000),
            np.rint((numbers.clip(0, 60_000) - 25_569) * DAY),
        ),
    ]
    for fits, converted in forms:
        if not alike:
            seconds = np.where(fits, converted.astype(np.int64), seconds)
        elif fits.any() and (fits | (numbers == 0)).all():
            return np.where(fits, converted.astype(np.int64), NO_TIME)
    return seconds


def _month_starts(year: Array, month: Array | int) -> Array:
    months = (year.clip(1900, 2100) - 1970) * 12 + month - 1
    return np.asarray(months.astype("datetime64[M]").astype("datetime64[s]").astype(np.int64))


def checked(seconds: Array) -> Array:
    """Times that came as dates, provided that they are within the limits."""
    if len(seconds) and seconds.min() >= _EARLIEST and seconds.max() < LATEST:
        return seconds
    if len(bad := seconds[(seconds >= LATEST) | ((seconds < _EARLIEST) & (seconds != NO_TIME))]):
        raise _bad_time(str(np.datetime_as_string(bad[:1].view("datetime64[s]"), "auto")[0]))
    return seconds


class Clock:
    """Reads one file's times, and remembers whether its dates put the day first."""

    def __init__(self, order: str | None, *, streaming: bool = False) -> None:
        """A stream arrives in parts of any size, so each of its numbers is read on its own."""
        self.order, self.streaming = order, streaming

    def _numeric(self, texts: list[str]) -> Array:
        return seconds_of_numbers(np.array(list(map(number, texts))), alike=not self.streaming)

    def seconds(self, texts: Sequence[str]) -> Array:
        """Unix seconds for each text, or `NO_TIME` for an empty one. A zoneless time is UTC."""
        distinct = list(dict.fromkeys(texts))
        iso, numeric, spelt = [], [], []
        for text in distinct:
            if _ISO.fullmatch(text):
                iso.append(text)
            elif NUMBER.fullmatch(text.strip()) and not _COMPACT.fullmatch(text):
                numeric.append(text)
            elif not is_missing(text):
                spelt.append(text)
        seconds = dict.fromkeys(distinct, int(NO_TIME))
        for group, parse in ((iso, _iso), (numeric, self._numeric), (spelt, self._spelt)):
            if group:
                parsed = parse(group)
                outside = (parsed < _EARLIEST) | (parsed >= LATEST)
                if group is not numeric and len(bad := np.flatnonzero(outside)):
                    raise _bad_time(group[bad[0]])
                seconds.update(zip(group, parsed.tolist(), strict=True))
        return np.fromiter(map(seconds.__getitem__, texts), np.int64, len(texts))

    def _spelt(self, texts: list[str]) -> Array:
        matches = [_DAY_AND_MONTH.fullmatch(text.strip()) for text in texts]
        self._settle_order([(t, match) for t, match in zip(texts, matches, strict=True) if match])
        return _calendar(
            [self._year_first(m) if m else t for t, m in zip(texts, matches, strict=True)]
        )

    def _settle_order(self, dates: list[tuple[str, re.Match[str]]]) -> None:
        for _, match in dates:
            if not self.order and (int(match[1]) > 12 or int(match[3]) > 12 or match[2] == "."):
                self.order = "mdy" if int(match[3]) > 12 else "dmy"
        for text, match in dates:
            if not self.order and int(match[1]) != int(match[3]):
                cause = f"the date {quoted(text)} could have the day or the month first."
                orders = f"{Option('dates', 'dmy')} or {Option('dates', 'mdy')}"
                raise AmbiguousDates(f"{cause} Say which, with {orders}.", text)

    def _year_first(self, match: re.Match[str]) -> str:
        first, _, second, year, rest = match.groups()
        month, day = (first, second) if self.order == "mdy" else (second, first)
        century = "" if len(year) == 4 else "19" if year >= "69" else "20"
        return f"{century}{year}-{int(month):02}-{int(day):02}{rest}" if int(month) <= 12 else ""


def _iso(texts: list[str]) -> Array:
    try:
        return np.array(texts, "datetime64[s]").astype(np.int64)
    except ValueError:
        return _calendar(texts)


def _calendar(texts: list[str]) -> Array:
    """Any spelling that has a year; `NO_TIME` for the rest, which pandas would date today."""
    import pandas as pd

    # In JavaScript's `GMT+0200` the sign means what it says. pandas would take it as POSIX does.
    dated = (
        pd.Series(texts, dtype=object).str.strip().str.replace(_SCRIPT_ZONE, _offset, regex=True)
    )
    dated = dated.where(dated.str.contains(r"\d{4}|\d[- ][A-Za-z]{3,}[- ]\d\d$"))
    times = pd.to_datetime(dated, format="ISO8601", errors="coerce", utc=True).dt.as_unit("s")
    rest = pd.to_datetime(dated[times.isna()], format="mixed", errors="coerce", utc=True)
    times = times.fillna(rest.dt.as_unit("s")).dt.tz_localize(None)
    return np.asarray(times, "datetime64[s]").astype(np.int64)


def _offset(zone: re.Match[str]) -> str:
    return f"{zone[1]}{zone[2]:0>2}{zone[3] or '00'}"


def _bad_time(text: str) -> BadValue:
    cause = f"{quoted(text)} is not a time between the years 1900 and 2200."
    return BadValue(f"{cause} Write a date such as 2005-12-19 or Unix seconds, or nothing.", text)
