"""Appending to an identity's hash chain. `Ledger.commit` is the only way that history is written."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from substrate.graph.database import Graph
from substrate.ledger import seal
from substrate.ledger.anchors import Anchor, Anchors
from substrate.ledger.canonical import canonical, event_hash
from substrate.ledger.draft import Draft
from substrate.ledger.keys import EVENT, Keyring, Signer
from substrate.ledger.verify import ADOPT
from substrate.model import clock
from substrate.model.caller import Caller
from substrate.model.errors import SubstrateError
from substrate.model.records import Agent

FORMAT = 1
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Write:
    caller: Caller
    operation: str
    key: str
    request: str
    """The request in canonical form, by which a repeat is known."""


class _Tail:
    """The events that one transaction appends."""

    def __init__(self, seq: int, previous: str | None, at: str | None, now: str) -> None:
        self.head = Anchor(seq, previous or "")
        # Record time never runs backwards, whatever the machine's clock does.
        self.at = max(now, clock.shift(at, 1e-6)) if at else now
        self.events: list[dict[str, Any]] = []

    def append(self, signer: Signer, operation: str, entries: Draft | list[dict[str, Any]], session: str) -> None:
        seq = self.head.seq + 1
        event = {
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

        `index` runs in that transaction once the records exist. A repeated write gets its first reply.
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
            if head["reply"] is not None:
                return head["reply"], None
            if head["adopting"]:
                raise SubstrateError(
                    "ADOPTION_UNFINISHED",
                    "an import or restore into this identity is under way or was cut off; wait, or run it again",
                )
            self._require_our_chain(graph.identity, head["operator"])
            sound = seal.intact(self.keys, graph.identity, head, seen)
            draft = Draft(tx, self.now(), head["rules"] if sound else None)
            reply = compose(draft)
            if not draft:
                return reply, None
            tail = _Tail(head["seq"], head["hash"], head["at"], draft.now)
            newcomer = not head["enrolled"] and not caller.operator
            self._introduce(tx, tail, Agent(id=signer.public, name=caller.author) if newcomer else None)
            tail.append(signer, write.operation, draft, self.keys.blind(caller.session))
            index(draft)
            sealed = head["seal"] if sound or not seen else seen[1]
            if draft.reseal or (sound and not head["seq"]):
                sealed = seal.seal(self.keys, graph.identity, tx.rows("rulebook")[0]["rules"])
            # A refused write must be judged afresh when it is sent again.
            kept = marks | {"request": None} if draft.refusals else marks
            about = {"operator": self.keys.operator_public, "seal": sealed, "agent": caller.author}
            tx.rows("append_events", events=tail.events, reply=reply, **about, **kept)
            lost = anchor if anchor and anchor.hash != head["anchored"] else None
            return reply, partial(self.anchors.advance, graph.identity, tail.head, lost, sealed)

        reply, anchor = graph.transaction(work)
        try:
            if anchor:
                anchor()
        except OSError:
            _log.exception("the write is committed, but its anchor could not be saved")
        return reply

    def take_over(self, graph: Graph, last: Mapping[str, Any]) -> None:
        """Go on from the `last` event of a chain that another home wrote, with this home's keys."""
        keys = self.keys

        def work(tx: Graph) -> Anchor:
            tail = _Tail(last["seq"], last["hash"], last["at"], self.now())
            tail.append(keys.service, ADOPT, [self._root()], "")
            tx.rows("hold_writers")
            sealed = seal.seal(keys, graph.identity, tx.rows("rulebook")[0]["rules"])
            marks = {"call": tail.head.hash, "session": ADOPT, "request": None, "reply": "{}", "agent": ADOPT}
            tx.rows("append_events", events=tail.events, operator=keys.operator_public, seal=sealed, **marks)
            return tail.head

        self.anchors.reset(graph.identity, graph.transaction(work))

    def _root(self) -> dict[str, Any]:
        keys = self.keys
        return {
            "root": {"operator": keys.operator_public, "service": keys.service.public, "certificate": keys.certificate}
        }

    def _introduce(self, tx: Graph, tail: _Tail, newcomer: Agent | None) -> None:
        keys = self.keys
        if tail.head.seq == 0:
            tail.append(keys.service, "genesis", [self._root()], "")
        if newcomer:
            enrolment = Draft(tx, tail.at)
            enrolment.add(newcomer)
            tail.append(keys.service, "enrol", enrolment, "")

    def _require_our_chain(self, identity: str, operator: str | None) -> None:
        if operator not in (None, self.keys.operator_public):
            raise SubstrateError(
                "FOREIGN_LEDGER",
                f"the ledger of {identity!r} was started with another home's keys, so a write from here would not "
                "verify; run `substrate down` and copy that home's keys/ folder into this one. If those keys are lost, "
                "`substrate restore --merge` with a backup of it hands it to this home",
            )
