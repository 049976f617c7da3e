"""Archiving a memory, and bringing it back."""

from substrate.ledger.draft import Draft
from substrate.memory.engine import Call
from substrate.memory.lookup import load_one, require_current
from substrate.memory.writing import commit
from substrate.model import requests
from substrate.model.errors import SubstrateError
from substrate.model.records import Memory, Reason, Status, Tattoo
from substrate.model.replies import Changed


def archive(draft: Draft, memory: Memory, request: requests.Forget) -> Changed:
    if memory.status != "archived":
        draft.change(require_current(draft.graph, memory), status="archived")
        if request.reason or request.quote:
            draft.add(Reason(subject=memory.id, text=request.reason, quote=request.quote))
    return Changed(id=memory.id, status="archived")


def unforget(call: Call, request: requests.Unforget) -> Changed:
    def compose(draft: Draft) -> Changed:
        memory = load_one(draft.graph, request.id)
        if memory.status != "archived":
            raise SubstrateError("NOT_ARCHIVED", f"{memory.id} is {memory.status}, so there is nothing to undo")
        if isinstance(memory, Tattoo):
            raise SubstrateError("PROTECTED", f"{memory.id} is a tattoo; set it again with `substrate tattoo set`")
        before: Status = next((s.status for _, s in reversed(memory.timeline()) if s.status != "archived"), "active")
        # Bringing back what was turned down is accepting it.
        before = "active" if before == "candidate" else before
        draft.change(memory, status=before)
        if request.reason:
            draft.add(Reason(subject=memory.id, text=request.reason))
        return Changed(id=memory.id, status=before)

    return commit(call, request, Changed, compose)
