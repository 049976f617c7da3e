"""`revise` and `forget` for any memory. Aimed at a tattoo, an agent's call is a vote and not a change."""

from substrate.identity import tattoos
from substrate.ledger.draft import Draft
from substrate.memory import forget as forgetting
from substrate.memory import revise as revising
from substrate.memory.engine import Call
from substrate.memory.lookup import first_lines, load_one, require_current
from substrate.memory.writing import commit
from substrate.model import requests
from substrate.model.records import Tattoo
from substrate.model.replies import Changed, Revised


def revise(call: Call, request: requests.Revise) -> Revised:
    reply = commit(call, request, Revised, lambda draft: draft_revision(call, draft, request))
    reply.texts = first_lines(call.graph, reply.derived)
    return reply


def draft_revision(call: Call, draft: Draft, request: requests.Revise) -> Revised:
    old = require_current(draft.graph, load_one(draft.graph, request.id))
    if not isinstance(old, Tattoo):
        return revising.revise(call, draft, old, request)
    if call.caller.operator:
        return Revised(id=tattoos.write(call, draft, old.name, request.content, None).id, replaces=old.id, derived=[])
    proposal = requests.Tattoo.read({"name": old.name, "content": request.content, "evidence": request.reason})
    return Revised(**tattoos.propose(call, draft, proposal).model_dump(), replaces=old.id, derived=[])


def forget(call: Call, request: requests.Forget) -> Changed:
    return commit(call, request, Changed, lambda draft: draft_forgetting(call, draft, request))


def draft_forgetting(call: Call, draft: Draft, request: requests.Forget) -> Changed:
    memory = load_one(draft.graph, request.id)
    if isinstance(memory, Tattoo) and memory.status == "active" and not call.caller.operator:
        return tattoos.vote_to_retire(call, draft, memory, request.reason)
    return forgetting.archive(draft, memory, request)
