"""The one way that text leaves the store. The ledger keeps that something was erased, and nothing of what."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from substrate import operations
from substrate.engine.call import Call
from substrate.engine.projects import Projects
from substrate.engine.writing import Change
from substrate.graph.database import Graph, batches
from substrate.home import folder
from substrate.home.files import read_state
from substrate.language.names import key_of
from substrate.ledger.chain import Draft
from substrate.memory.lookup import load_one
from substrate.model.errors import SubstrateError
from substrate.model.records import Tombstone
from substrate.model.replies import Erased, Glimpse, Reply
from substrate.model.requests import Erase
from substrate.search.new_subjects import decisions
from substrate.search.subjects import untie

_TOGETHER, _SHOWN = 300, 50


class _Chosen(NamedTuple):
    """What is to go, where that is more than one memory."""

    session: str | None
    projects: list[str]
    everything: bool


class _Doomed(NamedTuple):
    id: str
    kind: str
    text: str
    event: int
    session: str
    import_key: str | None


@operations.ERASE.handler
def erase(call: Call, request: Erase) -> Erased:
    graph, chosen = call.graph, _chosen(call.projects, request)

    def sweep() -> None:
        """What the service holds outside the database. The spool itself was landed before this call."""
        call.engine.announce(Change(call.caller, sweeping=True))
        call.engine.vector_copies.discard(graph.identity)
        _drop_refused(call.engine.home, graph.identity)

    if request.id:
        ids = _closure(graph, "with_versions", [load_one(graph, request.id).id])
    else:
        ids = graph.column("memories_of", **chosen._asdict())
    if request.project:
        ids = _closure(graph, "imported_before", ids)
    ids = _closure(graph, "curated_from", ids)
    others = [] if request.id else graph.column("records_of", **chosen._asdict())
    if not ids and not others and not (request.session and graph.rows("session_activity", session=request.session)):
        raise SubstrateError(
            "NOT_FOUND", "there is nothing of that to erase; check its spelling, and SUBSTRATE_IDENTITY"
        )
    glimpses = graph.typed(_Doomed, "glimpses", ids=ids)
    derived = graph.typed(_Doomed, "glimpses", ids=_closure(graph, "heir_ids", ids)[len(ids) :])
    first_event = min((glimpse.event for glimpse in glimpses), default=1)
    backups = folder.backups_holding(call.engine.home, graph.identity, first_event)
    if request.confirm:
        # The memory that was named goes last, so an erasure that is cut off can be asked for again.
        for n, batch in reversed(list(enumerate(batches(ids, _TOGETHER))) or [(0, [])]):
            call.writer.part(str(n)).commit(
                request, Reply, partial(_erase, sweep, batch, chosen, not n), repeatable=True
            )
        sweep()
    return Erased(
        erased=request.confirm,
        count=len(ids),
        memories=[Glimpse(id=g.id, kind=g.kind, text="" if request.confirm else g.text) for g in glimpses[:_SHOWN]],
        derived=[Glimpse(id=g.id, kind=g.kind, text=g.text) for g in derived],
        backups=backups,
    )


def _chosen(projects: Projects, request: Erase) -> _Chosen:
    if sum(map(bool, (request.id, request.session, request.project, request.everything))) != 1:
        raise SubstrateError(
            "INVALID_ARGUMENT", "name one thing to erase: a memory, a session, a project or an identity"
        )
    members = projects.members(projects.existing(request.project)) if request.project else []
    return _Chosen(request.session, members, request.everything)


def _closure(graph: Graph, query: str, ids: list[str]) -> list[str]:
    found = dict.fromkeys(ids)
    while ids := [identifier for identifier in graph.column(query, ids=ids) if identifier not in found]:
        found |= dict.fromkeys(ids)
    return list(found)


def _erase(sweep: Callable[[], None], ids: list[str], chosen: _Chosen, last: bool, draft: Draft) -> Reply:
    """All that may hold a memory's words goes with it, since nothing can find that by the memory afterwards."""
    graph = draft.graph
    glimpses = graph.typed(_Doomed, "glimpses", ids=ids)
    ((links, attached),) = graph.rows("attached_to", ids=ids)
    others = graph.column("records_of", **chosen._asdict()) if last and any(chosen) else []
    others += _spellings_of(graph, untie(graph, ids))
    records = {r["id"]: r for r in (*({"label": "Memory", "id": g.id} for g in glimpses), *attached, *others)}
    graph.rows("drop_records", records=list(records.values()))
    draft.attested += [{"erase": identifier} for identifier in (*records, *links)]
    for glimpse in glimpses:
        draft.add(Tombstone(subject=glimpse.id, import_key=glimpse.import_key))
    graph.rows("drop_activity", sessions=list({glimpse.session for glimpse in glimpses}))
    if last:
        graph.rows("drop_working_state", **chosen._asdict())
        graph.rows("recount_authors")
        draft.reseal = chosen.everything
        if chosen.everything:
            graph.rows("revoke_every_token", now=draft.now)
    graph.rows("void_copies")
    # Once before the commit, in case of a crash, and again at the end for a briefing that was cached in between.
    sweep()
    return Reply()


def _spellings_of(graph: Graph, gone: set[str]) -> list[dict[str, str]]:
    """What the operator said of a name goes with the last memory that held it."""
    named = (d for d in decisions(graph) if gone & {key_of(d.name), key_of(d.other), f"={d.name}", f"={d.other}"})
    return [{"label": "Spelling", "id": decision.id} for decision in named]


def _drop_refused(home: folder.Home, identity: str) -> None:
    for file in home.path.glob("spool/*.refused"):
        if (read_state(file).get("caller", {}).get("identity") or "default") == identity:
            file.unlink(missing_ok=True)
