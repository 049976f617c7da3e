"""A copy of an identity's vectors in the service. Up to some tens of thousands, comparing a query with all of them
is exact, and several times as fast as Neo4j's index. Larger identities, and any whose copy lags, use the index.
"""

import json
import threading
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple, get_args

import numpy as np

from substrate.graph.database import Graph
from substrate.model.records import Kind
from substrate.recall.background import background
from substrate.recall.embedder import Vector

_MOST_CHUNKS = 30_000
"""Of all identities together: 46 MB for the default model."""
_WORTH_WAITING_FOR = 1500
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


class Mirror:
    def __init__(self, epoch: str | None) -> None:
        self.version = Version(epoch, 0)
        self.too_large = False
        self.loading = False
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
            if not (count := len(self)):
                return []
            rows, cosines = self._rows[:count], self._vectors[:count] @ vector
        wanted = np.isin(rows["space"], [_code(space) for space in spaces])
        if kinds:
            wanted &= np.isin(rows["kind"], [_KINDS.index(kind) for kind in kinds])
        if period:
            wanted &= (rows["at"] >= period[0].encode()) & (rows["at"] < period[1].encode())
        places = np.flatnonzero(wanted)
        if len(places) > size:
            places = places[np.argpartition(-cosines[places], size)[:size]]
        places = places[np.argsort(-cosines[places], kind="stable")]
        found = zip(places.tolist(), cosines[places].tolist(), rows["settled"][places].tolist(), strict=True)
        return [Near(self._cards[place], cosine, settled) for place, cosine, settled in found]

    def catch_up(self, graph: Graph, embedder: str, to: Version, coming: int) -> None:
        try:
            for chunk in graph.stream("stamped_chunks", after=self.version.stamp, embedder=embedder):
                # A chunk that was damaged by hand is left out, and `verify` names it.
                with suppress(ValueError, TypeError):
                    self._put(chunk, coming)
            self.version = to
        finally:
            self.loading = False

    def _put(self, chunk: Any, coming: int) -> None:
        card, space, settled, vector = chunk
        place = self._places.get(card, len(self))
        if place == len(self._rows):
            room = place + max(coming, place // 8, 8)
            vectors, rows = np.empty((room, len(vector)), np.float32), np.zeros(room, _ROW)
            if place:
                vectors[:place], rows[:place] = self._vectors, self._rows
            self._vectors, self._rows = vectors, rows
        _, _, kind, at, *_ = json.loads(card)
        self._vectors[place], self._rows[place] = vector, (_code(space), _KINDS.index(kind), at, bool(settled))
        if place == len(self):
            self._places[card] = place
            self._cards.append(card)


class Mirrors:
    def __init__(self) -> None:
        self._kept: OrderedDict[str, Mirror] = OrderedDict()
        self._lock = threading.Lock()

    def current(self, graph: Graph, embedder: str, version: Version) -> Mirror | None:
        """A copy that holds all up to `version`, or None while there is none."""
        mirror = self._of(graph.identity, version.epoch)
        with mirror.lock:
            if mirror.too_large or mirror.loading:
                return None
            if mirror.version.stamp >= version.stamp:
                return mirror
            coming = graph.value("count_stamped", after=mirror.version.stamp, most=_MOST_CHUNKS + 1)
            mirror.too_large, mirror.loading = len(mirror) + coming > _MOST_CHUNKS, True
            if mirror.too_large:
                return None
            if coming > _WORTH_WAITING_FOR:
                loading = background.submit(mirror.catch_up, graph, embedder, version, coming)
                loading.add_done_callback(lambda _: self._make_room())
                return None
            mirror.catch_up(graph, embedder, version, coming)
        self._make_room()
        return mirror

    def discard(self, identity: str) -> None:
        with self._lock:
            self._kept.pop(identity, None)

    def _of(self, identity: str, epoch: str | None) -> Mirror:
        with self._lock:
            mirror = self._kept.get(identity)
            if mirror is None or mirror.version.epoch != epoch:
                mirror = self._kept[identity] = Mirror(epoch)
            self._kept.move_to_end(identity)
            return mirror

    def _make_room(self) -> None:
        with self._lock:
            held = sum(len(mirror) + 8 for mirror in self._kept.values())
            while held > _MOST_CHUNKS and len(self._kept) > 1:
                held -= len(self._kept.popitem(last=False)[1]) + 8
