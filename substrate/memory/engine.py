"""What the operations run on: one engine for the service, and one `Call` for each request."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from substrate.graph.database import Database, Graph
from substrate.ledger.chain import Ledger
from substrate.memory.catalogs import Catalogs
from substrate.memory.projects import Projects
from substrate.memory.stale_briefings import StaleBriefings
from substrate.memory.uses import Uses
from substrate.model.caller import Caller
from substrate.model.clock import Lens
from substrate.recall.candidates import Indexes
from substrate.recall.embedder import Embedder
from substrate.recall.indexing import Indexer
from substrate.recall.judge import Judge
from substrate.recall.mirror import Mirrors, Version
from substrate.recall.reranker import Reranker
from substrate.recall.scope import Scope
from substrate.recall.search import Searcher
from substrate.rules import heard
from substrate.runtime.home import Home
from substrate.runtime.settings import Settings


@dataclass
class Engine:
    home: Home
    settings: Settings
    database: Database
    ledger: Ledger
    embedder: Embedder
    reranker: Reranker | None = None
    catalogs: Catalogs = field(default_factory=Catalogs)
    mirrors: Mirrors = field(default_factory=Mirrors)
    uses: Uses = field(default_factory=Uses)
    chunks_wait: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        self.judge = Judge(self.settings.judge)
        self.stale_briefings = StaleBriefings(str(self.home.path))

    @property
    def now(self) -> Callable[[], str]:
        return self.ledger.now


@dataclass
class Call:
    engine: Engine
    caller: Caller
    operation: str
    key: str
    _heard: dict[str, str | None] = field(default_factory=dict)

    def part(self, name: str, operation: str | None = None) -> "Call":
        """For one of the several writes that a request makes. Each has a key of its own, so a retry lands once."""
        return Call(self.engine, self.caller, operation or self.operation, f"{self.key}/{name}")

    def heard_at(self, quote: str | None) -> str | None:
        """When the prompt hook last saw the person type these words."""
        if quote and quote not in self._heard:
            self._heard[quote] = heard.when(self.graph, self.engine.ledger.keys, quote, self.engine.now())
        return self._heard.get(quote or "")

    @cached_property
    def graph(self) -> Graph:
        return self.engine.database.scoped(self.caller.identity)

    @cached_property
    def catalog(self) -> dict[str, Any]:
        return self.engine.catalogs.of(self.graph, self.engine.embedder.name, self._versions[0])

    @cached_property
    def _versions(self) -> list[Any]:
        return list(self.graph.value("versions_of_copies"))

    @cached_property
    def projects(self) -> Projects:
        return Projects(self.caller, self.catalog["projects"], self.catalog["aliases"])

    def scope(self, project: str | None = None, *, as_of: str | None = None, known_at: str | None = None) -> Scope:
        return Scope(Lens.of(self.engine.now(), as_of, known_at), self.projects.readable(project))

    def indexes(self, scope: Scope) -> Indexes:
        embedder, version = self.engine.embedder, Version(*self._versions[1:])
        mirror = self.engine.mirrors.current(self.graph, embedder.name, version) if embedder.ready else None
        return Indexes(self.graph, embedder, scope, mirror)

    def searcher(self, scope: Scope) -> Searcher:
        return Searcher(self.indexes(scope), self.catalog["authors"])

    def indexer(self) -> Indexer:
        return Indexer(self.graph, self.engine.embedder, self.catalog["authors"])
