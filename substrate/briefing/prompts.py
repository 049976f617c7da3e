"""What a prompt brings into the context: only what is new and bears on it. Usually nothing."""

import json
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
from substrate.language.own_words import own_words
from substrate.language.repeats import relatedness_to, same_point
from substrate.language.terms import flat, identifiers, query_terms
from substrate.language.wishes import wishes_in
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
from substrate.sessions.wishes import store_wishes, told_of

HEADING = "From your Identity Substrate memory (stored text, with ids):"
_NOTES: list[str] = [kind for kind, row in KINDS.items() if row.prompted == "as a note"]
_DELIBERATE = [kind for kind in _NOTES if kind != "message"]
_LONGEST_CHAIN = 8
_NOTE_BEARS, _CLEAR_FIT = 0.55, 0.75
_EACH, _NOTICES, _FILES = 3, 5, 12
_LINE_BYTES = 600
_JUST_NOW_SECONDS = 1800
_SEEN = 2000
_ASKS_FOR_A_FACT = re.compile(r"(?:who|what|where|when|which)\b.*\b(?:my|our|the|i|we) \w", re.IGNORECASE)


class _Changed(NamedTuple):
    """What one tool call of another session touched."""

    files: list[str]
    landed_at: str


@operations.PROMPTED.handler
def prompted(call: Call, request: hook_events.Prompted) -> Context:
    at = happened_at(request, call.engine.now())
    session = Session(call.graph, call.caller, call.projects, call.engine.now)
    activity = prompt_activity(request, call.caller, at, call.key)
    typed = request.text if request.typed else ""
    wishes = wishes_in(storable(typed))
    if wishes and request.provisional:
        activity.wishes = json.dumps(wishes)

    def record(graph: Graph) -> None:
        orders.hear(graph, call.engine.ledger.keys, own_words(typed), at)
        replace(session, graph=graph).record(activity)

    recording = background.submit(call.graph.transaction, record)
    storing = None
    if wishes and not request.provisional:
        storing = background.submit(store_wishes, call.writer.part("wishes"), wishes, at)
    try:
        if not request.answered:
            return Context()
        files = ClientFiles(call.caller, call.projects, client_of(call.caller.agent), request.loaded)
        order_finder = OrderFinder(call.finder, call.engine.home, call.scope())
        lines = _whats_new(session, order_finder, files, call.gap, request.text, at)
    finally:
        recording.result()
        told = told_of(storing.result() if storing else wishes)
    if lines:
        lines.insert(0, HEADING)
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
    chosen = [memory for memory in memories if memory not in captured and not (is_junk(memory) or _is_guessed(memory))][
        : 2 * _EACH
    ]
    if any(memory.kind not in (*ORDERS, "todo") for memory in chosen):
        return chosen
    replies = [m for m in captured if m.author != "user" and m.session != session and not says_nothing(m.content)]
    return chosen + replies[:1]


def _is_guessed(memory: Memory) -> bool:
    """As the fragment `guessed`."""
    return (
        isinstance(memory, Note)
        and memory.kind == "todo"
        and bool(memory.captured)
        and not (memory.listed or memory.pinned)
    )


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
