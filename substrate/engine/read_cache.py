"""A cache of what was read for a briefing or a list of orders.

It holds until anything but sessions' working state is committed to the database, by any service or by hand, or until a
memory's time begins or ends. The cached briefings are made once writes pause, which fills it for the next session.
"""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

from cachetools import LRUCache

from substrate.graph.database import Graph
from substrate.graph.versions import Versions
from substrate.language.embedder import Vector
from substrate.model import clock

T = TypeVar("T")
_IDENTITIES, _ITEMS, _VECTORS = 4, 200, 10_000
# What counts as recent, and what has been open for too long, drift by the day.
_LONGEST_SECONDS = 86400


class ReadCache:
    def __init__(self, state: tuple[Hashable, ...] = (), since: str = "", until: str = "") -> None:
        self.state, self.since, self.until = state, since, until
        self.vectors: dict[str, Vector] = {}
        """By the digest of their text, so the next cache can take them over."""
        self._items: LRUCache[Hashable, Any] = LRUCache(_ITEMS)
        self._lock = threading.Lock()

    def get(self, key: Hashable, read: Callable[[], T]) -> T:
        with self._lock:
            if key in self._items:
                return cast(T, self._items[key])
        item = read()
        with self._lock:
            return cast(T, self._items.setdefault(key, item))


class ReadCaches:
    def __init__(self) -> None:
        self._caches: LRUCache[str, ReadCache] = LRUCache(_IDENTITIES)
        self._lock = threading.Lock()

    def current(self, graph: Graph, now: str, confirm: Callable[[Versions], None] = lambda _: None) -> ReadCache:
        # A bookmark lags while an earlier transaction is still closing, and the identity's own counters do not.
        (seq, versions), last_change = graph.with_last_change("last_changes")
        confirm(Versions(*versions))
        state = seq, *versions, last_change
        with self._lock:
            cached = self._caches.get(graph.identity)
        if cached and cached.state == state and cached.since <= now < cached.until:
            return cached
        cache = ReadCache(
            state, now, graph.value("next_turn_of_time", now=now, latest=clock.shift(now, _LONGEST_SECONDS))
        )
        if cached and len(cached.vectors) < _VECTORS:
            cache.vectors = cached.vectors
        with self._lock:
            self._caches[graph.identity] = cache
        return cache

    def discard(self, identity: str) -> None:
        with self._lock:
            self._caches.pop(identity, None)
