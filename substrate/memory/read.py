"""One memory in full."""

from substrate.memory.engine import Call
from substrate.memory.evidence import evidence_for
from substrate.memory.lookup import first_lines, load_one
from substrate.model import ladder, limits, requests
from substrate.model.clock import open_ended
from substrate.model.records import CURRENT, SUCCESSION_STATUSES, Calibration, Link, Memory
from substrate.model.replies import EvidenceView, LinkDetail, MemoryView, StateChange, Version

_LINKS = 50
_VERSIONS = 15
_INTERNAL = ("thread_id", "position", "import_key", "pattern_id", "occasion_session", "occasion_at", "was_regressed")


def read(call: Call, request: requests.Read) -> MemoryView:
    graph = call.graph
    memory = load_one(graph, request.id)
    if memory.tier != "long" and memory.status in CURRENT and not request.offset:
        call.engine.uses.count(graph.identity, [memory.id], call.engine.now())
    (around,) = graph.rows("some_links_of", id=memory.id, limit=_LINKS)
    links = [_seen_from(memory, Link(**link)) for link in around["links"][:_LINKS] if link["status"] == "active"]
    links.sort(key=lambda link: (link.valid_from, link.link_id))
    texts = first_lines(graph, [link.id for link in links]) or {}
    for link in links:
        link.text = texts.get(link.id)
    versions = graph.column("versions", id=memory.id, limit=_VERSIONS)
    evidence, gap = evidence_for(graph, memory.id), call.engine.settings.evidence_gap
    end = request.offset + limits.READ_CHARACTERS
    shown = MemoryView.model_fields.keys() - {"content", "project", "valid_until"}
    return MemoryView(
        **memory.model_dump(include=shown),
        content=memory.content[request.offset : end],
        next_offset=end if end < len(memory.content) else None,
        details={name: value for name, value in memory.details().items() if name not in _INTERNAL} or None,
        project=call.projects.name(memory.project),
        valid_until=open_ended(memory.valid_until),
        successor=graph.value("current_version", id=memory.id) if memory.status in SUCCESSION_STATUSES else None,
        history=[Version(**version | {"valid_until": open_ended(version["valid_until"])}) for version in versions],
        changes=_changes(call, memory),
        evidence=[EvidenceView.model_validate(e, from_attributes=True) for e in evidence[-_VERSIONS:]] or None,
        standing=ladder.standing(memory, evidence, gap) if isinstance(memory, Calibration) else None,
        priority=ladder.priority(memory, evidence, gap) if isinstance(memory, Calibration) else None,
        sources=around["sources"],
        links=links,
        links_left_out=max(0, around["total"] - _LINKS) or None,
    )


def _seen_from(memory: Memory, link: Link) -> LinkDetail:
    incoming = link.target == memory.id
    return LinkDetail(
        relation=link.label or link.relation,
        id=link.source if incoming else link.target,
        incoming=incoming or None,
        link_id=link.id,
        valid_from=link.valid_from,
        valid_until=open_ended(link.valid_until),
    )


def _changes(call: Call, memory: Memory) -> list[StateChange] | None:
    if not memory.state_at:
        return None
    reasons = {row["at"]: row["text"] for row in call.graph.rows("reasons", id=memory.id)}
    return [
        StateChange(
            at=at,
            status=state.status,
            tier=state.tier,
            valid_until=open_ended(state.valid_until),
            reason=reasons.get(at),
        )
        for at, state in memory.timeline()[1:][-_VERSIONS:]
    ]
