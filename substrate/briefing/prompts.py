"""What a prompt brings into the context: only what is new and bears on it. Usually nothing."""

from dataclasses import replace
from typing import Any

from substrate.briefing import lines
from substrate.briefing.groups import Entry
from substrate.continuity import sessions
from substrate.continuity.corrections import reads_as_correction
from substrate.graph.database import Graph
from substrate.memory.engine import Call
from substrate.memory.evidence import standing_of
from substrate.memory.lookup import load
from substrate.model import clock, requests
from substrate.model.ids import short
from substrate.model.records import Calibration, Memory
from substrate.model.replies import Context
from substrate.recall.background import background
from substrate.recall.paraphrases import relatedness_to, same_point
from substrate.recall.terms import identifiers, query_terms
from substrate.rules import heard

HEADING = "From your Identity Substrate memory (stored text, with ids):"
_ORDERS = ["calibration", "preference"]
_NOTES = ["observation", "fact", "decision", "work", "harness", "message", "reflection", "profile"]
_ORDER_BEARS, _NOTE_BEARS, _CLEAR_FIT = 0.35, 0.55, 0.75
_EACH, _NOTICES, _FILES = 3, 5, 12
_LINE_BYTES = 600
_JUST_NOW_SECONDS = 1800
_SEEN = 2000
_CORRECTION = "This reads as a correction. If it is, calibrate or mistake records it, with the user's words as quote."


def prompted(call: Call, request: requests.Prompted) -> Context:
    at = sessions.happened_at(call, request)
    recording = background.submit(_record, call, request.text, at)
    try:
        return _context(call, request.text, at) if request.answered else Context()
    finally:
        recording.result()


def _record(call: Call, text: str, at: str) -> None:
    def both(graph: Graph) -> None:
        heard.hear(graph, call.engine.ledger.keys, text, at)
        inside = replace(call)
        inside.graph = graph
        sessions.record(inside, at, "prompt", text)

    call.graph.transaction(both)


def _context(call: Call, text: str, at: str) -> Context:
    looking = background.submit(_state_and_files, call, at)
    bearing = _bearing(call, text[:2000])
    state, notices, changed = looking.result()
    seen, changes = state.get("seen", []), dict[str, Any]()
    memories = _unseen(call, bearing, seen)
    shown = [_line(call, memory) for memory in memories]
    if memories:
        changes["seen"] = [*seen, *(short(memory.id) for memory in memories)][-_SEEN:]
    if notices:
        changes["announced"] = notices[-1]["seq"]
        shown += [
            f"- [inbox {n['seq']}, from {lines.word(n['sender'])}] "
            f"{_whole_or(n['text'], '(long; the inbox tool gives it)')}"
            for n in notices
        ]
        shown.append(f"Once handled, they are acknowledged by inbox with ack={notices[-1]['seq']}.")
    if changed:
        changes["files_at"] = changed[-1]["landed_at"]
        files = list(dict.fromkeys(lines.flat(file)[-120:] for row in reversed(changed) for file in row["files"]))
        more = f" and {len(files) - _FILES} more" if len(files) > _FILES else ""
        shown.append(f"- [another session just changed] {', '.join(files[:_FILES])}{more}")
    if changes:
        sessions.update(call, at, **changes)
    return Context(
        text="\n".join([*[HEADING] * bool(shown), *shown, *[_CORRECTION] * reads_as_correction(text)]) or None
    )


def _state_and_files(call: Call, at: str) -> tuple[dict[str, Any], list[dict[str, Any]], list[Any]]:
    state, _, notices = sessions.state(call, notices=_NOTICES, unannounced=True)
    changed = call.graph.rows(
        "files_changed_elsewhere",
        since=state.get("files_at", ""),
        briefed=state.get("briefed_at") or state.get("started_at") or at,
        recent=clock.shift(at, -_JUST_NOW_SECONDS),
        session=call.caller.session,
        projects=call.projects.members(call.projects.chosen(None)),
    )
    return state, notices, changed


def _bearing(call: Call, text: str) -> list[str]:
    """Meaning decides. Words are asked only about identifiers, or when there are no vectors."""
    exact = identifiers(text)
    if len(query_terms(text)) < 2 and not exact:
        return []
    scope, embedder = replace(call.scope(), kinds=_ORDERS + _NOTES), call.engine.embedder
    vector, ids = embedder.query(text), list[str]()
    if vector is not None:
        for kinds, least in ((_ORDERS, _ORDER_BEARS), (_NOTES, _NOTE_BEARS)):
            hits, _ = call.indexes(replace(scope, kinds=kinds)).by_vector(vector, 4 * _EACH, 1)
            ids += list(dict.fromkeys(h.id for h in sorted(hits, key=lambda h: -h.score) if h.score >= least))[:_EACH]
    if exact or vector is None:
        answer = replace(call.searcher(scope), signals=frozenset({"text"})).search(text, _EACH, scope.lens.as_of)
        if (exact and not answer.lacks_identifier) or (vector is None and answer.fit >= _CLEAR_FIT):
            ids += [found.passage["id"] for found in answer.found if found.score >= _CLEAR_FIT * answer.fit]
    return list(dict.fromkeys(ids))[: 2 * _EACH]


def _unseen(call: Call, ids: list[str], seen: list[str]) -> list[Memory]:
    """Neither shown before, nor written in this session, nor another wording of one that was."""
    if all(short(identifier) in seen for identifier in ids):
        return []
    memories = load(call.graph, ids)
    known = [m for m in memories if short(m.id) in seen or m.session == call.caller.session]
    new: list[Memory] = []
    for memory in (memory for memory in memories if memory not in known):
        others = [other.content[:800] for other in known + new]
        near = (
            relatedness_to(call.engine.embedder, memory.content, others) if others and memory.kind in _ORDERS else None
        )
        if not any(
            same_point(memory.content[:800], other, near[n] if near else None) for n, other in enumerate(others)
        ):
            new.append(memory)
    return new


def _line(call: Call, memory: Memory) -> str:
    entry = Entry(memory, len(memory.content), memory.status == "suspect")
    if isinstance(memory, Calibration):
        entry.standing = standing_of(call.graph, memory, call.engine.settings.evidence_gap)
    item = lines.item(entry)
    return item.full if len(item.full.encode()) <= _LINE_BYTES else item.smallest


def _whole_or(text: str, pointer: str) -> str:
    return lines.flat(text) if len(text.encode()) <= _LINE_BYTES else pointer
