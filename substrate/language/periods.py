"""The time that a query names, such as "last March", "in 2023" or "yesterday"."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from dateutil.relativedelta import relativedelta

from substrate.language.terms import STOP_WORDS, words

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_OF_ANY_EVENT = {"happen", "happened", "done", "work", "worked", "working"}
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_NUMBERS = ["a", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS) + "|sept"
_DAY = r"\d{1,2}(?=st|nd|rd|th|\b)"
_YEAR = r"(?:19|20)\d\d"
_UNITS = {
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "year": relativedelta(years=1),
}
# People tell of a thing for some days after it happened, and announce it for a few before.
_DAYS_AFTER, _DAYS_BEFORE = 7, 3


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime
    any_year: bool = False
    lingers: bool = True
    alone: bool = field(default=False, compare=False)
    """The query asks for nothing but this time, as "what happened yesterday" does."""

    def closeness(self, at: datetime) -> float:
        """1 inside the period, falling to 0 around it."""
        shift = relativedelta(years=at.year - self.start.year) if self.any_year else timedelta()
        start, end = self.start + shift, self.end + shift
        if start <= at < end:
            return 1.0
        if not self.lingers:
            return 0.0
        if at >= end:
            return 0.9 * math.exp(-(at - end) / timedelta(days=_DAYS_AFTER))
        return 0.5 * math.exp(-(start - at) / timedelta(days=_DAYS_BEFORE))

    @property
    def reach(self) -> tuple[datetime, datetime]:
        return self.start, self.end + timedelta(days=_DAYS_AFTER * self.lingers)


def named_period(query: str, now: datetime) -> Period | None:
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    text = query[:2000].lower()
    for pattern, read in _READERS:
        for found in pattern.finditer(text):
            try:
                period = read(found, today)
                if period:
                    rest = set(words(text.replace(found[0], " "))) - STOP_WORDS
                    return replace(period, alone=rest <= _OF_ANY_EVENT)
            except (ValueError, OverflowError):
                continue
    return None


def _calendar(year: int, month: int, day: str | None, any_year: bool = False) -> Period:
    start = datetime(year, month, int(day or 1), tzinfo=UTC)
    return Period(start, start + _UNITS["day" if day else "month"], any_year)


def _iso(found: re.Match[str], today: datetime) -> Period:
    return _calendar(int(found[1]), int(found[2]), found[3])


def _written(found: re.Match[str], today: datetime) -> Period | None:
    month = [name[:3] for name in _MONTHS].index(found["month"][:3]) + 1
    day = found["before"] or found["after"]
    if found["year"]:
        return _calendar(int(found["year"]), month, day)
    if found["lead"] == "last":
        return _calendar(today.year - (month >= today.month), month, day)
    # "May" and "march" are verbs too, so a bare month needs a word that makes it a date.
    if not found["lead"] and not day:
        return None
    return _calendar(today.year, month, day, any_year=found["lead"] != "this")


def _season(found: re.Match[str], today: datetime) -> Period:
    start = datetime(int(found[2]), _SEASONS[found[1]], 1, tzinfo=UTC)
    return Period(start, start + relativedelta(months=3))


def _year(found: re.Match[str], today: datetime) -> Period:
    start = datetime(int(found[1]), 1, 1, tzinfo=UTC)
    return Period(start, start + _UNITS["year"])


def _back(unit: str, count: int, today: datetime) -> Period:
    first = {
        "day": today,
        "week": today - timedelta(days=today.weekday()),
        "month": today.replace(day=1),
        "year": today.replace(month=1, day=1),
    }[unit] - _UNITS[unit] * count
    return Period(first, first + _UNITS[unit], lingers=False)


def _ago(found: re.Match[str], today: datetime) -> Period:
    return _back(found[2], int(found[1]) if found[1].isdigit() else max(1, _NUMBERS.index(found[1])), today)


def _past(found: re.Match[str], today: datetime) -> Period:
    return Period(today - _UNITS[found[2]] * int(found[1] or 1), today + _UNITS["day"], lingers=False)


def _weekday(found: re.Match[str], today: datetime) -> Period:
    return _back("day", (today.weekday() - _WEEKDAYS.index(found[1])) % 7 or 7, today)


_UNIT = "|".join(_UNITS)
_READERS: list[tuple[re.Pattern[str], Callable[[re.Match[str], datetime], Period | None]]] = [
    (re.compile(rf"(?<![\w-])({_YEAR})-(\d\d)(?:-(\d\d))?(?![\d-])"), _iso),
    (
        re.compile(
            r"\b(?:(?P<lead>last|this|in|during|of|since|early|late|mid)[ -])?"
            rf"(?:(?P<before>{_DAY})(?:st|nd|rd|th)? (?:of )?)?(?P<month>{_MONTH})\b\.?"
            rf"(?: (?P<after>{_DAY})(?:st|nd|rd|th)?\b)?(?:,? ?(?:of )?(?P<year>{_YEAR})\b)?"
        ),
        _written,
    ),
    (re.compile(rf"\b({'|'.join(_SEASONS)}) (?:of )?({_YEAR})\b"), _season),
    (re.compile(rf"\b(?:in|during|of|from|year|early|late) ({_YEAR})\b"), _year),
    (re.compile(r"\b(yesterday|last night)\b"), lambda _, today: _back("day", 1, today)),
    (re.compile(r"\b(today|this morning|this afternoon)\b"), lambda _, today: _back("day", 0, today)),
    (re.compile(rf"\b(\d{{1,3}}|{'|'.join(_NUMBERS)}) ({_UNIT})s? ago\b"), _ago),
    (re.compile(rf"\b(?:past |last (?=\d))(?:(\d{{1,3}}) )?({_UNIT})s?\b"), _past),
    (
        re.compile(r"\b(last|this) (week|month|year)\b"),
        lambda f, today: _back(f[2], int(f[1] == "last"), today),
    ),
    (re.compile(rf"\blast ({'|'.join(_WEEKDAYS)})\b"), _weekday),
]
