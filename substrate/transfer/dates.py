"""Times as files spell them. An ambiguous spelling is refused, never guessed."""

import re
import warnings
from contextlib import suppress
from datetime import UTC, datetime

from dateutil import parser

from substrate.model import clock

_DEFAULTS = (datetime(2001, 1, 1), datetime(2002, 2, 2))


def read_time(value: object) -> str:
    if isinstance(value, str) and re.fullmatch(r"\d{9,}(\.\d+)?", value.strip()):
        value = float(value)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _from_epoch(value)
    with suppress(ValueError):
        return clock.parse(value)
    text = str(value).strip()[:80]
    day_first = not re.match(r"\d{4}", text)
    try:
        with warnings.catch_warnings(action="error"):
            # Two defaults show a missing part, and two orders an ambiguous one.
            readings = {
                parser.parse(text, default=default, dayfirst=order)
                for default in _DEFAULTS
                for order in {False, day_first}
            }
            if len(readings) == 1 and re.search(r"\d{4}", text):
                return clock.instant(readings.pop())
    except (ValueError, ArithmeticError, Warning):
        raise ValueError(f"{text!r} is not a time; write it as 2026-03-04T09:30:00Z") from None
    raise ValueError(f"{text!r} could be more than one day; write it as 2026-03-04T09:30:00Z")


def _from_epoch(number: float) -> str:
    for per_second in (1, 1e3, 1e6):
        if 1e8 * per_second <= number < 1e10 * per_second:
            return clock.instant(datetime.fromtimestamp(number / per_second, UTC))
    raise ValueError(f"{str(number)[:40]} is not a Unix time; write it as 2026-03-04T09:30:00Z")
