"""Reading an identity's history out of its home."""

import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing

from pydantic import ValidationError

from substrate.analysis.history import History
from substrate.analysis.snapshot import Snapshot
from substrate.graph.access import chosen_identity, open_database
from substrate.graph.database import Graph
from substrate.memory.projects import Projects
from substrate.model import clock
from substrate.model.caller import Caller
from substrate.model.errors import SubstrateError
from substrate.model.records import Evidence, Link, memory_from
from substrate.runtime.home import Home
from substrate.runtime.sample_home import enter_sample, is_built
from substrate.runtime.settings import Settings


def load(
    *,
    home: str | os.PathLike[str] | None = None,
    identity: str | None = None,
    as_of: object = None,
    known_at: object = None,
) -> Snapshot:
    """One identity, in all of its projects. The service is started if it is down."""
    place, name = Home(home), chosen_identity(identity)

    def vectors(ids: Sequence[str]) -> dict[str, list[float]]:
        with closing(open_database(place)) as database:
            rows = database.scoped(name).rows("opening_vectors", ids=ids, embedder=Settings.saved(place).embedder)
        return {row["id"]: row["vector"] for row in rows}

    with closing(open_database(place)) as database:
        graph, settings = database.scoped(name), Settings.saved(place)
        try:
            memories = {row["id"]: memory_from(row) for row in graph.column("every_memory")}
            links = [Link(**row) for row in graph.column("every_memory_link")]
            evidence = [Evidence(**row) for row in graph.column("every_piece_of_evidence")]
        except (ValidationError, KeyError):
            raise SubstrateError(
                "DAMAGED", f"a record of {name!r} is not as the store wrote it; `substrate verify` names it"
            ) from None
        projects = _project_names(graph, {memory.project for memory in memories.values()}, settings.embedder)
    # A write may have landed between the queries.
    links = [link for link in links if link.source in memories and link.target in memories]
    # Record time never runs backwards, so it can be ahead of this machine's clock.
    now = max([clock.now(), *(memory.timeline()[-1][0] for memory in memories.values())])
    history = History(name, now, memories, links, evidence, projects, settings.evidence_gap, vectors)
    return Snapshot(history, as_of, known_at)


def _project_names(graph: Graph, ids: set[str], embedder: str) -> dict[str, str | None]:
    (catalog,) = graph.rows("catalog", embedder=embedder)
    projects = Projects(Caller(session="analysis"), catalog["projects"], catalog["aliases"])
    return {project: projects.name(project) for project in ids}


def use_sample() -> None:
    """Point this process at the synthetic sample, which is built the first time, in place of the user's home."""
    if not is_built():
        _build_sample()
    enter_sample()


def _build_sample() -> None:
    """In a process of its own, which takes the embedder's memory with it when it ends."""
    command = [sys.executable, "-P", "-m", "substrate", "demo", "--sample"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        cause = (done.stdout.splitlines()[1:2] or done.stderr.splitlines()[-1:] or ["it printed nothing"])[0]
        raise SubstrateError("SAMPLE_FAILED", f"{cause}; `substrate demo --sample` says more")
