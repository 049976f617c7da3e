"""A copy of an identity's vectors in the service. Up to some tens of thousands, comparing a query with all of them
is exact, and several times as fast as Neo4j's index. An identity that finds no room, or whose copy lags, uses the
index.
"""

import itertools
import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple, get_args

import numpy as np

from substrate.graph.background import background, side_work
from substrate.graph.database import Graph
from substrate.language.embedder import Vector
from substrate.model.kinds import Kind
from substrate.search.ranking import Hit

_MOST_CHUNKS = 30_000
"""Of all identities together: 46 MB for the default model."""
_WORTH_WAITING_FOR = 1500
_SEARCHES = 100
"""A copy gives way to an identity only once that has been searched this often since the copy was last used."""
_OVERHEAD, _MOST_WAITING = 8, 1024
_ROW = np.dtype([("space", "i8"), ("kind", "i1"), ("at", "S27"), ("settled", "?")], align=True)
_KINDS = get_args(Kind)


class Version(NamedTuple):
    """Chunks are only added and changed within an epoch, and each change raises the stamp."""

    epoch: str | None
    stamp: int


class Near(NamedTuple):
    card: str
    cosine: float
    settled: bool


def _code(space: str) -> int:
    return int(space[:15], 16)


class VectorCopy:
    def __init__(self, epoch: str | None) -> None:
        self.version = Version(epoch, 0)
        self.loading = False
        self.room = 0
        """The chunks that it is allowed, counted before they are loaded."""
        self.searches: deque[int] = deque(maxlen=_SEARCHES)
        self.lock = threading.Lock()
        self._cards: list[str] = []
        self._places: dict[str, int] = {}
        self._rows = np.zeros(0, _ROW)
        self._vectors: Vector = np.zeros((0, 0), np.float32)

    def __len__(self) -> int:
        return len(self._cards)

    def nearest(
        self, vector: Vector, size: int, spaces: Sequence[str], kinds: Sequence[str] | None, period: Sequence[str] = ()
    ) -> list[Near]:
        with self.lock:
            count = len(self)
            if not count:
                return []
            rows, vectors = self._rows[:count], self._vectors[:count]
            wanted = np.isin(rows["space"], [_code(space) for space in spaces])
            if kinds:
                wanted &= np.isin(rows["kind"], [_KINDS.index(kind) for kind in kinds])
            if period:
                wanted &= (rows["at"] >= period[0].encode()) & (rows["at"] < period[1].encode())
            places = np.flatnonzero(wanted)
            # Picking rows out copies them, which pays only when they are few.
            cosines = vectors[places] @ vector if 3 * len(places) < count else (vectors @ vector)[places]
        best = np.argpartition(-cosines, size)[:size] if len(places) > size else np.arange(len(places))
        best = best[np.argsort(-cosines[best], kind="stable")]
        found = zip(places[best].tolist(), cosines[best].tolist(), rows["settled"][places[best]].tolist(), strict=True)
        return [Near(self._cards[place], cosine, settled) for place, cosine, settled in found]

    def catch_up(self, graph: Graph, embedder: str, to: Version, coming: int) -> None:
        with side_work(f"copying the vectors of {graph.identity}"):
            for chunk in graph.stream("stamped_chunks", after=self.version.stamp, embedder=embedder):
                # A chunk that was damaged by hand is left out, and `verify` names it.
                with suppress(ValueError, TypeError):
                    self._put(chunk["card"], chunk["space"], chunk["settled"], chunk["vector"], coming)
            self.version = to
        self.loading = False

    def _put(self, card: str, space: str, settled: bool | None, vector: list[float], coming: int) -> None:
        place = self._places.get(card, len(self))
        if place == len(self._rows):
            room = place + max(coming, place // 8, 8)
            vectors, rows = np.empty((room, len(vector)), np.float32), np.zeros(room, _ROW)
            if place:
                vectors[:place], rows[:place] = self._vectors, self._rows
            self._vectors, self._rows = vectors, rows
        hit = Hit.from_card(card)
        row = _code(space), _KINDS.index(hit.kind), hit.at, bool(settled)
        self._vectors[place], self._rows[place] = vector, row
        if place == len(self):
            self._places[card] = place
            self._cards.append(card)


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
        self._kept: dict[str, VectorCopy] = {}
        self._waiting: OrderedDict[str, _Waiting] = OrderedDict()
        self._ticks = itertools.count()
        self._lock = threading.Lock()

    def current(self, graph: Graph, embedder: str, version: Version) -> VectorCopy | None:
        """A copy that holds all up to `version`, or None while there is none."""
        copy = self._of(graph.identity, version.epoch)
        if copy is None:
            return None
        with copy.lock:
            if copy.loading:
                return None
            if copy.version.stamp >= version.stamp:
                return copy
            coming = graph.value("count_stamped", after=copy.version.stamp, most=_MOST_CHUNKS + 1)
            if not self._reserve(graph.identity, copy, len(copy) + coming):
                return None
            copy.loading = True
            if coming > _WORTH_WAITING_FOR:

                def load() -> None:
                    self.give_way()
                    copy.catch_up(graph, embedder, version, coming)

                background.submit(load)
                return None
            copy.catch_up(graph, embedder, version, coming)
            return copy if copy.version == version else None

    def discard(self, identity: str) -> None:
        with self._lock:
            self._kept.pop(identity, None)

    def _of(self, identity: str, epoch: str | None) -> VectorCopy | None:
        if epoch is None:
            return VectorCopy(epoch)
        with self._lock:
            copy, waiting = self._kept.get(identity), self._waiting.pop(identity, None)
            known = copy if copy is not None else waiting
            searches = known.searches if known is not None else deque[int](maxlen=_SEARCHES)
            searches.append(next(self._ticks))
            if waiting and waiting.epoch == epoch and self._giving_way(identity, waiting.size, searches) is None:
                self._waiting[identity] = waiting
                return None
            if copy is None or (copy.version.epoch != epoch and not copy.loading):
                copy = self._kept[identity] = VectorCopy(epoch)
                copy.searches = searches
            return copy if copy.version.epoch == epoch else None

    def _reserve(self, identity: str, copy: VectorCopy, size: int) -> bool:
        with self._lock:
            if self._kept.get(identity) is not copy:
                return False
            leaving = self._giving_way(identity, size, copy.searches)
            if leaving is None:
                del self._kept[identity]
                # Chunks that only changed were counted twice, so a copy that was in use is measured afresh.
                self._waiting[identity] = _Waiting(copy.version.epoch, 0 if len(copy) else size, copy.searches)
                if len(self._waiting) > _MOST_WAITING:
                    self._waiting.popitem(last=False)
                return False
            for other in leaving:
                del self._kept[other]
            copy.room = size + _OVERHEAD
            return True

    def _giving_way(self, identity: str, size: int, searches: deque[int]) -> list[str] | None:
        """Whose copies must go for this one to fit, or None if it may not have the room."""
        others = {name: copy for name, copy in self._kept.items() if name != identity}
        lacking = size + sum(copy.room for copy in others.values()) - _MOST_CHUNKS
        leaving = []
        if lacking > 0 and len(searches) == _SEARCHES:
            for name, other in sorted(others.items(), key=lambda pair: pair[1].searches[-1]):
                if lacking > 0 and other.searches[-1] < searches[0] and not other.loading:
                    leaving.append(name)
                    lacking -= other.room
        return leaving if lacking <= 0 else None
