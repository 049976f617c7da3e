"""Knows which cached briefings are out of date. What is retired leaves them before its write is acknowledged."""

import threading
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from substrate.graph.database import Database
from substrate.model.caller import Caller
from substrate.model.records import CURRENT
from substrate.runtime import cached_briefings
from substrate.runtime.cached_briefings import Place
from substrate.runtime.side_work import side_work

if TYPE_CHECKING:
    from substrate.runtime.cached_briefings import CachedBriefing

_QUIET_SECONDS, _LONGEST_SECONDS = 1.5, 60


class StaleBriefings:
    def __init__(self, home: str) -> None:
        self._home = home
        self._lock = threading.Lock()
        self._stale: dict[str, tuple[float, float, set[Place]]] = {}

    def mark(self, caller: Caller, retired: Iterable[str] = ()) -> None:
        self._mark(caller.identity, {(caller.project_key, caller.project_name, tuple(caller.other_keys))}, set(retired))

    def drop(self, caller: Caller) -> None:
        """For a change that no id describes."""
        self.mark(caller)
        with self._lock:
            cached_briefings.drop(self._home, caller.identity)

    def recover(self, database: Database) -> None:
        """Before a service takes calls. The last one may have died between a commit and its trim, or been older."""
        for identity in database.unscoped("identities"):
            with side_work(f"checking the cached briefings of {identity}"):
                outdated = cached_briefings.drop_outdated(self._home, identity)
                cached = cached_briefings.every(self._home, identity)
                ids = [identifier for briefing in cached for identifier in cached_briefings.ids(briefing)]
                retired = database.scoped(identity).column("retired_among", ids=ids, current=CURRENT) if ids else []
                if outdated or retired:
                    self._mark(identity, set(outdated), set(retired))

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

    def save(self, identity: str, briefing: "CachedBriefing") -> None:
        """Unless a write came while it was being made, which may have retired part of it."""
        with self._lock:
            if identity in self._stale:
                self._stale[identity][2].add(cached_briefings.place_of(briefing))
            else:
                cached_briefings.save(self._home, identity, briefing)

    def _mark(self, identity: str, places: set[Place], retired: set[str]) -> None:
        with self._lock:
            first, _, earlier = self._stale.get(identity, (time.monotonic(), 0, set()))
            self._stale[identity] = first, time.monotonic(), earlier | places
            if retired:
                with side_work(f"trimming the cached briefings of {identity}"):
                    cached_briefings.trim(self._home, identity, retired)
