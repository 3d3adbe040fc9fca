"""Ids, ratings and times, as people write them."""

import math
import re
from collections.abc import Sequence

import numpy as np

from recsys_core.data.arrays import DAY, NO_TIME, Array
from recsys_core.runtime.errors import BadValue, Option, quoted
from recsys_core.tables.roles import by_header

MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>", "\\n"])
NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
LARGEST_RATING = 1e9
CLEARLY_EPOCH = 10**8

_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?")
_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b\.?,?(.*)")
_EARLIEST, _LATEST = -2_208_988_800, 7_258_118_400  # the years 1900 and 2200


class AmbiguousDates(BadValue):
    """No date so far shows whether the day or the month comes first."""


def is_missing(text: str) -> bool:
    """Whether a cell is empty, or spells that as programs do: `NA`, `NULL`, `nan`."""
    return text.strip().lower() in MISSING


def number(text: str) -> float:
    """A number with a decimal point or comma, or NaN for any other text."""
    text = text.strip()
    return float(text.replace(",", ".").replace("−", "-")) if NUMBER.fullmatch(text) else math.nan


def parse_ratings(texts: Sequence[str]) -> Array:
    """Ratings as float32, with NaN for an empty one."""
    ratings = np.array([number(text) for text in texts])
    for at in np.flatnonzero(~(np.abs(ratings) <= LARGEST_RATING)).tolist():
        if not is_missing(text := texts[at]):
            cause = "is not a number" if np.isnan(ratings[at]) else "is beyond a billion"
            if "rating" in by_header([text]):
                raise BadValue("the header is repeated here. Remove this line.", text)
            raise BadValue(f"the rating {quoted(text)} {cause}. Correct it or empty it.", text)
    return ratings.astype(np.float32)


def seconds_of_numbers(numbers: Array, *, alike: bool = True) -> Array:
    """Unix seconds for epochs in any unit, years, dates as `20051219`, or spreadsheet days.

    If the numbers are `alike`, they are epochs unless all but the zeros are of one other form.
    """
    seconds = numbers
    for _ in range(3 if numbers.max() >= 1e11 else 0):
        seconds = np.where(seconds >= 1e11, seconds // 1000, seconds)
    if not ((low := seconds.min()) >= _EARLIEST and seconds.max() < _LATEST):
        value = str(numbers[np.argmax((seconds < _EARLIEST) | (seconds >= _LATEST))])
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
    if len(bad := seconds[(seconds >= _LATEST) | ((seconds < _EARLIEST) & (seconds != NO_TIME))]):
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
            elif NUMBER.fullmatch(text.strip()):
                numeric.append(text)
            elif not is_missing(text):
                spelt.append(text)
        seconds = dict.fromkeys(distinct, int(NO_TIME))
        for group, parse in ((iso, _iso), (numeric, self._numeric), (spelt, self._spelt)):
            if group:
                parsed = parse(group)
                outside = (parsed < _EARLIEST) | (parsed >= _LATEST)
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

    dated = pd.Series(texts).str.strip()
    dated = dated.where(dated.str.contains(r"\d{4}|\d[- ][A-Za-z]{3,}[- ]\d\d$"))
    times = pd.to_datetime(dated, format="ISO8601", errors="coerce", utc=True).dt.as_unit("s")
    rest = pd.to_datetime(dated[times.isna()], format="mixed", errors="coerce", utc=True)
    times = times.fillna(rest.dt.as_unit("s")).dt.tz_localize(None)
    return np.asarray(times, "datetime64[s]").astype(np.int64)


def _bad_time(text: str) -> BadValue:
    cause = f"{quoted(text)} is not a time between the years 1900 and 2200."
    return BadValue(f"{cause} Write a date such as 2005-12-19 or Unix seconds, or nothing.", text)
