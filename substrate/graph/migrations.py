"""Brings a database up to this release's schema. Migrations go forward only."""

import re
from collections.abc import Callable
from pathlib import Path

from substrate.graph.database import CYPHER, Database, queries, without_comments
from substrate.model import clock
from substrate.model.errors import SubstrateError

OLDEST_NEO4J = (2026, 8)


def migrations() -> dict[int, Path]:
    return {int(file.name[:3]): file for file in sorted((CYPHER / "migrations").glob("*.cypher"))}


def require_supported(version: str) -> None:
    # Aura calls itself 5.x-aura whatever it runs, so there the first migration is the test.
    if "aura" not in version and tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_NEO4J:
        raise SubstrateError(
            "NEO4J_TOO_OLD",
            f"this server is Neo4j {version}, and {OLDEST_NEO4J[0]}.{OLDEST_NEO4J[1]:02} or newer is needed to "
            "filter inside a vector index; upgrade it, or unset SUBSTRATE_NEO4J_URI to use the managed one",
        )


def require_usable(database: Database) -> int:
    """Return the version of its schema."""
    # An old server does not know the CYPHER 25 prefix, and must still be able to say its version.
    require_supported(database.execute(queries()["server_version"].removeprefix("CYPHER 25"))[0])
    (stored,) = database.unscoped("schema_version")
    known = migrations()
    if stored > max(known):
        raise SubstrateError(
            "STORE_TOO_NEW",
            f"the store has schema {stored} and this release knows up to {max(known)}, so it was left "
            "untouched; upgrade identity-substrate",
        )
    return int(stored)


def migrate(database: Database, before: Callable[[], None] = lambda: None) -> None:
    """`before` is called if a store in use is about to change."""
    stored = require_usable(database)
    if 0 < stored < max(migrations()):
        before()
    for version, file in migrations().items():
        if version > stored:
            for statement in without_comments(file.read_text(encoding="utf-8")).rstrip(";").split(";"):
                database.execute(f"CYPHER 25 {statement}")
            database.unscoped("record_migration", version=version, name=file.stem, at=clock.now())
    database.unscoped("await_indexes")
