"""Has the subjects that writes bring settled, a moment later."""

import time

from substrate.engine.writing import Change
from substrate.graph.background import side_work
from substrate.graph.database import Database
from substrate.model.records import Memory
from substrate.search.new_subjects import settle_some

_SECONDS_AT_A_TIME = 1.0


class SubjectSettler:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: set[str] = set()

    def follow(self, change: Change) -> None:
        if change.sweeping or change.arrival or any(isinstance(record, Memory) for record in change.records):
            self._waiting.add(change.caller.identity)

    def recover(self) -> None:
        self._waiting.update(self._database.unscoped("identities"))

    def catch_up(self, *, at_once: bool = False) -> None:
        """The graph marks what is left, so it can stop at any point."""
        until = time.monotonic() + _SECONDS_AT_A_TIME
        while self._waiting and time.monotonic() < until:
            identity = self._waiting.pop()
            with side_work(f"settling the subjects of {identity}"):
                if settle_some(self._database.scoped(identity)):
                    self._waiting.add(identity)
