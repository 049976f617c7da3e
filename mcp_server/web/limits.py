"""Rate limits and quotas. Each `substrate serve` counts for itself."""

import math
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from substrate.model.errors import SubstrateError

_KEPT = 50_000
_RECORD_SIZE = 400
_MEASURED_SECONDS, _FULL_SECONDS = 3600, 30


class RateLimitedError(SubstrateError):
    def __init__(self, what: str, seconds: int) -> None:
        super().__init__("RATE_LIMITED", f"too many {what}; try again in {seconds} s")
        self.seconds = seconds


class RateLimit:
    """A minute's allowance for each key, refilled evenly. An allowance of 0 is no limit."""

    def __init__(self, per_minute: float, what: str, now: Callable[[], float] = time.monotonic) -> None:
        self._per_minute, self._what, self._now = per_minute, what, now
        self._left: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def take(self, key: str) -> None:
        if not self._per_minute:
            return
        now, most = self._now(), max(1, self._per_minute)
        left, then = self._left.pop(key, (most, now))
        left = min(most, left + (now - then) * self._per_minute / 60)
        self._left[key] = left - (left >= 1), now
        if len(self._left) > _KEPT:
            self._left.popitem(last=False)
        if left < 1:
            raise RateLimitedError(self._what, math.ceil((1 - left) * 60 / self._per_minute))

    def give_back(self, key: str) -> None:
        if key in self._left:
            left, then = self._left[key]
            self._left[key] = left + 1, then


@dataclass
class _Use:
    measured: int
    at: float
    added: int = 0


class Quota:
    """Measuring an identity reads all of it, so between measurements its writes are added up here."""

    def __init__(self, megabytes: float, measure: Callable[[str], Awaitable[int]]) -> None:
        self._megabytes, self._measure = megabytes, measure
        self._uses: dict[str, _Use] = {}

    async def charge(self, identity: str, size: int) -> None:
        if not self._megabytes:
            return
        size += _RECORD_SIZE
        room = self._megabytes * 1e6 - size
        use = self._uses.get(identity)
        if not use or self._is_doubtful(use, room):
            use = self._uses[identity] = _Use(await self._measure(identity), time.monotonic())
        if use.measured + use.added > room:
            raise SubstrateError(
                "QUOTA_EXCEEDED",
                f"this write would take the identity past its quota of {self._megabytes:g} MB, so nothing was stored; "
                "reading still works, and the operator can raise --quota-mb or erase memories",
            )
        use.added += size

    @staticmethod
    def _is_doubtful(use: _Use, room: float) -> bool:
        age = time.monotonic() - use.at
        if use.measured + use.added <= room:
            return age > _MEASURED_SECONDS
        # What was added up includes writes that were then refused, and the operator may have erased.
        return use.measured <= room or age > _FULL_SECONDS
