"""The calls that the service is answering, so that its own work can give way to them."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

# Longer than a caller waits before it asks again whether the service has started.
_LULL_SECONDS = 0.2


class Traffic:
    def __init__(self) -> None:
        self._busy: set[int] = set()
        self._last_call = self._last_wanted = time.monotonic()

    def stay_awake(self) -> None:
        """For a caller who wants the service to run, and has no work for it."""
        self._last_wanted = time.monotonic()

    @contextmanager
    def call(self) -> Iterator[None]:
        self._busy.add(threading.get_ident())
        try:
            yield
        finally:
            self._last_call = time.monotonic()
            self._busy.discard(threading.get_ident())

    @property
    def quiet_seconds(self) -> float:
        return 0.0 if self._busy else time.monotonic() - self._last_call

    @property
    def idle_seconds(self) -> float:
        return min(self.quiet_seconds, time.monotonic() - self._last_wanted)

    @property
    def is_lull(self) -> bool:
        return self.quiet_seconds > _LULL_SECONDS

    def await_lull(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not self.is_lull and time.monotonic() < deadline:
            time.sleep(0.02)
