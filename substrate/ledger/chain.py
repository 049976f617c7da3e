"""Drafting a write and appending it to an identity's hash chain. `Ledger.commit` is the only writer of history."""

import json
import logging
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict, TypeVar, Unpack, cast

from substrate.graph.database import Graph
from substrate.graph.versions import Versions
from substrate.ledger.canonical import ChainRoot, EventEntry, LedgerEvent, canonical, event_hash, record_digest
from substrate.ledger.keys import EVENT, Anchor, Anchors, Keyring, Signer, seal_is_intact, seal_rules
from substrate.ledger.verify import ADOPT, Properties
from substrate.model import clock
from substrate.model.amendments import Amendment, Values
from substrate.model.errors import SubstrateError
from substrate.model.kinds import Relation
from substrate.model.records import (
    LINK,
    Agent,
    Authorship,
    AuthorshipChanges,
    Link,
    Memory,
    Record,
    State,
    state_properties,
)
from substrate.model.requests import Caller

R = TypeVar("R", bound=Record)
_LINK_FIELDS = ("relation", "source", "target")
"""A relationship holds these as its type and its ends, and not as properties."""
FORMAT = 1
_ID = re.compile(r'"([0-9a-f]{16})"')
_EVENTS_SEARCHED, _IDS_SOUGHT = 200, 100
"""Beyond either limit, a repeated write is made again rather than checked."""
_log = logging.getLogger(__name__)


class _StateChange(TypedDict):
    """A row for `change_memories`, `change_links` (which needs `source`) or `change_records` (which needs `label`)."""

    id: str
    state: Mapping[str, object]
    source: NotRequired[str]
    label: NotRequired[str]


def store(graph: Graph, records: Iterable[tuple[Sequence[str], Properties]]) -> None:
    """Each record is given as its labels and its properties."""
    nodes, links = [], []
    for labels, properties in records:
        if LINK in labels:
            own = {name: value for name, value in properties.items() if name not in _LINK_FIELDS}
            relation, source, target = (properties[name] for name in _LINK_FIELDS)
            links.append({"type": relation.upper(), "source": source, "target": target, "properties": own})
        else:
            nodes.append({"labels": list(labels), "properties": properties})
    if nodes:
        graph.defer("add_records", records=nodes)
    if links:
        graph.rows("add_links", links=links)


def _source(record: Record) -> EventEntry:
    """No index holds a link's id, so its entry says where to find it."""
    return {"source": record.source} if isinstance(record, Link) else {}


class Draft:
    """What one write adds and changes. `graph` is its transaction, which holds the identity's write lock."""

    def __init__(self, graph: Graph, now: str, write: "Write", rules: list[Properties] | None = None) -> None:
        self.caller = write.caller
        self._heard_at = write.heard_at
        self.rules = rules
        """The stored rules, or None when they are damaged."""
        self.reseal = False
        self.refusals: list[str] = []
        self.attested: list[EventEntry] = []
        """Entries for what the operator's write does to the graph itself: an erasure, an accepted edit, an undo."""
        self.graph = graph
        self.now = now
        self.added: list[Record] = []
        self.changed: dict[str, tuple[Record, State]] = {}
        self.amendments: dict[str, tuple[Memory, Values]] = {}

    def __bool__(self) -> bool:
        return bool(self.added or self.changed or self.amendments or self.refusals or self.reseal or self.attested)

    @property
    def memories(self) -> list[Memory]:
        return [record for record in self.added if isinstance(record, Memory)]

    @property
    def amended(self) -> list[Memory]:
        """The amended memories, with their new values."""
        return [memory.model_copy(update=values) for memory, values in self.amendments.values()]

    def authorship(self, quote: str | None = None, **others: Unpack[AuthorshipChanges]) -> Authorship:
        """The fields that say who wrote a new memory, and when."""
        return {**self.caller.authorship(self.now, quote, heard=bool(self._heard_at(quote))), **others}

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

    def amend(self, memory: Memory, **values: Any) -> None:
        """Change a stored memory's project or weight. It takes the operator, but for `Amendment.only_files`."""
        differing = {name: value for name, value in values.items() if getattr(memory, name) != value}
        if differing:
            self.amendments[memory.id] = (memory, cast(Values, differing))

    def state(self, record: Record) -> State:
        return self.changed[record.id][1] if record.id in self.changed else record.state

    def apply(self, seq: int, at: str) -> list[EventEntry]:
        """Write it to the graph, and return the entries of its event."""
        entries = list(self.attested)
        stored = []
        for record in self.added:
            record.event, record.recorded_at = seq, at
            properties, labels = record.properties(), record.labels or (LINK,)
            digest = record_digest(labels, properties)
            entry = EventEntry(add=record.id, type=labels[-1], digest=digest, state=record.state)
            entries.append(entry | _source(record))
            stored.append((labels, properties))
        store(self.graph, stored)
        self._apply_changes(at)
        entries += [
            EventEntry(change=record.id, state=state) | _source(record) for record, state in self.changed.values()
        ]
        entries += self._apply_amendments(at)
        return entries + [EventEntry(refused=rule) for rule in self.refusals]

    def _apply_amendments(self, at: str) -> list[EventEntry]:
        entries, changes = [], []
        for memory, after in self.amendments.values():
            before = cast(Values, {name: getattr(memory, name) for name in after})
            amendments = [*(memory.amendments or ()), Amendment(at, before, after).text()]
            changes.append(_StateChange(id=memory.id, state={**after, "amendments": amendments}))
            entries.append(EventEntry(amend=memory.id, before=before, after=after))
        if changes:
            self.graph.rows("change_memories", changes=changes)
        return entries

    def _apply_changes(self, at: str) -> None:
        batches: dict[str, list[_StateChange]] = {}
        for record, state in self.changed.values():
            change = _StateChange(id=record.id, state=state_properties([*record.timeline(), (at, state)]))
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


@dataclass(frozen=True)
class Write:
    caller: Caller
    operation: str
    key: str
    request: str
    """The request in canonical form, which is how a repeated write is recognised."""
    heard_at: Callable[[str | None], str | None] = lambda _: None
    """When the prompt hook last saw the person type a quote."""
    once_locked: Callable[[Versions], None] = lambda _: None
    """Called once the write lock is held, before anything is drafted."""
    before_commit: Callable[[], object] = lambda: None
    """Called when all of a write is sent, and only the wait for its commit is left."""
    once_committed: Callable[[Versions, Versions], None] = lambda before, after: None
    """Called with the versions before and after a write that stored something."""


class _Tail:
    """The events that one transaction appends."""

    def __init__(self, seq: int, previous: str | None, at: str | None, now: str) -> None:
        self.head = Anchor(seq, previous or "")
        # Record time never runs backwards, whatever the machine's clock does.
        self.at = max(now, clock.shift(at, 1e-6)) if at else now
        self.events: list[LedgerEvent] = []

    def append(self, signer: Signer, operation: str, entries: Draft | list[EventEntry], session: str) -> None:
        seq = self.head.seq + 1
        event: LedgerEvent = {
            "format": FORMAT,
            "seq": seq,
            "previous": self.head.hash,
            "at": self.at,
            "operation": operation,
            "key": signer.public,
            "session": session,
            "entries": canonical(entries.apply(seq, self.at) if isinstance(entries, Draft) else entries),
        }
        self.head = Anchor(seq, event_hash(event))
        self.events.append(event | {"hash": self.head.hash, "signature": signer.sign(EVENT, self.head.hash)})


def _is_still_true(graph: Graph, seq: int, reply: str, head: int) -> bool:
    """Whether the reply to the write of event `seq` holds: nothing that it wrote or named has changed since."""
    if seq == head:
        return True
    if not 0 < head - seq <= _EVENTS_SEARCHED:
        return False
    ids = set(_ID.findall(reply))
    for _, entries in graph.rows("entries_of_events", seqs=[seq]):
        ids |= {entry[verb] for entry in json.loads(entries) for verb in ("add", "change", "amend") if verb in entry}
    return len(ids) <= _IDS_SOUGHT and bool(graph.value("left_as_they_were", ids=sorted(ids), seq=seq))


class Ledger:
    def __init__(self, keys: Keyring, anchors: Anchors, now: Callable[[], str] = clock.now) -> None:
        self.keys = keys
        self.anchors = anchors
        self.now = now

    def commit(
        self,
        graph: Graph,
        write: Write,
        compose: Callable[[Draft], str],
        index: Callable[[Draft], None],
    ) -> str:
        """Store what `compose` drafts, its event and its reply in one transaction, and return the reply.

        `index` runs in that transaction once the records exist. A retry gets its first reply, and so does a write that
        is identical to the session's previous one, while that reply is still true.
        """
        caller = write.caller
        signer = self.keys.operator(caller.passphrase) if caller.operator else self.keys.agent(caller.author)
        marks = {
            "call": self.keys.blind(write.key),
            "session": caller.session,
            "request": self.keys.blind(canonical([caller.author, caller.project_key, write.operation, write.request])),
        }

        def work(tx: Graph) -> tuple[str, Callable[[], None] | None]:
            heads, seen = self.anchors.seen(graph.identity)
            anchor = heads[-1] if heads else None
            (head,) = tx.rows("lock_head", anchored=anchor.seq if anchor else 0, signer=signer.public, **marks)
            before = Versions(*head["versions"])
            write.once_locked(before)
            if head["reply"] is not None:
                return head["reply"], None
            if head["repeated"]:
                seq, first_reply = head["repeated"]
                if _is_still_true(tx, seq, first_reply, head["seq"]):
                    return first_reply, None
            if head["adopting"]:
                raise SubstrateError(
                    "ADOPTION_UNFINISHED",
                    "an import or restore into this identity is under way or was cut off; wait, or run it again",
                )
            self._require_our_chain(graph.identity, head["operator"])
            sound = seal_is_intact(self.keys, graph.identity, head, seen)
            draft = Draft(tx, self.now(), write, head["rules"] if sound else None)
            reply = compose(draft)
            if not draft:
                return reply, None
            tail = _Tail(head["seq"], head["hash"], head["at"], draft.now)
            newcomer = not head["enrolled"] and not caller.operator
            self._introduce(tx, tail, write, Agent(id=signer.public, name=caller.author) if newcomer else None)
            tail.append(signer, write.operation, draft, self.keys.blind(caller.session))
            index(draft)
            sealed = head["seal"]
            if seen and not sound:
                # The stored seal may be the part that was tampered with.
                _, sealed = seen
            if draft.reseal or (sound and not head["seq"]):
                sealed = seal_rules(self.keys, graph.identity, tx.rows("rulebook")[0]["rules"])
            # A refused write must be judged afresh when it is sent again.
            kept = marks | {"request": None} if draft.refusals else marks
            about = {"operator": self.keys.operator_public, "seal": sealed, "agent": caller.author}
            tx.defer("append_events", events=tail.events, reply=reply, **about, **kept)
            ((versions,),) = tx.send_deferred()
            lost = anchor if anchor and anchor.hash != head["anchored"] else None

            def finish() -> None:
                write.once_committed(before, Versions(*versions))
                self.anchors.advance(graph.identity, tail.head, lost, sealed)

            write.before_commit()
            return reply, finish

        reply, finish = graph.transaction(work)
        try:
            if finish:
                finish()
        except OSError:
            _log.exception("the write is committed, but its anchor could not be saved")
        return reply

    def choice(self, graph: Graph, key: str) -> str | None:
        """What `keep_choice` saved during an earlier attempt at the call with this key."""
        choice: str | None = graph.value("chosen_by_call", key=self.keys.blind(f"{key}/choice"))
        return choice

    def keep_choice(self, graph: Graph, key: str, choice: str) -> None:
        """Save the target that a call picked, since its own writes would make a retry pick another."""
        graph.write("keep_choice_of_call", key=self.keys.blind(f"{key}/choice"), choice=choice, at=self.now())

    def take_over(
        self, graph: Graph, last: Mapping[str, Any], redactions: tuple[Signer, list[EventEntry]] | None = None
    ) -> None:
        """Go on from the `last` event of a chain that another home wrote, with this home's keys.

        `redactions` are the operator's key, and the entries for the records that came here without their secrets.
        """
        keys = self.keys

        def work(tx: Graph) -> Anchor:
            tail = _Tail(last["seq"], last["hash"], last["at"], self.now())
            tail.append(keys.service, ADOPT, [self._root()], "")
            if redactions:
                tail.append(redactions[0], "erase", redactions[1], "")
            tx.rows("hold_writers")
            sealed = seal_rules(keys, graph.identity, tx.rows("rulebook")[0]["rules"])
            marks = {"call": tail.head.hash, "session": ADOPT, "request": None, "reply": "{}", "agent": ADOPT}
            tx.rows("append_events", events=tail.events, operator=keys.operator_public, seal=sealed, **marks)
            return tail.head

        self.anchors.reset(graph.identity, graph.transaction(work))

    def _root(self) -> EventEntry:
        keys = self.keys
        root = ChainRoot(operator=keys.operator_public, service=keys.service.public, certificate=keys.certificate)
        return {"root": root}

    def _introduce(self, tx: Graph, tail: _Tail, write: Write, newcomer: Agent | None) -> None:
        """Append the chain's first event if it has none, and enrol an agent that writes for the first time."""
        keys = self.keys
        if tail.head.seq == 0:
            tail.append(keys.service, "genesis", [self._root()], "")
        if newcomer:
            enrolment = Draft(tx, tail.at, write)
            enrolment.add(newcomer)
            tail.append(keys.service, "enrol", enrolment, "")
            tx.rows("void_catalog")

    def _require_our_chain(self, identity: str, operator: str | None) -> None:
        if operator not in (None, self.keys.operator_public):
            raise SubstrateError(
                "FOREIGN_LEDGER",
                f"the ledger of {identity!r} was started with another home's keys, so a write from here would not "
                "verify; run `substrate down` and copy that home's keys/ folder into this one. If those keys are lost, "
                "`substrate restore --merge` with a backup of it hands it to this home",
            )
