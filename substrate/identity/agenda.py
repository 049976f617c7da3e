"""What deserves a second look, and settling it. The agenda is read off the graph, so it cannot go stale."""

from substrate.identity.changes import draft_forgetting, draft_revision
from substrate.ledger.draft import Draft
from substrate.memory.engine import Call
from substrate.memory.evidence import attest
from substrate.memory.lookup import load_one, require_current
from substrate.memory.succession import require_changeable
from substrate.memory.writing import commit
from substrate.model import requests
from substrate.model.errors import SubstrateError
from substrate.model.replies import AgendaItem, Reviewed, Stored
from substrate.recall.scope import Scope

_ITEMS = 20
_WHY = {
    "directive": "A directive, copied from the last mistake's correction. Word it better with revise, or keep it.",
    "suspect": "It rests on a memory that was corrected. Keep, revise or archive it.",
    "conflict": "It contradicts another memory. Archive or revise the one that is wrong, or keep both as a tension.",
    "candidate": "A proposed tattoo, not yet part of you. Back it with the tattoo tool only if this session shows it.",
    "inquiry": "Its reading has swung back and forth. When there is time, ask what is unsettled.",
    "merge": "Several memories seem to say one thing. If they do, consolidate them; else keep the first.",
    "reflect": "Several memories bear on one theme. If they add up to something, reflect on them; else keep the first.",
    "dream": "A dream, not evidence: two distant memories. If a tie is real, link them. Then archive the dream.",
    "challenge": "A dream, not evidence: does this belief still hold? Revise it if not. Then archive the dream.",
}


def agenda(call: Call, scope: Scope, limit: int) -> list[AgendaItem]:
    rows = call.graph.rows("agenda", limit=limit, **scope.parameters())
    items = [AgendaItem(**row, why=_WHY[row["kind"]]) for row in rows]
    if len(items) < limit:
        for identifier, kind, ids, texts in call.graph.rows("suggestions", limit=limit, **scope.parameters()):
            text = "\n".join(" ".join(text.split()) for text in texts)
            items.append(AgendaItem(id=identifier, kind=kind, ids=ids, text=text, why=_WHY[kind]))
    return items[:limit]


def review(call: Call, request: requests.Review) -> Reviewed:
    identifier, decision = request.id, request.decision
    if not identifier and not decision:
        return Reviewed(agenda=agenda(call, call.scope(), _ITEMS))
    if not identifier or not decision or (decision == "distil") != bool(request.content):
        raise SubstrateError("INVALID_ARGUMENT", "give id and decision together, and content with distil alone")

    def compose(draft: Draft) -> Reviewed:
        memory = require_current(draft.graph, load_one(draft.graph, identifier))
        require_changeable(memory)
        attest(call, draft, memory, outcome=decision)
        done: Stored
        if request.content:
            revision = requests.Revise(id=memory.id, content=request.content, mode="supersede")
            done = draft_revision(call, draft, revision)
        elif decision == "archive":
            done = draft_forgetting(call, draft, requests.Forget(id=memory.id))
        else:
            draft.change(memory, status="active")
            done = Stored(id=memory.id)
        return Reviewed(id=done.id, status=done.status or "active")

    return commit(call, request, Reviewed, compose)
