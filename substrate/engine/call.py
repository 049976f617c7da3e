"""What the operations run on: one engine for the service, and one `Call` for each request.

Only an operation's own function is given the `Call`. It hands the others the parts that they use.
"""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol, TypeVar

from substrate.engine.catalog import Catalog, CatalogCache
from substrate.engine.old_secrets import OldSecrets
from substrate.engine.projects import Projects
from substrate.engine.read_cache import ReadCaches
from substrate.engine.writing import Change, Writer
from substrate.graph.background import side_work
from substrate.graph.database import Database, Graph
from substrate.graph.versions import Versions
from substrate.home import working_files
from substrate.home.folder import Home
from substrate.home.settings import Settings
from substrate.language.embedder import Embedder
from substrate.language.models import Judge, Reranker
from substrate.ledger.chain import Ledger
from substrate.model.clock import Lens
from substrate.model.errors import SubstrateError
from substrate.model.requests import Caller
from substrate.search.candidates import Scope
from substrate.search.indexing import Indexer
from substrate.search.searcher import Finder
from substrate.search.vector_copy import VectorCopies, VectorCopy

T = TypeVar("T")


class KeepsFresh(Protocol):
    """What keeps derived things in step with the records: see service/derived.py."""

    def after_commit(self, change: Change) -> None: ...

    def session_started(self, caller: Caller) -> None: ...

    def sync_soon(self, identity: str) -> None: ...

    def refresh_checks(self, identity: str) -> None: ...

    def recover(self) -> None: ...

    def after_remaking(self) -> None: ...

    def catch_up(self, *, at_once: bool = False) -> None: ...

    def prepare_for_hooks(self) -> None: ...


class Uses:
    def __init__(self) -> None:
        self._counted: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._last_at: dict[str, str] = {}
        self._lock = threading.Lock()
        self._saving = threading.Lock()

    def count(self, identity: str, ids: list[str], at: str) -> None:
        with self._lock:
            self._counted[identity].update(ids)
            self._last_at |= dict.fromkeys(ids, at)

    def save(self, database: Database) -> None:
        with self._saving:
            with self._lock:
                counted, last_at = self._counted, self._last_at
                self._counted, self._last_at = defaultdict(Counter), {}
            for identity, counts in counted.items():
                if uses := [{"id": id, "count": count, "at": last_at[id]} for id, count in counts.items()]:
                    with side_work(f"saving the use counts of {identity}"):
                        database.scoped(identity).write("count_uses", uses=uses)


@dataclass
class Engine:
    home: Home
    settings: Settings
    database: Database
    ledger: Ledger
    embedder: Embedder
    judge: Judge
    reranker: Reranker | None = None
    derived: KeepsFresh | None = None
    """None where nothing lasts, as in the warm-up."""
    catalogs: CatalogCache = field(default_factory=CatalogCache)
    vector_copies: VectorCopies = field(default_factory=VectorCopies)
    read_caches: ReadCaches = field(default_factory=ReadCaches)
    old_secrets: OldSecrets = field(default_factory=OldSecrets)
    uses: Uses = field(default_factory=Uses)
    chunks_wait: threading.Event = field(default_factory=threading.Event)
    give_way: Callable[[], None] = field(default=lambda: None)
    """Waits, for some seconds at most, until no call is being answered."""

    @property
    def now(self) -> Callable[[], str]:
        return self.ledger.now

    def announce(self, change: Change) -> None:
        identity = change.caller.identity
        if change.versions:
            before, after = change.versions
            self.vector_copies.follow_a_write(identity, before, after, change.vectors)
            self.catalogs.note_versions(identity, after)
        if change.sweeping:
            self.catalogs.note_versions(identity, None)
            self.read_caches.discard(identity)
        if self.derived:
            self.derived.after_commit(change)
        if change.unembedded:
            self.chunks_wait.set()

    def drop_copies(self, caller: Caller, in_files: working_files.Erasure) -> None:
        """For an erasure: what the service holds outside the database."""
        self.announce(Change(caller, sweeping=True))
        self.vector_copies.discard(caller.identity)
        self.old_secrets.discard(caller.identity)
        working_files.erase_from(self.home.path, in_files)

    def writer(self, caller: Caller, operation: str, key: str) -> Writer:
        """For a write in another's name: the curator's, or the handoff of a session that is gone."""
        return Call(self, caller, operation, key).writer


class _StaleVersionsError(Exception):
    pass


@dataclass
class Call:
    engine: Engine
    caller: Caller
    operation: str
    key: str
    _assumed: Versions | None = None
    """The versions that it runs on, until a query has confirmed them."""
    _has_used_vectors: bool = False

    def on_cached_versions(self, work: Callable[["Call"], T]) -> T:
        """Spare `work` the query for the identity's versions. It runs again if they turn out to have changed.

        So it may change nothing before its search, or the lock of its write, has read the real ones.
        """
        if assumed := self.engine.catalogs.last_versions(self.caller.identity):
            call = Call(self.engine, self.caller, self.operation, self.key, assumed)
            with suppress(_StaleVersionsError):
                try:
                    result = work(call)
                except SubstrateError as error:
                    if not error.retryable:
                        call._confirm_by_a_query()
                    raise
                call._confirm_by_a_query()
                return result
        return work(self)

    @cached_property
    def graph(self) -> Graph:
        return self.engine.database.scoped(self.caller.identity)

    @cached_property
    def catalog(self) -> Catalog:
        return self.engine.catalogs.of(self.graph, self._versions.catalog, self.engine.embedder.name)

    @cached_property
    def projects(self) -> Projects:
        return Projects(self.caller, self.catalog.projects, self.catalog.aliases, str(self.engine.home.path))

    @cached_property
    def finder(self) -> Finder:
        return Finder(self.graph, self.engine.embedder, self.catalog.authors, self._vector_copy, self._confirm)

    @cached_property
    def indexer(self) -> Indexer:
        return Indexer(self.graph, self.engine.embedder, self.catalog.authors)

    @cached_property
    def writer(self) -> Writer:
        return Writer(
            self.engine.ledger,
            self.graph,
            self.caller,
            self.operation,
            self.key,
            self.projects,
            self.indexer,
            self.engine.announce,
            self._confirm,
        )

    @property
    def gap(self) -> float:
        """The seconds that make two sessions separate."""
        return self.engine.settings.evidence_gap

    def scope(self, project: str | None = None, *, as_of: str | None = None, known_at: str | None = None) -> Scope:
        lens = Lens.of(self.engine.now(), as_of, known_at)
        return Scope(lens, self.projects.readable(project), zone=self.caller.time_zone)

    @cached_property
    def _versions(self) -> Versions:
        return self._assumed or self.engine.catalogs.read_versions(self.graph)

    def _confirm(self, found: Versions) -> None:
        assumed, self._assumed = self._assumed, None
        if assumed is None:
            return
        self._versions = found
        self.engine.catalogs.note_versions(self.caller.identity, found)
        if found.catalog != assumed.catalog or (self._has_used_vectors and found != assumed):
            raise _StaleVersionsError

    def _confirm_by_a_query(self) -> None:
        if self._assumed:
            self._confirm(self.engine.catalogs.read_versions(self.graph))

    def _vector_copy(self, spaces: list[str]) -> VectorCopy | None:
        engine = self.engine
        if not engine.embedder.ready:
            return None
        self._has_used_vectors = True
        return engine.vector_copies.current(self.graph, spaces, self._versions.of_vectors)
