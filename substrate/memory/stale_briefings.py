"""Keeps cached briefings honest: what is retired leaves them before its write is acknowledged."""

import threading
import time
from typing import Any

from substrate.model.caller import Caller
from substrate.model.ids import short
from substrate.runtime import cached_briefings

Place = tuple[str | None, str | None]
_QUIET_SECONDS, _LONGEST_SECONDS = 1.5, 60


class StaleBriefings:
    def __init__(self, home: str) -> None:
        self._home = home
        self._lock = threading.Lock()
        self._stale: dict[str, tuple[float, float, set[Place]]] = {}

    def mark(self, caller: Caller, retired: list[str] | None = None) -> None:
        with self._lock:
            first, _, places = self._stale.get(caller.identity, (time.monotonic(), 0, set()))
            self._stale[caller.identity] = first, time.monotonic(), places | {(caller.project_key, caller.project_name)}
            for briefing in cached_briefings.every(self._home, caller.identity) if retired else ():
                text = cached_briefings.without(briefing["markdown"], set(map(short, retired or ())))
                if text != briefing["markdown"]:
                    cached_briefings.save(self._home, caller.identity, briefing | {"markdown": text})

    def drop(self, caller: Caller) -> None:
        """For a change that no id describes."""
        self.mark(caller)
        with self._lock:
            cached_briefings.drop(self._home, caller.identity)

    def take(self, *, at_once: bool) -> dict[str, set[Place]]:
        """The identities whose writes have paused, with the projects that they were made in."""
        now = time.monotonic()
        with self._lock:
            due = [
                i
                for i, (first, last, _) in self._stale.items()
                if at_once or now - last > _QUIET_SECONDS or now - first > _LONGEST_SECONDS
            ]
            return {identity: self._stale.pop(identity)[2] for identity in due}

    def save(self, caller: Caller, briefing: dict[str, Any]) -> None:
        """Unless a write came while it was being made, which may have retired part of it."""
        with self._lock:
            if caller.identity in self._stale:
                self._stale[caller.identity][2].add((caller.project_key, caller.project_name))
            else:
                cached_briefings.save(self._home, caller.identity, briefing)
