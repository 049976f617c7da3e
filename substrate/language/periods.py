"""The time that a query or an argument names, such as "last March", "in 2023" or "yesterday".

Days are those of the zone that `now` is given in.
"""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from substrate.language.terms import STOP_WORDS, words
from substrate.model import clock
from substrate.model.errors import SubstrateError

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_OF_ANY_EVENT = {"happen", "happened", "done", "work", "worked", "working", "since"}
_PAST_TENSE = re.compile(r"\b(did|didn|was|were|had|since|went|got|made|said|broke|\w{2,}[^e\W]ed|agreed)\b")
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_NUMBERS = ["an?", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_VAGUE = {"couple of": 2, "few": 4}
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS) + "|sept"
_DAY = r"\d{1,2}(?=st|nd|rd|th|\b)"
_YEAR = r"(?:19|20)\d\d"
_UNITS = {
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "year": relativedelta(years=1),
}
_SHORT_UNITS = {"minute": relativedelta(minutes=1), "hour": relativedelta(hours=1)}
_ABBREVIATED = {"min": "minute", "h": "hour", "d": "day", "w": "week", "y": "year"}
_TICK = timedelta(microseconds=1)
# People tell of a thing for some days after it happened, and announce it for a few before.
_DAYS_AFTER, _DAYS_BEFORE = 7, 3


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime
    any_year: bool = False
    lingers: bool = True
    rest: str = field(default="", compare=False)
    """The query without the words for this time, in lower case."""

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


class Window(NamedTuple):
    """Two instants, for `start <= at < end`. The default is all time."""

    start: str = ""
    end: str = clock.FOREVER


def window(since: str | None, until: str | None, now: str, zone: tzinfo = UTC) -> Window:
    """From the start of `since` to the end of `until`, so that a day or a week at either end is included whole."""
    moment, found = clock.local(now, zone), Window()
    if since:
        found = found._replace(start=clock.instant(read_time(since, moment, "since").start))
    if until:
        found = found._replace(end=clock.instant(read_time(until, moment, "until").end))
    if found.start >= found.end:
        span = f"since ({clock.minute(found.start, zone)}) is after until ({until})"
        raise SubstrateError("INVALID_ARGUMENT", f"{span}; swap them, or leave one out")
    return found


def read_time(text: str, now: datetime, argument: str) -> Period:
    """The time that the whole of an argument names. A weekday or a month is the latest that has begun."""
    plain = " ".join(text.lower().split())
    for read in (_iso_time, _time_ago, _time_in_words):
        with suppress(ValueError, OverflowError):
            period = read(plain, now)
            if period:
                return period
    raise SubstrateError(
        "INVALID_ARGUMENT",
        f"{argument} {text[:40]!r} is not a time; write 2026-03-04, 2026-03-04T09:30:00Z, "
        'or words such as "yesterday", "Wednesday", "last week" or "3 days ago"',
    )


def _iso_time(text: str, now: datetime) -> Period:
    if re.fullmatch(_YEAR, text):
        start = datetime(int(text), 1, 1, tzinfo=now.tzinfo)
        return Period(start, start + _UNITS["year"])
    with suppress(ValueError):
        day = date.fromisoformat(text)
        return _calendar(day.year, day.month, str(day.day), now)
    moment = now if text == "now" else datetime.fromisoformat(clock.parse(text, now.tzinfo))
    return Period(moment, moment + _TICK)


def _time_ago(text: str, now: datetime) -> Period | None:
    """As a bound, "2 weeks ago" is the day 14 days back, and not the whole of that day's week."""
    found = re.fullmatch(rf"({_COUNT}) ?({_ANY_UNIT}|{'|'.join(_ABBREVIATED)})s?(?: ago)?", text)
    if not found:
        return None
    unit, count = _ABBREVIATED.get(found[2], found[2]), _count(found[1])
    if unit in _SHORT_UNITS:
        moment = _earlier(now, unit, count)
        return Period(moment, moment + _TICK)
    return _back("day", 0, now - _UNITS[unit] * count)


def _earlier(now: datetime, unit: str, count: int) -> datetime:
    """Hours are counted in UTC, where none is skipped or comes twice."""
    return now.astimezone(UTC) - _SHORT_UNITS[unit] * count


def _time_in_words(text: str, now: datetime) -> Period | None:
    text = re.sub(r"^(?:(?:since|until|from|on|in|the) )+", "", text)
    for pattern, read in _READERS:
        # A bare month is read only after a word that makes it a date.
        found = pattern.fullmatch(f"in {text}") or pattern.fullmatch(text)
        period = read(found, now) if found else None
        if period:
            return most_recent(period, now)
    return None


def most_recent(period: Period, now: datetime) -> Period:
    """Of a date with no year, the last time that it came round."""
    if not period.any_year:
        return period
    back = relativedelta(years=int(period.start > now))
    return replace(period, start=period.start - back, end=period.end - back, any_year=False)


def named_period(query: str, now: datetime) -> Period | None:
    text = query[:2000].lower()
    for pattern, read in _READERS:
        for found in pattern.finditer(text):
            try:
                period = read(found, now)
            except (ValueError, OverflowError):
                continue
            if period is None:
                continue
            rest = f"{text[: found.start()]} {text[found.end() :]}"
            alone = set(words(rest)) - STOP_WORDS <= _OF_ANY_EVENT
            # "The Monday meeting" and "we ship on Friday" name no day of the past.
            if read is _weekday and not (found["lead"] or found["week"] or alone or _PAST_TENSE.search(rest)):
                continue
            if re.search(r"\bsince (the )?$", text[: found.start()]) or found[0].startswith("since"):
                start = most_recent(period, now).start
                period = Period(start, max(start, now) + _UNITS["day"], lingers=False)
            return replace(period, rest=rest)
    return None


def _calendar(year: int, month: int, day: str | None, now: datetime, any_year: bool = False) -> Period:
    start = datetime(year, month, int(day or 1), tzinfo=now.tzinfo if 1 < year < 9999 else UTC)
    return Period(start, start + _UNITS["day" if day else "month"], any_year)


def _iso(found: re.Match[str], now: datetime) -> Period:
    return _calendar(int(found[1]), int(found[2]), found[3], now)


def _written(found: re.Match[str], now: datetime) -> Period | None:
    month = [name[:3] for name in _MONTHS].index(found["month"][:3]) + 1
    day = found["before"] or found["after"]
    if found["year"]:
        return _calendar(int(found["year"]), month, day, now)
    if found["lead"] == "last":
        return _calendar(now.year - (month >= now.month), month, day, now)
    # "May" and "march" are verbs too, so a bare month needs a word that makes it a date.
    if not found["lead"] and not day:
        return None
    return _calendar(now.year, month, day, now, any_year=found["lead"] != "this")


def _season(found: re.Match[str], now: datetime) -> Period:
    start = datetime(int(found[2]), _SEASONS[found[1]], 1, tzinfo=now.tzinfo)
    return Period(start, start + relativedelta(months=3))


def _year(found: re.Match[str], now: datetime) -> Period:
    start = datetime(int(found[1]), 1, 1, tzinfo=now.tzinfo)
    return Period(start, start + _UNITS["year"])


def _back(unit: str, count: int, now: datetime) -> Period:
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    first = {
        "day": today,
        "week": today - timedelta(days=today.weekday()),
        "month": today.replace(day=1),
        "year": today.replace(month=1, day=1),
    }[unit] - _UNITS[unit] * count
    return Period(first, first + _UNITS[unit], lingers=False)


def _count(text: str) -> int:
    if text.isdigit():
        return int(text)
    return _NUMBERS.index(text) if text in _NUMBERS else _VAGUE.get(text, 1)


def _ago(found: re.Match[str], now: datetime) -> Period:
    return _back(found[2], _count(found[1]), now)


def _past(found: re.Match[str], now: datetime) -> Period:
    count, unit = _count(found[1] or "1"), found[2]
    today = _back("day", 0, now)
    start = _earlier(now, unit, count) if unit in _SHORT_UNITS else today.start - _UNITS[unit] * count
    return replace(today, start=start)


def _weekday(found: re.Match[str], now: datetime) -> Period:
    day = _WEEKDAYS.index(found["day"])
    if found["week"]:
        return _back("day", now.weekday() - day + 7 * (found["week"] == "last"), now)
    days = (now.weekday() - day) % 7
    return _back("day", 7 if found["lead"] and not days else days, now)


def _weekend(found: re.Match[str], now: datetime) -> Period:
    days = (now.weekday() - _WEEKDAYS.index("saturday")) % 7
    saturday = _back("day", days + 7 * (found[1] == "last " and days < 2), now)
    return replace(saturday, end=saturday.end + _UNITS["day"])


_UNIT = "|".join(_UNITS)
_ANY_UNIT = "|".join([*_UNITS, *_SHORT_UNITS])
_COUNT = "|".join([r"\d{1,4}", *_NUMBERS])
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
    (re.compile(r"\b(the )?day before yesterday\b"), lambda _, now: _back("day", 2, now)),
    (re.compile(r"\b(yesterday|last night)\b"), lambda _, now: _back("day", 1, now)),
    (re.compile(r"\b(today|this (morning|afternoon|evening))\b"), lambda _, now: _back("day", 0, now)),
    (re.compile(rf"\b({_COUNT}) ({_UNIT})s? ago\b"), _ago),
    (
        re.compile(rf"\b(?:past|last(?! (?:{_UNIT}|minute)s?\b)) (?:({_COUNT}|{'|'.join(_VAGUE)}) )?({_ANY_UNIT})s?\b"),
        _past,
    ),
    (
        re.compile(rf"\b(?P<lead>last )?(?P<day>{'|'.join(_WEEKDAYS)})(?: (?:of )?(?P<week>last|this) week)?\b"),
        _weekday,
    ),
    (re.compile(r"\b(last|this) (week|month|year)\b"), lambda f, now: _back(f[2], int(f[1] == "last"), now)),
    (re.compile(r"\b(last |this |over the |at the )weekend\b"), _weekend),
]
