"""Which memories a prompt brings into the context: only what is new and bears on it. Usually none."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from substrate.briefing import cures
from substrate.briefing.bearing import ORDERS, OrderFinder
from substrate.briefing.gather import learned_elsewhere
from substrate.briefing.project_rules import ClientFiles
from substrate.briefing.sections import Entry, memory_item
from substrate.briefing.settled import Talk, is_a_person
from substrate.graph.background import background
from substrate.language.chat import ASKS
from substrate.language.embedder import Vector
from substrate.language.error_lines import pasted_errors
from substrate.language.junk import is_junk
from substrate.language.repeats import relatedness_to, same_point
from substrate.language.terms import identifiers, query_terms
from substrate.memory.lookup import load, standing_of
from substrate.model.ids import short
from substrate.model.kinds import KINDS
from substrate.model.records import Calibration, Memory, Mistake, Note
from substrate.search.ranking import Hit

_NOTES: list[str] = [kind for kind, row in KINDS.items() if row.prompted == "as a note" and kind != "message"]
_LONGEST_CHAIN, _EACH, _READ = 8, 3, 2000
_BEARS, _BEARS_AT_THE_START, _SURELY_BEARS = 0.55, 0.4, 0.68
_STANDS_OUT, _STANDS_OUT_AT_THE_START, _USUAL_RANK = 0.27, 0.2, 11
_BEHIND_THE_BEST, _A_KNOWN_JOB, _CLEAR_FIT = 0.05, 0.2, 0.75
_NAMING = 300
"""A longer prompt is mostly pasted, and its identifiers say little of what is asked."""
_LINE_BYTES, _PROCEDURE_BYTES = 900, 3000
_ASKS_FOR_A_FACT = re.compile(r"(?:who|what|where|when|which)\b.*\b(my|our|the|i|we) \w", re.IGNORECASE)
_POINTS_BACK = re.compile(r"\b(?:last time|as before|like before|as usual)\b", re.IGNORECASE)


@dataclass
class Hints:
    """`look` does not need to know what the session has seen, so that can be fetched meanwhile."""

    order_finder: OrderFinder
    loaded: ClientFiles
    gap: float
    prompt: str
    opens_a_task: bool
    has_cures: bool = False
    """Of an error that was pasted. Then nothing else comes."""

    def __post_init__(self) -> None:
        self._finder, self._scope = self.order_finder.finder, self.order_finder.scope
        self._text, self._session = self.prompt[:_READ], self.loaded.caller.session
        self._ids: list[str] = []
        self._lines: dict[str, str] = {}

    @cached_property
    def _vector(self) -> Vector | None:
        return self._finder.embedder.query(self._text)

    def look(self) -> None:
        for error in pasted_errors(self.prompt):
            found = cures.cures_for(self._finder, self._scope, error, None, self._session)
            self._lines |= {memory.id: cures.line_of(memory, self._scope) for memory in found}
        self.has_cures = bool(self._lines)
        least = 1 if _ASKS_FOR_A_FACT.match(self._text) else 2
        if self.has_cures or (len(query_terms(self._text)) < least and not identifiers(self._text)):
            return
        talking = background.submit(self._talk, self._vector) if self._vector is not None else None
        self._ids = list(dict.fromkeys([*self._orders(), *self._by_meaning(), *self._by_words()]))
        self._lines = talking.result() if talking else {}

    def lines(self, seen: list[str]) -> dict[str, str]:
        """By the id of each memory. Orders come first."""
        lines = {memory.id: self._line(memory) for memory in self._unseen(seen)}
        return lines | {key: line for key, line in self._lines.items() if short(key) not in seen and key not in lines}

    def _orders(self) -> list[str]:
        ids = self.order_finder.bearing_on(self._text, self._vector)
        if len(ids) <= _EACH:
            return ids
        # What will not be told must not take the place of what would.
        worthy = {memory.id for memory in load(self._finder.graph, ids) if self.loaded.is_worth_a_hint(memory)}
        return [identifier for identifier in ids if identifier in worthy][:_EACH]

    def _nearest(self, kinds: list[str], least: float) -> list[Hit]:
        if self._vector is None:
            return []
        hits, _ = self._finder.indexes(replace(self._scope, kinds=kinds)).by_vector(self._vector, 4 * _EACH, 1)
        return sorted((hit for hit in hits if hit.score >= least), key=lambda hit: -hit.score)

    def _notes(self) -> list[str]:
        """A project's notes share its words, so one must stand out. Amid a task most prompts lean on its context."""
        near = self._nearest(_NOTES, 0)
        least, lead = (_BEARS_AT_THE_START, _STANDS_OUT_AT_THE_START) if self.opens_a_task else (_BEARS, _STANDS_OUT)
        usual = near[_USUAL_RANK].score if len(near) > _USUAL_RANK else 0
        bar = min(_SURELY_BEARS, max(least, usual + lead))
        ids = (hit.id for hit in near if hit.score >= max(bar, near[0].score - _BEHIND_THE_BEST))
        return list(dict.fromkeys(ids))[:_EACH]

    def _by_meaning(self) -> list[str]:
        ids = [*self._notes(), *(hit.id for hit in self._procedure)]
        fact = _ASKS_FOR_A_FACT.match(self._text)
        if fact and fact[1].lower() != "the" and not ids:
            said = (hit for hit in self._nearest(["message"], _BEARS) if not hit.cues & ASKS)
            ids += [hit.id for hit in said if is_a_person(hit.author)][:1]
        return ids

    @cached_property
    def _procedure(self) -> list[Hit]:
        return self._nearest(["procedure"], _A_KNOWN_JOB)[:1] if _POINTS_BACK.search(self._text) else []

    def _by_words(self) -> list[str]:
        """Words are asked only about identifiers, or with no vectors."""
        has_names = len(self._text) <= _NAMING and bool(identifiers(self._text))
        if not has_names and self._vector is not None:
            return []
        searcher = replace(
            self._finder.searcher(replace(self._scope, kinds=ORDERS + _NOTES)), signals=frozenset({"text"})
        )
        answer = searcher.search(self._text, _EACH, self._scope.lens.as_of)
        if not ((has_names and not answer.lacks_identifier) or (self._vector is None and answer.fit >= _CLEAR_FIT)):
            return []
        clear = [found.passage.id for found in answer.found if found.score >= _CLEAR_FIT * answer.fit]
        return [memory.id for memory, _ in self.order_finder.applying(clear)]

    def _talk(self, vector: Vector) -> dict[str, str]:
        talk = Talk(self._finder, self._scope, self._session)
        lines = {each.said.id: talk.line(each) for each in talk.settled(vector, opens_a_task=self.opens_a_task)}
        if _POINTS_BACK.search(self._text) and not self._procedure and (reply := talk.last_time(vector)):
            lines[reply.id] = talk.line_of_steps(reply)
        return lines

    def _unseen(self, seen: list[str]) -> list[Memory]:
        """Neither shown before, nor written in this session, nor another wording of one that was."""
        if all(short(identifier) in seen for identifier in self._ids):
            return []
        memories = [m for m in self._present() if self.loaded.is_worth_a_hint(m) and _is_fit_to_bring(m)][: 2 * _EACH]
        known = [m for m in memories if short(m.id) in seen or self._session in (m.session, getattr(m, "thread", None))]
        new: list[Memory] = []
        for memory in (memory for memory in memories if memory not in known):
            others, text = [other.content[:800] for other in known + new], memory.content[:800]
            near = relatedness_to(self._finder.embedder, text, others) if others and memory.kind in ORDERS else None
            if not any(same_point(text, other, near[n] if near else None) for n, other in enumerate(others)):
                new.append(memory)
        return new

    def _present(self) -> list[Memory]:
        """Each note, or the latest that gives another value for the same thing. An order binds until it is retired."""
        graph, ids = self._finder.graph, self._ids
        loading = background.submit(load, graph, ids)
        later = dict(map(tuple, graph.rows("what_outdates", ids=ids, **self._scope.parameters())))
        memories = {memory.id: memory for memory in loading.result()}
        present = []
        for identifier in ids:
            for _ in range(_LONGEST_CHAIN if memories[identifier].kind not in ORDERS else 0):
                if identifier not in later:
                    later[identifier] = self._outdated_by(identifier)
                identifier = later[identifier] or identifier
            present.append(identifier)
        memories |= {memory.id: memory for memory in load(graph, [each for each in present if each not in memories])}
        return [memories[identifier] for identifier in dict.fromkeys(present)]

    def _outdated_by(self, identifier: str) -> str | None:
        later: str | None = self._finder.graph.rows("what_outdates", ids=[identifier], **self._scope.parameters())[0][
            "later"
        ]
        return later

    def _line(self, memory: Memory) -> str:
        entry = Entry(memory, len(memory.content), memory.status == "suspect", zone=self._scope.zone)
        entry.learned_in = learned_elsewhere(memory, self.loaded.projects, self._scope)
        if memory.kind in ORDERS:
            entry.outdated_by = self._outdated_by(memory.id)
        if isinstance(memory, Calibration):
            entry.standing = standing_of(self._finder.graph, memory, self.gap)
        item, most = memory_item(entry), _PROCEDURE_BYTES if memory.kind == "procedure" else _LINE_BYTES
        return item.full if len(item.full.encode()) <= most else item.smallest


def _is_fit_to_bring(memory: Memory) -> bool:
    """A failed command's mistake comes with that failure. What hooks took for an open item is too doubtful."""
    is_a_hooks_item = isinstance(memory, Note) and memory.kind == "todo" and memory.captured and not memory.pinned
    return not (is_junk(memory) or is_a_hooks_item or (isinstance(memory, Mistake) and memory.observed))
