"""The small chart of an order's catches, one bar a day. The template draws these shapes as SVG."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from substrate.model import clock
from substrate.model.lessons import Catch, CatchingOrder

DAYS = 30
WIDTH, HEIGHT = 300, 40
WENT_AHEAD = ("repeated", "afterwards")
# So that a single catch is a small bar.
_LEAST_SCALE = 4


class Bar(NamedTuple):
    day: date
    caught: int
    went_ahead: int
    x: float
    height: float
    height_ahead: float


class Chart(NamedTuple):
    first: date
    bar_width: float
    bars: list[Bar]

    @property
    def caught(self) -> int:
        return sum(bar.caught for bar in self.bars)


def first_day(days: int = DAYS) -> date:
    return _day(clock.now()) - timedelta(days=days - 1)


def charts(orders: Sequence[CatchingOrder]) -> dict[str, Chart]:
    """By each order's id. They end today, and share one scale."""
    first, step = first_day(), WIDTH / DAYS
    counts = {order.id: _by_day(order.catches, first) for order in orders}
    unit = HEIGHT / max([_LEAST_SCALE, *(count for own in counts.values() for count in own.values())])
    drawn = {}
    for order in orders:
        ahead = _by_day((catch for catch in order.catches if catch.outcome in WENT_AHEAD), first)
        bars = [
            Bar(first + timedelta(days=n), count, ahead[n], n * step, count * unit, ahead[n] * unit)
            for n, count in sorted(counts[order.id].items())
        ]
        drawn[order.id] = Chart(first, 0.8 * step, bars)
    return drawn


def _by_day(catches: Iterable[Catch], first: date) -> Counter[int]:
    places = ((_day(catch.at) - first).days for catch in catches)
    return Counter(place for place in places if 0 <= place < DAYS)


def _day(at: str) -> date:
    return clock.local(at).date()
