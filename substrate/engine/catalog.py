"""What a call needs to know of its identity before it can search or write, and the cache of that."""

import threading
from dataclasses import dataclass
from typing import NamedTuple

from cachetools import LRUCache

from substrate.graph.database import Graph
from substrate.graph.versions import Versions

_IDENTITIES = 4096


class Catalog(NamedTuple):
    """An identity's projects and authors, which nearly every call needs and few calls change."""

    authors: list[str]
    agents: list[str]
    projects: list[list[str]]
    aliases: list[list[str]]
    other_embedder: bool


@dataclass
class _Cached:
    catalog: tuple[str | None, Catalog] | None = None
    """With its version. Whichever service changes a catalog gives it a new one."""
    versions: Versions | None = None
    """As they were last read or written."""


class CatalogCache:
    def __init__(self) -> None:
        self._cached: LRUCache[str, _Cached] = LRUCache(_IDENTITIES)
        self._lock = threading.Lock()

    def of(self, graph: Graph, version: str | None, embedder: str) -> Catalog:
        cached = self._for(graph.identity)
        known = cached.catalog
        if known is None or known[0] != version:
            (catalog,) = graph.typed(Catalog, "catalog", embedder=embedder)
            known = cached.catalog = version, catalog
        return known[1]

    def read_versions(self, graph: Graph) -> Versions:
        versions = Versions(*graph.value("versions_of_copies"))
        self.note_versions(graph.identity, versions)
        return versions

    def note_versions(self, identity: str, versions: Versions | None) -> None:
        self._for(identity).versions = versions

    def last_versions(self, identity: str) -> Versions | None:
        return self._for(identity).versions

    def _for(self, identity: str) -> _Cached:
        with self._lock:
            return self._cached.setdefault(identity, _Cached())
