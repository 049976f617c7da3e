"""Each identity's projects and authors, which nearly every call needs and few calls change."""

from typing import Any

from substrate.graph.database import Graph

_MOST = 4096


class Catalogs:
    def __init__(self) -> None:
        self._kept: dict[str, tuple[str | None, dict[str, Any]]] = {}

    def of(self, graph: Graph, embedder: str, version: str | None) -> dict[str, Any]:
        """Whichever service changes a catalog gives it a new `version`."""
        kept = self._kept.get(graph.identity)
        if kept is None or kept[0] != version:
            if len(self._kept) >= _MOST:
                self._kept.clear()
            kept = self._kept[graph.identity] = version, dict(graph.rows("catalog", embedder=embedder)[0])
        return dict(kept[1])
