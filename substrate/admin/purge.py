"""Rewrites the managed store. Erased text lingers in Neo4j's freed records, index files and transaction logs, and
only a new store that never held it is free of it.
"""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

from filelock import FileLock, Timeout

from substrate.graph.database import Database, batches
from substrate.graph.migrations import migrate
from substrate.home.folder import Home
from substrate.home.settings import Settings
from substrate.model.errors import SubstrateError
from substrate.server.neo4j import USER, ManagedNeo4j, finish_swap, rewritten
from substrate.transport import launch

_CREDENTIALS = ("password", "data/dbms/auth.ini")


def require_managed(home: Home) -> None:
    if Settings.saved(home).neo4j_uri:
        raise SubstrateError(
            "NOT_MANAGED",
            "only the managed Neo4j can be purged; for your own, erase, back up, and restore into a new database",
        )


def purge(home: Home, report: Callable[[str], None]) -> None:
    require_managed(home)
    if not (home.neo4j / "data").exists():
        return
    settings, fresh = Settings.saved(home), Home(home.scratch)
    with _service_kept_down(home):
        finish_swap(home)
        for name in _CREDENTIALS:
            (fresh.neo4j / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(home.neo4j / name, fresh.neo4j / name)
        with ExitStack() as running:
            old, new = (_started(running, place, settings, report) for place in (home, fresh))
            migrate(new)
            _copy(old, new, report)
        (fresh.neo4j / "data").rename(rewritten(home))
        finish_swap(home)
        for log in home.path.glob("service*.log"):
            log.unlink()


@contextmanager
def _service_kept_down(home: Home) -> Iterator[None]:
    """A hook may wake the service between its end and the taking of its lock."""
    lock = FileLock(home.service_lock)
    while not lock.is_locked:
        launch.stop(home)
        try:
            lock.acquire(timeout=1)
        except Timeout:
            continue
    try:
        yield
    finally:
        lock.release()


def _started(running: ExitStack, home: Home, settings: Settings, report: Callable[[str], None]) -> Database:
    server = ManagedNeo4j(home, settings)
    running.callback(server.stop)
    return running.enter_context(closing(Database(server.start(report), USER, server.password)))


def _copy(old: Database, new: Database, report: Callable[[str], None]) -> None:
    places: dict[str, str] = {}
    expected = old.unscoped("count_everything")
    for nodes in batches(old.stream_unscoped("every_node")):
        for node in nodes:
            node["vector"] = node["properties"].pop("embedding", None) if "Chunk" in node["labels"] else None
        places.update(new.unscoped("copy_nodes", nodes=nodes))
        report(f"rewriting the store: {len(places):,} of {expected[0][0]:,} nodes")
    for links in batches(old.stream_unscoped("every_link")):
        new.unscoped("copy_links", links=[k | {end: places[k[end]] for end in ("source", "target")} for k in links])
    if new.unscoped("count_everything") != expected:
        raise SubstrateError(
            "PURGE_FAILED", "the store changed while it was copied, so it was left as it is; try again"
        )
