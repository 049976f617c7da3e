"""What a prompt brings into the context: only what is new and bears on it. Usually nothing."""

import re
from dataclasses import replace
from typing import NamedTuple

from substrate import operations
from substrate.briefing.bearing import ORDERS, OrderFinder
from substrate.briefing.gather import learned_elsewhere
from substrate.briefing.project_rules import ClientFiles
from substrate.briefing.sections import Entry, memory_item, word
from substrate.engine.call import Call
from substrate.graph.background import background
from substrate.graph.database import Graph
from substrate.language.junk import is_junk, says_nothing
from substrate.language.repeats import relatedness_to, same_point
from substrate.language.terms import flat, identifiers, query_terms
from substrate.language.wishes import may_hold_a_wish, wishes_in
from substrate.memory.lookup import load, standing_of
from substrate.model import clock, hook_events
from substrate.model.ids import short
from substrate.model.kinds import KINDS
from substrate.model.records import Calibration, Memory, Note
from substrate.model.replies import Context, InboxEvent
from substrate.model.rule_files import client_of
from substrate.rules import orders
from substrate.search.candidates import Scope
from substrate.search.searcher import Finder
from substrate.sessions.activity import Session, SessionState, happened_at, prompt_activity, storable
from substrate.sessions.wishes import store_wishes

HEADING = "From your Identity Substrate memory (stored text, with ids):"
_NOTES: list[str] = [kind for kind, row in KINDS.items() if row.prompted == "as a note"]
_DELIBERATE = [kind for kind in _NOTES if kind != "message"]
_LONGEST_CHAIN = 8
_NOTE_BEARS, _CLEAR_FIT = 0.55, 0.75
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
_ASKS_FOR_A_FACT = re.compile(r"(?:who|what|where|when|which)\b.*\b(?:my|our|the|i|we) \w", re.IGNORECASE)
_PASTED = re.compile(r"```.*?(?:```|$)|\"[^\"\n]{0,300}\"", re.DOTALL)


class _Changed(NamedTuple):
    """What one tool call of another session touched."""

    files: list[str]
    landed_at: str


@operations.PROMPTED.handler
def prompted(call: Call, request: hook_events.Prompted) -> Context:
    at = happened_at(request, call.engine.now())
    session = Session(call.graph, call.caller, call.projects, call.engine.now)
    activity = prompt_activity(request.text, at, call.key, captured=request.capture)
    typed = request.text if request.typed else ""

    def record(graph: Graph) -> None:
        orders.hear(graph, call.engine.ledger.keys, typed, at)
        replace(session, graph=graph).record(activity)

    recording = background.submit(call.graph.transaction, record)
    wishes = wishes_in(storable(typed)) if may_hold_a_wish(typed) else []
    storing = background.submit(store_wishes, call.writer.part("wishes"), wishes, at) if wishes else None
    try:
        if not request.answered:
            return Context()
        files = ClientFiles(call.caller, call.projects, client_of(call.caller.agent), request.loaded)
        order_finder = OrderFinder(call.finder, call.engine.home, call.scope())
        lines = _whats_new(session, order_finder, files, call.gap, request.text, at)
    finally:
        recording.result()
        told = storing.result() if storing else []
    if lines:
        lines.insert(0, HEADING)
    if reads_as_correction(typed):
        lines.append(_CORRECTION)
    return Context(text="\n".join([*lines, *told]) or None)


def _whats_new(
    session: Session, order_finder: OrderFinder, loaded: ClientFiles, gap: float, prompt: str, at: str
) -> list[str]:
    """The session keeps how far it has been told, so that nothing comes twice."""
    looking = background.submit(_state_and_files, session, at)
    bearing = _bearing(order_finder, loaded, prompt[:2000])
    state, changed = looking.result()
    memories = _unseen(order_finder.finder, order_finder.scope, loaded, bearing, state.seen)
    lines = [_memory_line(session, order_finder.scope, memory, gap) for memory in memories]
    told: dict[str, object] = {}
    if memories:
        told["seen"] = [*state.seen, *(short(memory.id) for memory in memories)][-_SEEN:]
    if state.notices:
        told["announced"] = state.notices[-1].seq
        lines += map(_inbox_line, state.notices)
        lines.append(f"Once handled, they are acknowledged by inbox with ack={state.notices[-1].seq}.")
    if changed:
        told["files_at"] = changed[-1].landed_at
        files = list(dict.fromkeys(flat(file)[-120:] for change in reversed(changed) for file in change.files))
        more = f" and {len(files) - _FILES} more" if len(files) > _FILES else ""
        lines.append(f"- [another session just changed] {', '.join(files[:_FILES])}{more}")
    if told:
        session.update(at, **told)
    return lines


def _state_and_files(session: Session, at: str) -> tuple[SessionState, list[_Changed]]:
    state = session.state(notices=_NOTICES, unannounced=True)
    changed = session.graph.typed(
        _Changed,
        "files_changed_elsewhere",
        since=state.files_at,
        briefed=state.briefed_at or state.started_at or at,
        recent=clock.shift(at, -_JUST_NOW_SECONDS),
        session=session.caller.session,
        projects=session.projects.members(session.projects.chosen(None)),
    )
    return state, changed


def _bearing(order_finder: OrderFinder, loaded: ClientFiles, text: str) -> list[str]:
    """Orders first. For notes meaning decides: words are asked only about identifiers, or with no vectors."""
    exact = identifiers(text)
    if len(query_terms(text)) < (1 if _ASKS_FOR_A_FACT.match(text) else 2) and not exact:
        return []
    finder, scope = order_finder.finder, replace(order_finder.scope, kinds=ORDERS + _NOTES)
    vector = finder.embedder.query(text)
    ids = order_finder.bearing_on(text, vector)
    if len(ids) > _EACH:
        # What will not be told must not take the place of what would.
        worthy = {memory.id for memory in load(finder.graph, ids) if loaded.is_worth_a_hint(memory)}
        ids = [identifier for identifier in ids if identifier in worthy][:_EACH]
    if vector is not None:
        # Messages are looked for apart, since there may be ten of them for each note.
        for kinds in (_DELIBERATE, ["message"]):
            hits, _ = finder.indexes(replace(scope, kinds=kinds)).by_vector(vector, 4 * _EACH, 1)
            near = sorted((hit for hit in hits if hit.score >= _NOTE_BEARS), key=lambda hit: -hit.score)
            ids += list(dict.fromkeys(hit.id for hit in near))[:_EACH]
    if exact or vector is None:
        answer = replace(finder.searcher(scope), signals=frozenset({"text"})).search(text, _EACH, scope.lens.as_of)
        if (exact and not answer.lacks_identifier) or (vector is None and answer.fit >= _CLEAR_FIT):
            clear = [found.passage.id for found in answer.found if found.score >= _CLEAR_FIT * answer.fit]
            ids += [memory.id for memory, _ in order_finder.applying(clear)]
    return list(dict.fromkeys(ids))


def _unseen(finder: Finder, scope: Scope, loaded: ClientFiles, ids: list[str], seen: list[str]) -> list[Memory]:
    """Neither shown before, nor written in this session, nor another wording of one that was."""
    if all(short(identifier) in seen for identifier in ids):
        return []
    session = loaded.caller.session
    memories = _worth_bringing(list(filter(loaded.is_worth_a_hint, _present(finder.graph, scope, ids))), session)
    known = [m for m in memories if short(m.id) in seen or m.session == session]
    new: list[Memory] = []
    for memory in (memory for memory in memories if memory not in known):
        others = [other.content[:800] for other in known + new]
        near = None
        if others and memory.kind in ORDERS:
            near = relatedness_to(finder.embedder, memory.content, others)
        if not any(
            same_point(memory.content[:800], other, near[n] if near else None) for n, other in enumerate(others)
        ):
            new.append(memory)
    return new


def _present(graph: Graph, scope: Scope, ids: list[str]) -> list[Memory]:
    """Each note, or the latest that gives another value for the same thing. An order binds until it is retired."""
    loading = background.submit(load, graph, ids)
    later = dict(map(tuple, graph.rows("what_outdates", ids=ids, **scope.parameters())))
    memories = {memory.id: memory for memory in loading.result()}
    present = []
    for identifier in ids:
        for _ in range(_LONGEST_CHAIN if memories[identifier].kind not in ORDERS else 0):
            if identifier not in later:
                later[identifier] = graph.rows("what_outdates", ids=[identifier], **scope.parameters())[0]["later"]
            identifier = later[identifier] or identifier
        present.append(identifier)
    memories |= {memory.id: memory for memory in load(graph, [each for each in present if each not in memories])}
    return [memories[identifier] for identifier in dict.fromkeys(present)]


def _worth_bringing(memories: list[Memory], session: str) -> list[Memory]:
    """Of what was captured, one reply of another session, and only where no note bears. An old prompt tells nothing."""
    captured = [m for m in memories if m.kind == "message" and isinstance(m, Note) and m.captured]
    chosen = [memory for memory in memories if memory not in captured and not is_junk(memory)][: 2 * _EACH]
    if any(memory.kind not in (*ORDERS, "todo") for memory in chosen):
        return chosen
    replies = [m for m in captured if m.author != "user" and m.session != session and not says_nothing(m.content)]
    return chosen + replies[:1]


def _memory_line(session: Session, scope: Scope, memory: Memory, gap: float) -> str:
    entry = Entry(memory, len(memory.content), memory.status == "suspect", zone=scope.zone)
    entry.learned_in = learned_elsewhere(memory, session.projects, scope)
    if memory.kind in ORDERS:
        entry.outdated_by = session.graph.rows("what_outdates", ids=[memory.id], **scope.parameters())[0]["later"]
    if isinstance(memory, Calibration):
        entry.standing = standing_of(session.graph, memory, gap)
    item = memory_item(entry)
    return item.full if len(item.full.encode()) <= _LINE_BYTES else item.smallest


def _inbox_line(event: InboxEvent) -> str:
    text = flat(event.text) if len(event.text.encode()) <= _LINE_BYTES else "(long; the inbox tool gives it)"
    return f"- [inbox {event.seq}, from {word(event.sender)}] {text}"


def reads_as_correction(prompt: str) -> bool:
    return bool(_CORRECTS.search(_PASTED.sub(" ", prompt[:2000].lower().replace("’", "'"))))
