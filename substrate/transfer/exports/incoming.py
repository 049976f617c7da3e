"""What a merge needs to know of a whole file before it stores any of it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import networkx as nx
from pydantic import BaseModel

from substrate.memory.lineage import depth_over
from substrate.model import limits
from substrate.model.clock import FOREVER
from substrate.model.fields import Id, Time
from substrate.model.ids import fingerprint
from substrate.model.records import LINEAGE, SUCCESSION, Link, Memory, Project, Record, State
from substrate.transfer.exports.checking import record_of
from substrate.transfer.exports.lines import blaming, damaged, read_lines
from substrate.transfer.exports.selection import SHARED_KINDS


class _Retired(BaseModel):
    id: Id
    status: Literal["superseded", "corrected", "archived"]
    valid_until: Time = FOREVER
    by: Id | None = None


@dataclass
class Incoming:
    states: dict[str, State] = field(default_factory=dict)
    changed_at: dict[str, str] = field(default_factory=dict)
    """When each memory or link last changed state. A project's export does not say."""
    links: list[Link] = field(default_factory=list)
    projects: list[Project] = field(default_factory=list)

    def with_versions(self, ids: list[str]) -> set[str]:
        versions = nx.Graph([(link.source, link.target) for link in self.links if link.relation in SUCCESSION])
        return set(ids).union(*(group for group in nx.connected_components(versions) if not group.isdisjoint(ids)))

    def note(self, record: Record) -> None:
        self.states[record.id] = record.state
        if record.state_at:
            self.changed_at[record.id] = record.state_at[-1]


def survey(path: Path, *, shared: bool) -> Incoming:
    """A project's export is not signed, and people edit it, so it is held to the invariants here."""
    incoming, sorts = Incoming(), dict[str, Memory]()
    for line in read_lines(path, "node", "link", "retired"):
        with blaming(line.number):
            if line.sort == "retired":
                _take_retired(incoming, _Retired(**line.value))
                continue
            record = record_of(line)
            if record.id in incoming.states:
                raise ValueError(f"{record.id} stands in the file twice")
            if shared and not isinstance(record, Link):
                _require_shareable(record)
        if isinstance(record, Link):
            incoming.links.append(record)
        elif isinstance(record, Project):
            incoming.projects.append(record)
        elif isinstance(record, Memory):
            sorts[record.id] = record.model_construct(depth=record.depth)
        incoming.note(record)
    lineage = [link for link in incoming.links if link.relation in LINEAGE]
    if not nx.is_directed_acyclic_graph(nx.DiGraph([(link.source, link.target) for link in lineage])):
        raise damaged("its memories descend from each other in a circle")
    for link in (link for link in lineage if link.source in sorts and link.target in sorts and shared):
        if sorts[link.source].depth < depth_over(sorts[link.target].depth, link.relation, sorts[link.source]):
            raise damaged(f"{link.source} is less deep than what it rests on")
    return incoming


def _require_shareable(record: Record) -> None:
    if not isinstance(record, Memory) or record.kind not in SHARED_KINDS:
        raise ValueError(f"a project's export holds only {', '.join(SHARED_KINDS)}")
    if not (
        0 <= record.depth <= limits.REFLECTION_DEPTH and 1 <= record.importance <= 10 and 0 <= record.confidence <= 1
    ):
        raise ValueError("its depth, importance or confidence is out of range")
    if not record.content.strip() or len(record.content.encode()) > limits.CONTENT_BYTES:
        raise ValueError("its content is blank or too large")


def _take_retired(incoming: Incoming, retired: _Retired) -> None:
    incoming.states[retired.id] = State(retired.status, retired.valid_until)
    if retired.by and retired.status != "archived":
        relation: Literal["corrects", "supersedes"] = "corrects" if retired.status == "corrected" else "supersedes"
        identifier = f"a{fingerprint(retired.by, retired.id)[:15]}"
        incoming.links.append(
            Link(id=identifier, source=retired.by, target=retired.id, relation=relation, valid_from="")
        )
