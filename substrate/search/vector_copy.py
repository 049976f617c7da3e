"""A copy of an identity's vectors in the service, for the projects that have been searched.

Comparing a query with all of them misses none, and is many times as fast as Neo4j's index. An identity that finds no
room, or whose copy lags, uses the index.
"""

import itertools
import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from operator import attrgetter
from typing import Any, NamedTuple

from substrate.graph.background import background, side_work
from substrate.graph.database import Graph
from substrate.graph.versions import CopyVersion, Versions
from substrate.language.embedder import Vector
from substrate.search.vector_table import Near, VectorTable

_MOST_CHUNKS = 250_000
"""Of all identities together: 170 MB for the default model."""
_WORTH_WAITING_FOR = 1500
_SEARCHES = 100
"""A copy gives way to an identity only once that has been searched this often since the copy was last used."""
_OVERHEAD, _MOST_WAITING = 8, 1024


class NewVector(NamedTuple):
    space: str
    card: str
    settled: bool
    vector: Vector


class VectorCopy:
    def __init__(self, epoch: str | None) -> None:
        self.version = CopyVersion(epoch, 0)
        self.loading = False
        self.room = 0
        """The chunks that it is allowed, counted before they are loaded."""
        self.too_large: set[frozenset[str]] = set()
        """Spaces that would not fit beside those that it holds."""
        self.searches: deque[int] = deque(maxlen=_SEARCHES)
        self.lock = threading.Lock()
        self._tables: dict[str, VectorTable] = {}

    def __len__(self) -> int:
        return sum(map(len, list(self._tables.values())))

    def lacking(self, spaces: Iterable[str]) -> frozenset[str]:
        return frozenset(spaces).difference(self._tables)

    def share_of_messages(self, spaces: Iterable[str]) -> float:
        tables = [self._tables[space] for space in spaces]
        return sum(table.messages for table in tables) / max(1, sum(map(len, tables)))

    def known_until(self, further_spaces: Iterable[str]) -> dict[str, int]:
        return dict.fromkeys(further_spaces, 0) | dict.fromkeys(self._tables, self.version.stamp)

    def nearest(
        self, vector: Vector, size: int, spaces: Sequence[str], kinds: Sequence[str] | None, period: Sequence[str] = ()
    ) -> list[Near]:
        with self.lock:
            found = [near for space in set(spaces) for near in self._tables[space].nearest(vector, size, kinds, period)]
        found.sort(key=attrgetter("card"))
        return sorted(found, key=attrgetter("cosine"), reverse=True)[:size]

    def add(self, new: Iterable[NewVector], to: CopyVersion) -> None:
        for space, card, settled, vector in new:
            if space in self._tables:
                self._tables[space].put(card, settled, vector)
        self.version = to

    def catch_up(self, spaces: Iterable[str], chunks: Iterable[Sequence[Any]], to: CopyVersion) -> None:
        with side_work("copying vectors"):
            tables = {space: VectorTable() for space in spaces} | self._tables
            for space, card, settled, vector in chunks:
                # A chunk that was damaged by hand is left out, and `verify` names it.
                with suppress(ValueError, TypeError, AttributeError):
                    tables[space].put(card, bool(settled), vector.to_numpy())
            self._tables, self.version = tables, CopyVersion(to.epoch, max(to.stamp, self.version.stamp))
        self.loading = False


class _Waiting(NamedTuple):
    """An identity that found no room."""

    epoch: str | None
    size: int
    searches: deque[int]


class VectorCopies:
    """Loading a copy costs far more than a search of the index, so copies that are in use keep their places."""

    def __init__(self) -> None:
        self.give_way: Callable[[], None] = lambda: None
        """Waits before a large load, which would slow the very call that asked for it."""
        self._copies: dict[str, VectorCopy] = {}
        self._waiting: OrderedDict[str, _Waiting] = OrderedDict()
        self._ticks = itertools.count()
        self._lock = threading.Lock()

    def current(self, graph: Graph, spaces: Sequence[str], version: CopyVersion) -> VectorCopy | None:
        """A copy that holds all of these spaces up to `version`, or None while there is none."""
        if version.epoch is None:
            empty = VectorCopy(None)
            empty.catch_up(spaces, [], version)
            return empty
        copy = self._of(graph.identity, version.epoch)
        if copy is None:
            return None
        with copy.lock:
            lacking = copy.lacking(spaces)
            if copy.loading or lacking in copy.too_large:
                return None
            if copy.version.stamp >= version.stamp and not lacking:
                return copy
            after = copy.known_until(lacking)
            limits = {"few": _WORTH_WAITING_FOR, "most": _MOST_CHUNKS + 1}
            coming, chunks = graph.value("few_stamped_chunks", after=after, **limits)
            if lacking and len(copy) + coming > _MOST_CHUNKS:
                copy.too_large.add(lacking)
                return None
            if not self._reserve(graph.identity, copy, len(copy) + coming):
                return None
            if chunks is not None:
                copy.catch_up(after, chunks, version)
                return None if copy.lacking(spaces) else copy

            def load() -> None:
                self.give_way()
                copy.catch_up(after, (row[0] for row in graph.stream("stamped_chunks", after=after)), version)

            copy.loading = True
            background.submit(load)
            return None

    def follow_a_write(self, identity: str, before: Versions, after: Versions, new: Sequence[NewVector]) -> None:
        """Where a write of this service did nothing to the chunks but add these, they need not be read back."""
        copy = self._copies.get(identity)
        if copy is None or not new or after.of_vectors != (before.epoch, before.stamp + 1):
            return
        with copy.lock:
            is_current = not copy.loading and copy.version == before.of_vectors
            if is_current and self._reserve(identity, copy, len(copy) + len(new)):
                copy.add(new, after.of_vectors)

    def discard(self, identity: str) -> None:
        with self._lock:
            self._copies.pop(identity, None)

    def _of(self, identity: str, epoch: str) -> VectorCopy | None:
        with self._lock:
            copy, waiting = self._copies.get(identity), self._waiting.pop(identity, None)
            known = copy if copy is not None else waiting
            searches = known.searches if known is not None else deque[int](maxlen=_SEARCHES)
            searches.append(next(self._ticks))
            if waiting and waiting.epoch == epoch and self._giving_way(identity, waiting.size, searches) is None:
                self._waiting[identity] = waiting
                return None
            if copy is None or (copy.version.epoch != epoch and not copy.loading):
                copy = self._copies[identity] = VectorCopy(epoch)
                copy.searches = searches
            return copy if copy.version.epoch == epoch else None

    def _reserve(self, identity: str, copy: VectorCopy, size: int) -> bool:
        with self._lock:
            if self._copies.get(identity) is not copy:
                return False
            leaving = self._giving_way(identity, size, copy.searches)
            if leaving is None:
                del self._copies[identity]
                # Chunks that only changed were counted twice, so a copy that was in use is measured afresh.
                self._waiting[identity] = _Waiting(copy.version.epoch, 0 if len(copy) else size, copy.searches)
                if len(self._waiting) > _MOST_WAITING:
                    self._waiting.popitem(last=False)
                return False
            for other in leaving:
                del self._copies[other]
            copy.room = size + _OVERHEAD
            return True

    def _giving_way(self, identity: str, size: int, searches: deque[int]) -> list[str] | None:
        """Whose copies must go for this one to fit, or None if it may not have the room."""
        others = {name: copy for name, copy in self._copies.items() if name != identity}
        lacking = size + sum(copy.room for copy in others.values()) - _MOST_CHUNKS
        leaving = []
        if lacking > 0 and len(searches) == _SEARCHES:
            for name, other in sorted(others.items(), key=lambda pair: pair[1].searches[-1]):
                if lacking > 0 and other.searches[-1] < searches[0] and not other.loading:
                    leaving.append(name)
                    lacking -= other.room
        return leaving if lacking <= 0 else None
