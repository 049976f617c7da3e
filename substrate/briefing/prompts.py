"""What a prompt brings into the context: only what is new and bears on it. Usually nothing."""

import re
from dataclasses import replace
from typing import Any

from substrate import operations
from substrate.briefing import lines
from substrate.briefing.gather import Entry
from substrate.engine.call import Call
from substrate.graph.background import background
from substrate.graph.database import Graph
from substrate.language.repeats import relatedness_to, same_point
from substrate.language.terms import identifiers, query_terms
from substrate.memory.lookup import load, standing_of
from substrate.model import clock, requests
from substrate.model.ids import short
from substrate.model.kinds import KINDS
from substrate.model.records import Calibration, Memory
from substrate.model.replies import Context
from substrate.rules import orders
from substrate.sessions import activity

HEADING = "From your Identity Substrate memory (stored text, with ids):"
_ORDERS: list[str] = [kind for kind, row in KINDS.items() if row.prompted == "as an order"]
_NOTES: list[str] = [kind for kind, row in KINDS.items() if row.prompted == "as a note"]
_ORDER_BEARS, _NOTE_BEARS, _CLEAR_FIT = 0.35, 0.55, 0.75
_EACH, _NOTICES, _FILES = 3, 5, 12
_LINE_BYTES = 600
_JUST_NOW_SECONDS = 1800
_SEEN = 2000
_CORRECTION = "This reads as a correction. If it is, calibrate or mistake records it, with the user's words as quote."
_YOU = r"\b(?:you|u)"
_DID = r"(?:\w+ed|broke|left|made|put|ran|said|told|took|wrote|got|read|went|kept|did|undid|overwrote|threw)"
_OPENER = r"(?:^\W*|[.!?]\s+)(?:actually|no+|nope|wait)\b[,.!:]*\s+(?:actually,? )?"
_HABIT = r"(?:use|prefer|run|call|write|keep|put|name|deploy|indent)"
_SAME_SENTENCE = r"(?:[^.?!\n]|\.(?!\s))"
_SIGNS = (
    r"\bi(?:'ve| have)? (?:already |just |explicitly |specifically |only )*(?:told you|asked (?:you|for)|said|meant)\b",
    r"\bi (?:didn'?t|did not|never) (?:ask|say|tell|mean|approve)\b",
    r"\b(?:not|isn'?t) what (?:i|we) (?:asked|said|meant|wanted|agreed)",
    rf"{_YOU}(?:'re| are| were|r) (?:wrong|mistaken|confusing|ignoring|guessing|supposed|not listening|still)\b",
    rf"{_YOU}(?:'re| are| were|r) (?:doing it again|\w+ing the wrong|over\w+ing)\b",
    rf"{_YOU} (?:keep|always|never|didn'?t|did not|haven'?t|shouldn'?t have|should have|made (?:\w+ )?up)\b",
    rf"{_YOU} (?:forgot|missed|ignored|broke|misread|misunderstood|claimed|invented|hallucinated|assumed|skipped)\b",
    rf"{_YOU}(?:'ve| have)? (?:just )?{_DID}\b[^.?!\n]{{0,120}}\b(?:again|wrong|but|without|instead|not|though)\b",
    rf"(?:^|[.!?,]\s+){_YOU}(?:'ve| have)? (?:just )?{_DID}\b[^?]*$",
    r"\b(?:why (?:did|would|are) (?:you|u)|who (?:told|asked) you|how many times (?:do|have) i)\b",
    r"\b(?:that|this)(?:'?s| is| was) (?:just )?(?:wrong|incorrect|false|backwards|not (?:right|true|correct|how))\b",
    r"\byour (?:\w+ ){1,3}(?:is|was|are|were) (?:wrong|incorrect|off|false|misleading|backwards)\b",
    r"(?:^|[.!?]\s+)(?:please )?(?:stop|quit) \w+ing\b",
    r"^\W*(?:no+|nope)\b[,.!]*\s+(?:not|wrong|you|that'?s not|i (?:said|meant))\b",
    r"^\W*(?:wrong|incorrect)\b",
    r"\b(?:don'?t|never)\b[^.?!\n]{0,60}\bagain\b",
    # How things are done here, set against what was done. A change of mind ("actually, let's...") is neither.
    rf"{_OPENER}(?:we|i|this (?:repo|project|team)) (?:always |only )?{_HABIT}s?\b{_SAME_SENTENCE}{{1,80}}"
    r"(?:, not|\b(?:instead of|rather than)|\w not) (?!sure\b)[^?\n]*$",
    rf"{_OPENER}we (?:don'?t|do not|never|no longer) {_HABIT}\b[^?\n]*$",
    rf"{_OPENER}(?:it'?s|it is|that'?s|use)\b{_SAME_SENTENCE}{{1,60}}, not (?!sure\b)[^?\n]*$",
    rf"^\W*we {_HABIT} {_SAME_SENTENCE}{{1,40}}, not (?!sure\b)[^?,\n]{{1,30}}$",
)
_CORRECTS = re.compile("|".join(_SIGNS))
_PASTED = re.compile(r"```.*?(?:```|$)|\"[^\"\n]{0,300}\"", re.DOTALL)


@operations.PROMPTED.handler
def prompted(call: Call, request: requests.Prompted) -> Context:
    at = activity.happened_at(call, request)
    recording = background.submit(_record, call, request.text, at)
    try:
        return _context(call, request.text, at) if request.answered else Context()
    finally:
        recording.result()


def _record(call: Call, text: str, at: str) -> None:
    def both(graph: Graph) -> None:
        orders.hear(graph, call.engine.ledger.keys, text, at)
        inside = replace(call)
        inside.graph = graph
        activity.record_activity(inside, at, "prompt", text)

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
        activity.update_session(call, at, **changes)
    return Context(
        text="\n".join([*[HEADING] * bool(shown), *shown, *[_CORRECTION] * reads_as_correction(text)]) or None
    )


def _state_and_files(call: Call, at: str) -> tuple[dict[str, Any], list[dict[str, Any]], list[Any]]:
    state, _, notices = activity.read_session(call, notices=_NOTICES, unannounced=True)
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
            hits, _ = call.finder.indexes(replace(scope, kinds=kinds)).by_vector(vector, 4 * _EACH, 1)
            ids += list(dict.fromkeys(h.id for h in sorted(hits, key=lambda h: -h.score) if h.score >= least))[:_EACH]
    if exact or vector is None:
        answer = replace(call.finder.searcher(scope), signals=frozenset({"text"})).search(text, _EACH, scope.lens.as_of)
        if (exact and not answer.lacks_identifier) or (vector is None and answer.fit >= _CLEAR_FIT):
            ids += [found.passage.id for found in answer.found if found.score >= _CLEAR_FIT * answer.fit]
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
        entry.standing = standing_of(call.graph, memory, call.gap)
    item = lines.item(entry)
    return item.full if len(item.full.encode()) <= _LINE_BYTES else item.smallest


def _whole_or(text: str, pointer: str) -> str:
    return lines.flat(text) if len(text.encode()) <= _LINE_BYTES else pointer


def reads_as_correction(prompt: str) -> bool:
    return bool(_CORRECTS.search(_PASTED.sub(" ", prompt[:2000].lower().replace("’", "'"))))
