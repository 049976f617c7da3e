"""The one way that text leaves the store. The ledger keeps that something was erased, and nothing of what."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from substrate.graph.database import Graph
from substrate.ledger.draft import Draft
from substrate.memory.engine import Call
from substrate.memory.lookup import load_one
from substrate.memory.writing import commit
from substrate.model.errors import SubstrateError
from substrate.model.owning import Erase, Erased, Glimpse
from substrate.model.records import Tombstone
from substrate.model.replies import Reply
from substrate.runtime import backup_index
from substrate.runtime.home_path import read_state

_TOGETHER, _SHOWN = 300, 50


def erase(call: Call, request: Erase) -> Erased:
    graph, chosen = call.graph, _chosen(call, request)
    if request.id:
        ids = _closure(graph, "with_versions", [load_one(graph, request.id).id])
    else:
        ids = graph.column("memories_of", **chosen)
    ids = _closure(graph, "curated_from", ids)
    others = [] if request.id else graph.column("records_of", **chosen)
    if not ids and not others and not (request.session and graph.rows("session_activity", session=request.session)):
        raise SubstrateError(
            "NOT_FOUND", "there is nothing of that to erase; check its spelling, and SUBSTRATE_IDENTITY"
        )
    glimpses = graph.column("glimpses", ids=ids)
    derived = graph.column("glimpses", ids=_closure(graph, "heir_ids", ids)[len(ids) :])
    first_event = min((glimpse["event"] for glimpse in glimpses), default=1)
    backups = backup_index.holding(call.engine.home, graph.identity, first_event)
    if request.confirm:
        # The memory that was named goes last, so an erasure that is cut off can be asked for again.
        for start in reversed(range(0, len(ids), _TOGETHER)):
            _commit(call, request, f"memories {start}", partial(_erase_memories, ids[start : start + _TOGETHER]))
        _commit(call, request, "the rest", partial(_erase_the_rest, request, chosen, glimpses))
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


def _commit(call: Call, request: Erase, part: str, compose: "partial[Reply]") -> None:
    own = Call(call.engine, call.caller, call.operation, f"{call.key}/{part}")
    commit(own, request, Reply, compose, repeatable=True)


def _erase_memories(ids: list[str], draft: Draft) -> Reply:
    glimpses = draft.graph.column("glimpses", ids=ids)
    ((links, records),) = draft.graph.rows("attached_to", ids=ids)
    _drop(draft, [*({"label": "Memory", "id": glimpse["id"]} for glimpse in glimpses), *records], links)
    for glimpse in glimpses:
        draft.add(Tombstone(subject=glimpse["id"], import_key=glimpse["import_key"]))
    return Reply()


def _erase_the_rest(request: Erase, chosen: dict[str, Any], erased: list[dict[str, Any]], draft: Draft) -> Reply:
    _drop(draft, [] if request.id else draft.graph.column("records_of", **chosen))
    draft.graph.rows("drop_working_state", sessions=list({request.session, *(g["session"] for g in erased)}), **chosen)
    draft.graph.rows("recount_authors")
    draft.graph.rows("void_copies")
    draft.reseal = request.everything
    return Reply()


def _drop(draft: Draft, records: list[dict[str, str]], links: Iterable[str] = ()) -> None:
    draft.graph.rows("drop_records", records=records)
    draft.graph.rows("void_copies")
    draft.attested += [{"erase": identifier} for identifier in (*(record["id"] for record in records), *links)]


def _sweep(call: Call) -> None:
    """What the service holds outside the database. The spool itself was landed before this call."""
    engine, identity = call.engine, call.caller.identity
    engine.stale_briefings.drop(call.caller)
    engine.mirrors.discard(identity)
    for file in engine.home.path.glob("spool/*.refused"):
        if (read_state(file).get("caller", {}).get("identity") or "default") == identity:
            file.unlink(missing_ok=True)
