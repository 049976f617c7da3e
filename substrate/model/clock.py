"""The two clocks.

An instant is UTC text of fixed width, so it sorts, hashes and reads the same in Python, Cypher and JSON. People write
and read times in their own zone. Where a function is given no `zone`, it takes this process's.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

FOREVER = "9999-12-31T23:59:59.999999Z"
_FIRST_YEAR, _LAST_YEAR = 1, 9999
"""In these years times stay in UTC, since an offset could take them off the calendar."""


def instant(moment: datetime) -> str:
    """A time with no zone is UTC."""
    if moment.tzinfo:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return moment.isoformat(timespec="microseconds") + "Z"


def now() -> str:
    return instant(datetime.now(UTC))


def parse(value: object, zone: tzinfo | None = UTC) -> str:
    """A bare date is its midnight in `zone`. A time that names no zone is UTC."""
    try:
        if isinstance(value, str | date):
            # A time that `minute` showed can be typed back.
            moment = datetime.fromisoformat(re.sub(r" UTC([+-].*)?$", _offset, str(value).strip().upper()))
            if not re.search(r"\d[T ]\d", str(value).upper()) and _FIRST_YEAR < moment.year < _LAST_YEAR:
                moment = moment.replace(tzinfo=zone) if zone else _in_this_zone(moment)
            return instant(moment)
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"{str(value)[:40]!r} is not an ISO 8601 time; write 2026-03-04 or 2026-03-04T09:30:00Z")


def _offset(found: re.Match[str]) -> str:
    return found[1] or "Z"


def parse_local(value: object) -> str:
    return parse(value, None)


def read_zone(text: str) -> tzinfo:
    """The zone that `local_zone` described."""
    found = re.fullmatch(r"([+-]\d\d:\d\d)(?:\[(.+)\])?", text)
    if found and found[2]:
        with suppress(ZoneInfoNotFoundError, ValueError, OSError):
            return ZoneInfo(found[2])
    with suppress(ValueError):
        if found and (zone := datetime.fromisoformat(f"2000-01-01T00:00{found[1]}").tzinfo):
            return zone
    raise ValueError(f"{text[:40]!r} is not a time zone; write +13:00 or +13:00[Pacific/Auckland]")


def local(at: str, zone: tzinfo | None = None) -> datetime:
    moment = datetime.fromisoformat(at)
    if not _FIRST_YEAR < moment.year < _LAST_YEAR:
        return moment
    return moment.astimezone(zone) if zone else _in_this_zone(moment)


def _in_this_zone(moment: datetime) -> datetime:
    try:
        return moment.astimezone()
    except (OSError, OverflowError):
        # Windows knows no local time before 1970, nor in the far future.
        return moment.replace(tzinfo=UTC)


def day(at: str, zone: tzinfo | None = None) -> str:
    return local(at, zone).date().isoformat()


def time_of_day(at: str, zone: tzinfo | None = None) -> str:
    """As "02:09 UTC+13:00". Abbreviations such as CST stand for several zones."""
    moment = local(at, zone)
    offset = f"{moment:%z}"
    return f"{moment:%H:%M} UTC{offset[:3]}:{offset[3:5]}" if moment.utcoffset() else f"{moment:%H:%M} UTC"


def minute(at: str, zone: tzinfo | None = None) -> str:
    return f"{day(at, zone)} {time_of_day(at, zone)}"


def shift(at: str, seconds: float) -> str:
    return instant(datetime.fromisoformat(at) + timedelta(seconds=seconds))


def seconds_between(earlier: str, later: str) -> float:
    return (datetime.fromisoformat(later) - datetime.fromisoformat(earlier)).total_seconds()


def seconds_since(unix_time: float) -> float:
    return datetime.now(UTC).timestamp() - unix_time


def open_ended(until: str) -> str | None:
    return None if until == FOREVER else until


@dataclass(frozen=True)
class Lens:
    """What was true at `as_of`, by what the store held at `known_at`."""

    as_of: str
    known_at: str = FOREVER
    present: bool = False

    @classmethod
    def of(cls, present: str, as_of: str | None = None, known_at: str | None = None) -> "Lens":
        return cls(as_of or known_at or present, known_at or FOREVER, not (as_of or known_at))
