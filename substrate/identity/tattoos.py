"""Stable self-knowledge, by name."""

from substrate.graph.database import Graph
from substrate.ledger.draft import Draft
from substrate.memory import succession
from substrate.memory.engine import Call
from substrate.memory.writing import authorship, commit
from substrate.model import requests
from substrate.model.records import Tattoo
from substrate.model.replies import Changed, Tattoos, TattooView


def set_tattoo(call: Call, request: requests.SetTattoo) -> Changed:
    def compose(draft: Draft) -> Changed:
        old = next((t for t in tattoos(draft.graph, "active") if t.name.casefold() == request.name.casefold()), None)
        core = bool(old and old.core) if request.core is None else request.core
        if old and (old.content, old.core) == (request.content, core):
            return Changed(id=old.id, status="active")
        new = Tattoo(
            kind="tattoo",
            name=request.name,
            content=request.content,
            core=core,
            **authorship(call, draft.now),
        )
        draft.add(new)
        if old:
            succession.carry_links(draft, new, [old])
            succession.replace(draft, new, "supersedes", old)
        return Changed(id=new.id, status="active")

    return commit(call, request, Changed, compose)


def list_tattoos(call: Call, request: requests.Nothing) -> Tattoos:
    found = sorted(tattoos(call.graph, "active", "candidate"), key=lambda t: (t.status, not t.core, t.name))
    return Tattoos(tattoos=[TattooView.model_validate(tattoo, from_attributes=True) for tattoo in found])


def tattoos(graph: Graph, *statuses: str) -> list[Tattoo]:
    return [Tattoo(**row) for row in graph.column("current_of_kinds", kinds=["tattoo"], statuses=list(statuses))]
