"""The one path that every write takes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from substrate.ledger.canonical import canonical
from substrate.ledger.chain import Write
from substrate.ledger.draft import Draft
from substrate.memory.engine import Call
from substrate.model.fields import Request
from substrate.model.records import Memory, Origin, Project
from substrate.model.replies import Reply

R = TypeVar("R", bound=Reply)


def commit(
    call: Call, request: Request, reply: type[R], compose: Callable[[Draft], R], *, repeatable: bool = False
) -> R:
    """Store what `compose` drafts. It runs under the identity's lock, and again if the transaction is retried.

    A write identical to the session's previous one gets that one's reply, unless it is `repeatable`: one that
    finds out for itself what is left to do.
    """
    unembedded = stale = False

    def composed(draft: Draft) -> str:
        answer = compose(draft)
        _record_new_projects(call, draft)
        return answer.model_dump_json(exclude_none=True)

    def index(draft: Draft) -> None:
        nonlocal unembedded, stale
        changed = [record.id for record, _ in draft.changed.values() if isinstance(record, Memory)]
        if changed:
            draft.graph.rows("unsettle_chunks", ids=changed)
        if draft.memories:
            unembedded = replace(indexer, graph=draft.graph).add(draft.memories, changed)
        stale |= any(isinstance(record, Project) or getattr(record, "author", None) for record in draft.added)

    indexer = call.indexer()
    write = Write(call.caller, call.operation, call.key, call.key if repeatable else canonical(request.model_dump()))
    try:
        stored = call.engine.ledger.commit(call.graph, write, composed, index)
    finally:
        if stale:
            call.engine.catalogs.discard(call.caller.identity)
    if unembedded:
        call.engine.chunks_wait.set()
    return reply.model_validate_json(stored)


def _record_new_projects(call: Call, draft: Draft) -> None:
    used = {memory.project for memory in draft.memories}
    for project in call.projects.unrecorded.values():
        if project.id in used and not draft.graph.value("project_exists", id=project.id):
            draft.add(project)


def authorship(call: Call, now: str, quote: str | None = None, **others: Any) -> dict[str, Any]:
    """The fields that say who wrote a new memory, and when."""
    caller = call.caller
    origin: Origin = "operator" if caller.operator else "agent"
    return {
        "agent": caller.author,
        "agents": [caller.author],
        "session": caller.session,
        "origin": origin,
        "quote": quote,
        "at": now,
        "valid_from": now,
    } | others
