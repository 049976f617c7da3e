"""The two clocks.

An instant is UTC text of fixed width, so it sorts, hashes and reads the same in Python, Cypher and JSON.
"""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

FOREVER = "9999-12-31T23:59:59.999999Z"


def instant(moment: datetime) -> str:
    """A time with no zone is UTC."""
    if moment.tzinfo:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return moment.isoformat(timespec="microseconds") + "Z"


def now() -> str:
    return instant(datetime.now(UTC))


def parse(value: object) -> str:
    try:
        if isinstance(value, datetime):
            return instant(value)
        if isinstance(value, str | date):
            return instant(datetime.fromisoformat(str(value).strip().upper()))
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"{str(value)[:40]!r} is not an ISO 8601 time; write 2026-03-04 or 2026-03-04T09:30:00Z")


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
