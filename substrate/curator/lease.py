"""Keeps one curator at work on an identity, however many services share its database."""

import socket
import threading
import time
from typing import Self

from substrate.graph.database import Graph
from substrate.model.errors import SubstrateError
from substrate.model.ids import fingerprint
from substrate.runtime.home import Home

_SECONDS = 120
_held_here: set[tuple[str, str]] = set()
_lock = threading.Lock()


class Lease:
    def __init__(self, graph: Graph, home: Home) -> None:
        self.curated_at: str | None = None
        """Set when the run has left nothing to do."""
        self._graph = graph
        # A home has one service, so one that restarts can take up its own lease at once.
        self._holder = fingerprint(socket.gethostname(), str(home.path))
        self._renewed = float("-inf")

    def __enter__(self) -> Self:
        with _lock:
            if (self._holder, self._graph.identity) in _held_here:
                raise _taken()
            _held_here.add((self._holder, self._graph.identity))
        try:
            self.renew()
        except BaseException:
            _held_here.discard((self._holder, self._graph.identity))
            raise
        return self

    def renew(self) -> None:
        if time.monotonic() - self._renewed > _SECONDS / 8:
            if not self._graph.write("take_lease", holder=self._holder, seconds=_SECONDS):
                raise _taken()
            self._renewed = time.monotonic()

    def __exit__(self, *_: object) -> None:
        try:
            self._graph.write("end_lease", holder=self._holder, curated_at=self.curated_at)
        finally:
            _held_here.discard((self._holder, self._graph.identity))


def _taken() -> SubstrateError:
    return SubstrateError("STARTING", "waiting for the curator that is at work; try again in a moment")
