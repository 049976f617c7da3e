"""What deserves a second look, and settling it. The agenda is read off the graph, so it cannot go stale."""

from substrate.identity.changes import draft_forgetting, draft_revision
from substrate.ledger.draft import Draft
from substrate.memory.engine import Call
from substrate.memory.evidence import attest
from substrate.memory.link import supersede
from substrate.memory.lookup import first_lines, load, load_one, require_current
from substrate.memory.succession import require_changeable
from substrate.memory.writing import commit
from substrate.model import requests
from substrate.model.errors import SubstrateError
from substrate.model.records import CURRENT, Link, Memory
from substrate.model.replies import AgendaItem, Reviewed, Stored
from substrate.recall.scope import Scope

_ITEMS = 20
_WHY = {
    "directive": "A directive, copied from the last mistake's correction. Word it better with revise, or keep it.",
    "suspect": "It rests on a memory that was corrected. Keep, revise or archive it.",
    "conflict": "It contradicts another memory. If the newer replaces the older, supersede; else archive the one that "
    "was never true, or keep both as a tension.",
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
    if request.other and decision != "supersede":
        raise SubstrateError("INVALID_ARGUMENT", "other goes with supersede alone; leave it out")

    def compose(draft: Draft) -> Reviewed:
        memory = require_current(draft.graph, load_one(draft.graph, identifier))
        require_changeable(memory)
        if decision == "supersede":
            new, old = (memory, load_one(draft.graph, request.other)) if request.other else _sides(draft, memory)
            supersede(draft, new, old)
            attest(call, draft, new, outcome=decision)
            return Reviewed(id=new.id, status=draft.state(new).status, replaces=old.id)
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

    reply = commit(call, request, Reviewed, compose)
    reply.texts = first_lines(call.graph, [reply.id or "", reply.replaces]) if reply.replaces else None
    return reply


def _sides(draft: Draft, memory: Memory) -> tuple[Memory, Memory]:
    """The newer and the older side of a memory's one conflict."""
    links = [Link(**row) for row in draft.graph.column("links_of", ids=[memory.id], types=["CONTRADICTS"])]
    ends = {end for link in links if link.status == "active" for end in (link.source, link.target)}
    others = [other for other in load(draft.graph, sorted(ends - {memory.id})) if other.status in CURRENT]
    if len(others) != 1:
        raise SubstrateError(
            "INVALID_ARGUMENT",
            f"{memory.id} is linked as contradicting {len(others)} memories; name the one that it replaces, as other",
        )
    old, new = sorted([memory, *others], key=lambda side: (side.valid_from, side.recorded_at))
    return new, old
