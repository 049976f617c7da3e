"""Each identity's projects and authors, which nearly every call needs and few calls change."""

import threading
from typing import Any

from substrate.graph.database import Graph

_MOST = 4096


class Catalogs:
    def __init__(self) -> None:
        self._kept: dict[str, dict[str, Any]] = {}
        self._discards = 0
        self._lock = threading.Lock()

    def of(self, graph: Graph, embedder: str, *, keep: bool) -> dict[str, Any]:
        """Only a service that is its database's one writer may `keep` a catalog."""
        catalog, discards = self._kept.get(graph.identity), self._discards
        if catalog is None:
            catalog = dict(graph.rows("catalog", embedder=embedder)[0])
            with self._lock:
                # A write that landed meanwhile may have made it stale.
                if keep and discards == self._discards and len(self._kept) < _MOST:
                    self._kept[graph.identity] = catalog
        return dict(catalog)

    def discard(self, identity: str) -> None:
        with self._lock:
            self._discards += 1
            self._kept.pop(identity, None)
