"""Reading and adding what sessions have said of a memory."""

from typing import Any

from substrate.graph.database import Graph
from substrate.ledger.draft import Draft
from substrate.memory.engine import Call
from substrate.model import ladder
from substrate.model.records import Calibration, Evidence, Memory, Standing


def evidence_for(graph: Graph, identifier: str) -> list[Evidence]:
    return [Evidence(**properties) for properties in graph.column("evidence_for", id=identifier)]


def standing_of(graph: Graph, calibration: Calibration, gap: float) -> Standing:
    return ladder.standing(calibration, evidence_for(graph, calibration.id), gap)


def attest(call: Call, draft: Draft, subject: Memory, **fields: Any) -> list[Evidence]:
    """Add a piece of evidence, unless it repeats this session's last. Return all that there now is."""
    known = evidence_for(draft.graph, subject.id)
    caller = call.caller
    new = Evidence(subject=subject.id, session=caller.session, agent=caller.author, recorded_at=draft.now, **fields)
    last = next((piece for piece in reversed(known) if piece.session == new.session), None)
    if last and new.outcome in ("held", "failed", "backs", "retires") and _claim(last) == _claim(new):
        return known
    return [*known, draft.add(new)]


def _claim(piece: Evidence) -> tuple[object, ...]:
    return piece.outcome, piece.prompted, piece.under_pressure
