"""What waits for the operator, and their decision on it."""

from typing import cast

from substrate.graph.database import Graph
from substrate.identity import tattoos
from substrate.ledger.draft import Draft
from substrate.memory import succession
from substrate.memory.engine import Call
from substrate.memory.evidence import attest, evidence_for
from substrate.memory.link import extend_lineage
from substrate.memory.lookup import load, load_one, require_current
from substrate.memory.writing import commit
from substrate.model import ladder, requests
from substrate.model.errors import SubstrateError
from substrate.model.records import CURRENT, Evidence, Memory, Proposal, Relation, Status, Tattoo
from substrate.model.replies import AgendaItem, Changed, Waiting


def _proposals(graph: Graph) -> list[Proposal]:
    return [Proposal(**properties) for properties in graph.column("open_proposals")]


def waiting(call: Call, request: requests.Nothing) -> Waiting:
    graph, items = call.graph, []
    for proposal in _proposals(graph):
        olds = [entry.split()[2] for entry in proposal.replaces]
        steps = [("add", proposal.adds), ("replace", olds), ("archive", proposal.archives)]
        text = "\n".join(f"{verb} {m.kind} {m.id}: {_in_full(m)}" for verb, ids in steps for m in load(graph, ids))
        items.append(AgendaItem(id=proposal.id, kind="held", why=f"By {proposal.agent}. {proposal.why}", text=text))
    for tattoo in tattoos.tattoos(graph, "active", "candidate"):
        outcome, kind = ("backs", "candidate") if tattoo.status == "candidate" else ("retires", "retirement")
        if votes := _open_votes(graph, tattoo, outcome):
            count = ladder.sessions_that(outcome, votes, call.engine.settings.evidence_gap)
            said = "".join(f" {vote.agent}: {vote.detail}" for vote in votes[-5:] if vote.detail)
            why = f"Asked for by {count} of {ladder.SEPARATE_SESSIONS} separate sessions.{said}"
            old = tattoos.active_named(graph, tattoo.name) if kind == "candidate" else None
            text = f"{tattoo.name}: {tattoo.content}" + (f"\nin place of: {old.content}" if old else "")
            items.append(AgendaItem(id=tattoo.id, kind=kind, why=why, text=text))
    return Waiting(waiting=items)


def _in_full(memory: Memory) -> str:
    fields = {name: value for name, value in memory.details().items() if isinstance(value, str)}
    shown = (f"  {name}: {value}" for name, value in fields.items() if name not in ("principle", "pattern_id"))
    return "\n".join([memory.content, *shown])


def _open_votes(graph: Graph, tattoo: Tattoo, outcome: str) -> list[Evidence]:
    return [piece for piece in tattoos.since_last_kept(evidence_for(graph, tattoo.id)) if piece.outcome == outcome]


def decide(call: Call, request: requests.Decide) -> Changed:
    def compose(draft: Draft) -> Changed:
        for proposal in _proposals(draft.graph):
            if len(request.id) >= 6 and any(
                i.startswith(request.id) for i in (proposal.id, *proposal.adds, *proposal.archives)
            ):
                return Changed(id=proposal.id, status=_settle(draft, proposal, request.accept))
        tattoo = load_one(draft.graph, request.id)
        if isinstance(tattoo, Tattoo) and tattoo.status == "candidate" and request.accept:
            tattoos.activate(draft, tattoo)
        elif isinstance(tattoo, Tattoo) and tattoo.status == "candidate":
            draft.change(tattoo, status="archived")
        elif not (
            isinstance(tattoo, Tattoo) and tattoo.status == "active" and _open_votes(draft.graph, tattoo, "retires")
        ):
            raise SubstrateError(
                "NOT_WAITING", f"{tattoo.id} waits for no decision; `substrate review` lists what does"
            )
        elif request.accept:
            draft.change(tattoo, status="archived")
        else:
            attest(call, draft, tattoo, outcome="keep")
        return Changed(id=tattoo.id, status=draft.state(tattoo).status)

    return commit(call, request, Changed, compose)


def _settle(draft: Draft, proposal: Proposal, accept: bool) -> Status:
    status: Status = "active" if accept else "archived"
    for record in (proposal, *load(draft.graph, proposal.adds)):
        draft.change(record, status=status)
    if not accept:
        return status
    for entry in proposal.replaces:
        new_id, name, old_id = entry.split()
        new, old = load(draft.graph, [new_id, old_id])
        relation = cast(Relation, name)
        extend_lineage(draft, new, relation, require_current(draft.graph, old))
        succession.replace(draft, new, relation, old)
    for memory in load(draft.graph, proposal.archives):
        if memory.status in CURRENT:
            draft.change(memory, status="archived")
    return status
