"""The one way that text leaves the store. The ledger keeps that something was erased, and nothing of what."""

from functools import partial
from typing import Any

from substrate import operations
from substrate.engine.call import Call
from substrate.engine.writing import Change
from substrate.graph.database import Graph, batches
from substrate.home import folder
from substrate.home.files import read_state
from substrate.ledger.chain import Draft
from substrate.memory.lookup import load_one
from substrate.model.errors import SubstrateError
from substrate.model.records import Tombstone
from substrate.model.replies import Erased, Glimpse, Reply
from substrate.model.requests import Erase

_TOGETHER, _SHOWN = 300, 50


@operations.ERASE.handler
def erase(call: Call, request: Erase) -> Erased:
    graph, chosen = call.graph, _chosen(call, request)
    if request.id:
        ids = _closure(graph, "with_versions", [load_one(graph, request.id).id])
    else:
        ids = graph.column("memories_of", **chosen)
    if request.project:
        ids = _closure(graph, "imported_before", ids)
    ids = _closure(graph, "curated_from", ids)
    others = [] if request.id else graph.column("records_of", **chosen)
    if not ids and not others and not (request.session and graph.rows("session_activity", session=request.session)):
        raise SubstrateError(
            "NOT_FOUND", "there is nothing of that to erase; check its spelling, and SUBSTRATE_IDENTITY"
        )
    glimpses = graph.column("glimpses", ids=ids)
    derived = graph.column("glimpses", ids=_closure(graph, "heir_ids", ids)[len(ids) :])
    first_event = min((glimpse["event"] for glimpse in glimpses), default=1)
    backups = folder.backups_holding(call.engine.home, graph.identity, first_event)
    if request.confirm:
        # The memory that was named goes last, so an erasure that is cut off can be asked for again.
        for n, batch in reversed(list(enumerate(batches(ids, _TOGETHER))) or [(0, [])]):
            call.writer.part(str(n)).commit(
                request, Reply, partial(_erase, call, batch, chosen, not n), repeatable=True
            )
        _sweep(call)
    return Erased(
        erased=request.confirm,
        count=len(ids),
        memories=[Glimpse(**g | ({"text": ""} if request.confirm else {})) for g in glimpses[:_SHOWN]],
        derived=[Glimpse(**glimpse) for glimpse in derived],
        backups=backups,
    )


def _chosen(call: Call, request: Erase) -> dict[str, Any]:
    if sum(map(bool, (request.id, request.session, request.project, request.everything))) != 1:
        raise SubstrateError(
            "INVALID_ARGUMENT", "name one thing to erase: a memory, a session, a project or an identity"
        )
    projects = call.projects.members(call.projects.existing(request.project)) if request.project else []
    return {"session": request.session, "projects": projects, "everything": request.everything}


def _closure(graph: Graph, query: str, ids: list[str]) -> list[str]:
    found = dict.fromkeys(ids)
    while ids := [identifier for identifier in graph.column(query, ids=ids) if identifier not in found]:
        found |= dict.fromkeys(ids)
    return list(found)


def _erase(call: Call, ids: list[str], chosen: dict[str, Any], last: bool, draft: Draft) -> Reply:
    """All that may hold a memory's words goes with it, since nothing can find that by the memory afterwards."""
    graph = draft.graph
    glimpses = graph.column("glimpses", ids=ids)
    ((links, attached),) = graph.rows("attached_to", ids=ids)
    others = graph.column("records_of", **chosen) if last and any(chosen.values()) else []
    records = {r["id"]: r for r in (*({"label": "Memory", "id": g["id"]} for g in glimpses), *attached, *others)}
    graph.rows("drop_records", records=list(records.values()))
    draft.attested += [{"erase": identifier} for identifier in (*records, *links)]
    for glimpse in glimpses:
        draft.add(Tombstone(subject=glimpse["id"], import_key=glimpse["import_key"]))
    graph.rows("drop_activity", sessions=list({glimpse["session"] for glimpse in glimpses}))
    if last:
        graph.rows("drop_working_state", **chosen)
        graph.rows("recount_authors")
        draft.reseal = chosen["everything"]
        if chosen["everything"]:
            graph.rows("revoke_every_token", now=draft.now)
    graph.rows("void_copies")
    # Once before the commit, in case of a crash, and again at the end for a briefing that was cached in between.
    _sweep(call)
    return Reply()


def _sweep(call: Call) -> None:
    """What the service holds outside the database. The spool itself was landed before this call."""
    engine, identity = call.engine, call.caller.identity
    engine.announce(Change(call.caller, sweeping=True))
    engine.vector_copies.discard(identity)
    for file in engine.home.path.glob("spool/*.refused"):
        if (read_state(file).get("caller", {}).get("identity") or "default") == identity:
            file.unlink(missing_ok=True)
