"""What one write adds and changes, gathered before it becomes an event."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from substrate.graph.database import Graph
from substrate.ledger.canonical import record_digest
from substrate.model.records import LINK, Link, Memory, Record, Relation, State, state_properties

R = TypeVar("R", bound=Record)
_SHOWN_BY_THE_LINK_ITSELF = ("relation", "source", "target")


def store(graph: Graph, records: Iterable[tuple[Sequence[str], dict[str, Any]]]) -> None:
    """Each is its labels and its properties."""
    nodes, links = [], []
    for labels, properties in records:
        if LINK in labels:
            own = {name: value for name, value in properties.items() if name not in _SHOWN_BY_THE_LINK_ITSELF}
            relation, source, target = (properties[name] for name in _SHOWN_BY_THE_LINK_ITSELF)
            links.append({"type": relation.upper(), "source": source, "target": target, "properties": own})
        else:
            nodes.append({"labels": list(labels), "properties": properties})
    if nodes:
        graph.rows("add_records", records=nodes)
    if links:
        graph.rows("add_links", links=links)


class Draft:
    """`graph` is the write's transaction, in which no other write to this identity can interleave."""

    def __init__(self, graph: Graph, now: str, rules: list[dict[str, Any]] | None = None) -> None:
        self.rules = rules
        """The stored rules, or None when they are damaged."""
        self.reseal = False
        self.refusals: list[str] = []
        self.attested: list[dict[str, Any]] = []
        """Entries for what the operator's write does to the graph itself: an erasure, or an accepted edit."""
        self.graph = graph
        self.now = now
        self.added: list[Record] = []
        self.changed: dict[str, tuple[Record, State]] = {}

    def __bool__(self) -> bool:
        return bool(self.added or self.changed or self.refusals or self.reseal or self.attested)

    @property
    def memories(self) -> list[Memory]:
        return [record for record in self.added if isinstance(record, Memory)]

    def add(self, record: R) -> R:
        self.added.append(record)
        return record

    def link(self, source: Memory, relation: Relation, target: Memory) -> Link:
        since = min(self.now, source.valid_from)
        return self.add(Link(source=source.id, relation=relation, target=target.id, valid_from=since))

    def change(self, record: Record, **state: Any) -> None:
        if any(record is added for added in self.added):
            for name, value in state.items():
                setattr(record, name, value)
        elif (changed := self.state(record)._replace(**state)) != self.state(record):
            self.changed[record.id] = (record, changed)

    def state(self, record: Record) -> State:
        return self.changed[record.id][1] if record.id in self.changed else record.state

    def apply(self, seq: int, at: str) -> list[dict[str, Any]]:
        """Write it to the graph, and return the entries of its event."""
        entries = list(self.attested)
        stored = []
        for record in self.added:
            record.event, record.recorded_at = seq, at
            properties, labels = record.properties(), record.labels or (LINK,)
            digest = record_digest(labels, properties)
            entries.append({"add": record.id, "type": labels[-1], "digest": digest, "state": record.state})
            stored.append((labels, properties))
        store(self.graph, stored)
        self._apply_changes(at)
        entries += [{"change": record.id, "state": state} for record, state in self.changed.values()]
        return entries + [{"refused": rule} for rule in self.refusals]

    def _apply_changes(self, at: str) -> None:
        batches: dict[str, list[dict[str, Any]]] = {}
        for record, state in self.changed.values():
            change = {"id": record.id, "state": state_properties([*record.timeline(), (at, state)])}
            if isinstance(record, Link):
                query = "change_links"
                change["source"] = record.source
            elif isinstance(record, Memory):
                query = "change_memories"
            else:
                query = "change_records"
                change["label"] = record.labels[0]
            batches.setdefault(query, []).append(change)
        for query, changes in batches.items():
            self.graph.rows(query, changes=changes)
