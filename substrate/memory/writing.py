"""The one path that every write takes."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

from substrate.ledger.canonical import canonical
from substrate.ledger.chain import Write
from substrate.ledger.draft import Draft
from substrate.memory.copies import Copies
from substrate.memory.engine import Call
from substrate.model.errors import SubstrateError
from substrate.model.fields import Request
from substrate.model.records import Origin, Project
from substrate.model.replies import Reply
from substrate.rules.enforce import enforce
from substrate.rules.matching import Writer

R = TypeVar("R", bound=Reply)


def commit(
    call: Call, request: Request, reply: type[R], compose: Callable[[Draft], R], *, repeatable: bool = False
) -> R:
    """Store what `compose` drafts. It runs under the identity's lock, and again if the transaction is retried.

    A write identical to the session's previous one gets that one's reply, unless it is `repeatable`: one that
    finds out for itself what is left to do.
    """

    def composed(draft: Draft) -> str:
        answer = compose(draft)
        verdict = enforce(draft, author)
        if verdict.refusal:
            return json.dumps({"refusal": verdict.refusal.args})
        _record_new_projects(call, draft)
        fields = answer.model_dump(mode="json", exclude_none=True)
        if verdict.held:
            fields |= {"held": verdict.held, "status": "candidate" if draft.memories else "active"}
        if verdict.warnings:
            fields["warnings"] = [*fields.get("warnings", ()), *verdict.warnings]
        return json.dumps(fields)

    author = writer(call, getattr(request, "quote", None))
    write = Write(call.caller, call.operation, call.key, call.key if repeatable else canonical(request.model_dump()))
    with Copies(call) as copies:
        stored = call.engine.ledger.commit(call.graph, write, composed, copies.follow)
    fields = json.loads(stored)
    if "refusal" in fields:
        raise SubstrateError(*fields["refusal"])
    return reply.model_validate(fields)


def writer(call: Call, quote: str | None = None) -> Writer:
    caller = call.caller
    return Writer(caller.author, caller.operator, call.operation, quote, call.heard_at(quote), call.projects.canonical)


def _record_new_projects(call: Call, draft: Draft) -> None:
    used = {getattr(record, "project", "") for record in draft.added}
    for record in call.projects.to_record(used):
        if not (isinstance(record, Project) and draft.graph.value("project_exists", id=record.id)):
            draft.add(record)


def authorship(call: Call, now: str, quote: str | None = None, **others: Any) -> dict[str, Any]:
    """The fields that say who wrote a new memory, and when."""
    caller = call.caller
    origin: Origin = "user" if not caller.operator and call.heard_at(quote) else caller.origin
    return {
        "agent": caller.author,
        "agents": [caller.author],
        "session": caller.session,
        "origin": origin,
        "quote": quote,
        "at": now,
        "valid_from": now,
    } | others
