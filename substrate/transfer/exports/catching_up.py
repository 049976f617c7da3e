"""The links and changes of state that a merge brings. Where the two sides went different ways, both stand."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from substrate.graph.database import Graph
from substrate.ledger.draft import Draft
from substrate.memory import lineage
from substrate.model.imports import Imported
from substrate.model.records import (
    CURRENT,
    LINEAGE,
    SUCCESSION,
    SUCCESSION_STATUSES,
    Link,
    Memory,
    Proposal,
    Record,
    Tattoo,
    record_from,
)
from substrate.transfer.exports.incoming import Incoming
from substrate.transfer.exports.selection import SHARED_KINDS

R = TypeVar("R", bound=Record)


def afresh(record: R) -> R:
    """The same record in its present state, for this ledger to vouch for."""
    own = Record.model_fields.keys() - {"id", *record.state._fields}
    return type(record)(**record.model_dump(exclude=own))


def known(graph: Graph, wanted: Sequence[Record | str]) -> dict[str, Record]:
    """Those that are here. A bare id is a memory's."""
    asked = [{"label": "Memory", "id": w} if isinstance(w, str) else {"label": w.labels[0], "id": w.id} for w in wanted]
    return {row["properties"]["id"]: record_from(*row) for row in graph.rows("known_records", records=asked)}


@dataclass
class CatchUp:
    incoming: Incoming
    projects: list[str] | None
    """All that a project's export may touch."""

    def links(self, links: list[Link], draft: Draft) -> Imported:
        memories = self._memories(draft, [end for link in links for end in (link.source, link.target)])
        rows = draft.graph.column("links_of_pairs", pairs=[[link.source, link.target] for link in links])
        here = {row["id"]: Link(**row) for row in rows}
        alike = {(link.source, link.relation, link.label, link.target) for link in here.values()}
        done = Imported()
        for link in links:
            source, target = memories.get(link.source), memories.get(link.target)
            if not source or not target or source is target:
                continue
            if link.id in here:
                self._follow_link(draft, here[link.id], link, target)
            elif (link.source, link.relation, link.label, link.target) not in alike:
                self._add_link(draft, afresh(link), source, target, done)
        return done

    def states(self, ids: list[str], draft: Draft) -> Imported:
        """What was archived, brought back, doubted or promoted there. Succession goes by its links."""
        for memory in self._memories(draft, ids).values():
            theirs = self.incoming.states[memory.id]
            movable = {memory.status, theirs.status} <= {*CURRENT, "archived"} and not isinstance(memory, Tattoo)
            rejected_here = memory.timeline()[0][1].status == "candidate" and memory.status == "archived"
            if self.projects:
                # With no times to go by, only an archiving is followed, and only once.
                if movable and theirs.status == "archived" and "archived" not in (memory.state_status or ()):
                    draft.change(memory, status="archived")
            elif movable and not rejected_here and self._changed_later(memory):
                draft.change(memory, status=theirs.status, tier=theirs.tier)
        return Imported()

    def _memories(self, draft: Draft, ids: list[str]) -> dict[str, Memory]:
        found = (memory for memory in known(draft.graph, list(set(ids))).values() if isinstance(memory, Memory))
        return {m.id: m for m in found if not self.projects or (m.project in self.projects and m.kind in SHARED_KINDS)}

    def _changed_later(self, ours: Record) -> bool:
        return self.incoming.changed_at.get(ours.id, "") > (ours.state_at or [""])[-1]

    def _follow_link(self, draft: Draft, ours: Link, theirs: Link, target: Memory) -> None:
        if self._changed_later(ours):
            draft.change(ours, status=theirs.status, valid_until=theirs.valid_until)
            state = self.incoming.states[target.id]
            if ours.relation in SUCCESSION and theirs.status == "archived" and target.status == "superseded":
                draft.change(target, status=state.status, valid_until=state.valid_until)

    def _add_link(self, draft: Draft, link: Link, source: Memory, target: Memory, done: Imported) -> None:
        link.valid_from = link.valid_from or source.valid_from
        if link.relation in LINEAGE and draft.graph.value("descends_from", id=target.id, ancestor=source.id):
            done.warn(f"{source.id} and {target.id} descend from each other in opposite ways; ours was kept.")
            return
        if (
            link.relation in SUCCESSION
            and link.status == "active"
            and not self._retire(draft, link, source, target, done)
        ):
            return
        doubted_here = draft.state(target).status in ("corrected", "suspect")
        unaware = target.id in self.incoming.states and self.incoming.states[target.id].status == "active"
        if link.relation == "derived_from" and doubted_here and unaware and draft.state(source).status == "active":
            draft.change(source, status="active" if isinstance(source, Tattoo) else "suspect")
        draft.add(link)
        done.count("links")

    def _retire(self, draft: Draft, link: Link, new: Memory, old: Memory, done: Imported) -> bool:
        """Whether the link may be made."""
        status, theirs = draft.state(old).status, self.incoming.states.get(old.id)
        if not theirs or theirs.status not in SUCCESSION_STATUSES:
            return False
        if status in SUCCESSION_STATUSES:
            ours = draft.graph.value("current_version", id=old.id)
            if ours and ours != new.id and not draft.graph.value("descends_from", id=ours, ancestor=new.id):
                self._flag_fork(draft, new, ours, done)
            return not ours
        if isinstance(old, Tattoo):
            return False
        if new.status == "candidate":
            _wait_with(draft, new, f"{new.id} {link.relation} {old.id}", old)
            return False
        derived = lineage.dependants(draft, old, but=new.id) if theirs.status == "corrected" else []
        draft.change(old, status=theirs.status, valid_until=min(old.valid_until, theirs.valid_until))
        for memory in (m for m in derived if m.id not in self.incoming.states and not isinstance(m, Tattoo)):
            draft.change(memory, status="suspect")
        done.count("superseded")
        return True

    def _flag_fork(self, draft: Draft, new: Memory, ours: str, done: Imported) -> None:
        """Each side revised one memory. What now stands of the two is linked, and so goes on the agenda."""
        successors = {link.target: link.source for link in self.incoming.links if link.relation in SUCCESSION}
        theirs = new.id
        while theirs in successors:
            theirs = successors[theirs]
        sides = [m for m in self._memories(draft, [theirs, ours]).values() if not isinstance(m, Tattoo)]
        differ = len({memory.content for memory in sides if memory.status in CURRENT}) == 2
        drafted = any(isinstance(r, Link) and {r.source, r.target} == {theirs, ours} for r in draft.added)
        if differ and not drafted and not draft.graph.column("links_between", source=theirs, target=ours):
            draft.add(Link(source=theirs, relation="contradicts", target=ours, valid_from=draft.now))
            done.warn(f"{theirs} and {ours} are two revisions of one memory; both stand, and are on the agenda.")


def _wait_with(draft: Draft, new: Memory, entry: str, old: Memory) -> None:
    """A held memory retires its predecessor only when it is accepted."""
    for proposal in (Proposal(**properties) for properties in draft.graph.column("open_proposals")):
        if (
            new.id in proposal.adds
            and not proposal.replaces
            and old.status in CURRENT
            and proposal.id not in draft.changed
        ):
            draft.change(proposal, status="archived")
            draft.add(
                Proposal(
                    status="candidate",
                    replaces=[entry],
                    **proposal.model_dump(include={"agent", "why", "adds", "archives"}),
                )
            )
