"""Fetches and orders what a briefing may hold."""

from dataclasses import dataclass, field, replace
from itertools import chain, zip_longest
from typing import Any, NamedTuple, Self

import numpy as np

from substrate.engine.call import Call
from substrate.identity.review import agenda
from substrate.identity.rulebook import rules_of
from substrate.language.embedder import Embedder, Vector
from substrate.language.repeats import SAME_POINT, are_repeats, same_point
from substrate.memory.recall import WEAK_FIT
from substrate.model import clock, ladder
from substrate.model.records import Calibration, Checkpoint, Evidence, Memory, Standing, memory_from
from substrate.model.replies import AgendaItem
from substrate.rules.enforce import DEFAULTS, describe
from substrate.search.candidates import Scope

ORDERS = ("calibration", "preference")
# A match on a later chunk, such as a calibration's domain, counts for a little less than one on its opening.
_LEAST_BEARING, _ASIDE = 0.08, 0.06
# The orders nearest to a task show what it is about, in the words that orders use.
_FEEDBACK, _FEEDBACK_FROM, _FEEDBACK_ABOVE = 0.3, 5, 20
_PRIORITY = 0.01
_NOTES = ["observation", "fact", "decision", "message"]
_BY_BEARING = ["calibration", "preference", "profile", "style", "work", "harness", "reflection"]
_NEWEST = {"checkpoint": 20, "journal": 1, "stance": 3, "experiment": 2}
_IMPORTANT, _NEAREST, _TENSIONS = 5, 10, 3
_LATELY_SECONDS = 7 * 86400
_SESSIONS = 4
_SHORTEST_LINE = 60


class Group(NamedTuple):
    kind: str
    limit: int
    ranked: bool = False
    vectors: bool = False


class Task(NamedTuple):
    text: str | None
    vector: Vector | None


@dataclass
class Entry:
    memory: Memory
    length: int
    suspect: bool
    bearing: float = 0.0
    vector: list[float] | None = None
    standing: Standing = "recorded"
    priority: int = 0
    other_wordings: int = 0
    contradicted: bool = False

    @classmethod
    def read(cls, row: list[Any], scope: Scope) -> Self:
        memory = memory_from(row[0])
        return cls(memory, row[1], memory.state_known_at(scope.lens.known_at).status == "suspect", *row[2:])


def fetch_groups(
    call: Call, scope: Scope, groups: list[Group], task: Task, characters: int
) -> tuple[dict[str, list[Entry]], dict[str, int]]:
    """The first entries of each kind, and how many there are in all."""
    embedder, tested = call.engine.embedder, _tested(call, scope)
    rows = call.graph.rows(
        "briefing_groups",
        groups=[group._asdict() for group in groups],
        first=[identifier for identifier, (standing, _) in tested.items() if standing == "regressed"],
        priorities={identifier: priority for identifier, (_, priority) in tested.items()},
        characters=characters,
        session=call.caller.session,
        **_bearing_parameters(call, scope, groups, task),
        **scope.parameters(),
    )
    found, totals = {}, {}
    for kind, totals[kind], first in rows:
        entries = [Entry.read(row, scope) for row in first]
        for entry in entries:
            entry.standing, entry.priority = tested.get(entry.memory.id, ("recorded", entry.memory.importance))
            if entry.bearing and task.vector is not None:
                entry.bearing = embedder.relatedness(2 * entry.bearing - 1)
        if kind in ORDERS and task.vector is not None:
            entries = _reordered(entries)
        found[kind] = _one_slot_each(entries, embedder) if kind == "calibration" else entries
    return found, totals


def _tested(call: Call, scope: Scope) -> dict[str, tuple[Standing, int]]:
    gap, tested = call.gap, {}
    for properties, pieces in call.graph.rows("tested_calibrations", known_at=scope.lens.known_at):
        calibration, evidence = Calibration(**properties), [Evidence(**piece) for piece in pieces]
        tested[calibration.id] = (
            ladder.standing(calibration, evidence, gap),
            ladder.priority(calibration, evidence, gap),
        )
    return tested


def _bearing_parameters(call: Call, scope: Scope, groups: list[Group], task: Task) -> dict[str, Any]:
    """Shared words mislead when a task is matched to a standing order, so they count only with no vectors."""
    embedder, by_words = call.engine.embedder, {}
    if task.text and task.vector is None:
        searcher = call.finder.searcher(replace(scope, kinds=[group.kind for group in groups if group.ranked]))
        by_words = {f.passage.id: f.score for f in searcher.search(task.text, 40, scope.lens.as_of).found}
    # Neo4j's similarity is (1 + cosine) / 2.
    return {
        "vector": None if task.vector is None else task.vector.tolist(),
        "by_words": by_words,
        "embedder": embedder.name,
        "least": (1 + embedder.cosine(_LEAST_BEARING)) / 2,
        "aside": (embedder.cosine(_ASIDE) - embedder.cosine(0)) / 2,
    }


def _reordered(entries: list[Entry]) -> list[Entry]:
    near = sorted((entry for entry in entries if entry.bearing and entry.vector), key=lambda entry: -entry.bearing)
    lift = {}
    if len(near) > _FEEDBACK_ABOVE:
        vectors = np.array([entry.vector for entry in near], dtype=np.float32)
        likeness = _FEEDBACK * vectors @ vectors[:_FEEDBACK_FROM].mean(axis=0)
        lift = {entry.memory.id: float(how) for entry, how in zip(near, likeness, strict=True)}
    return sorted(
        entries,
        key=lambda e: (e.standing != "regressed", -e.bearing - lift.get(e.memory.id, 0) - _PRIORITY * e.priority),
    )


def _one_slot_each(entries: list[Entry], embedder: Embedder) -> list[Entry]:
    """Of the wordings of one point the first is shown, unless another has more authority."""
    width = next((len(entry.vector) for entry in entries if entry.vector), 1)
    vectors = np.array([entry.vector or [0.0] * width for entry in entries], dtype=np.float32).reshape(-1, width)
    cosines = vectors @ vectors.T
    leader = list(range(len(entries)))
    for later, earlier in np.argwhere(np.tril(cosines, -1) >= embedder.cosine(SAME_POINT)):
        how = embedder.relatedness(float(cosines[later, earlier]))
        if leader[later] == later and same_point(entries[later].memory.content, entries[earlier].memory.content, how):
            leader[later] = leader[earlier]
    slots: dict[str, list[Entry]] = {}
    for n, entry in enumerate(entries):
        slots.setdefault(entries[leader[n]].memory.content.casefold(), []).append(entry)
    shown = (
        min(slot, key=lambda e: (e.standing != "regressed", e.memory.origin not in ("user", "operator")))
        for slot in slots.values()
    )
    return [replace(entry, other_wordings=len(slot) - 1) for entry, slot in zip(shown, slots.values(), strict=True)]


@dataclass
class Material:
    session: str
    groups: dict[str, list[Entry]] = field(default_factory=dict)
    totals: dict[str, int] = field(default_factory=dict)
    notes: list[Entry] = field(default_factory=list)
    rules: list[tuple[str, str]] = field(default_factory=list)
    agenda: list[AgendaItem] = field(default_factory=list)
    tensions: list[tuple[Entry, Entry]] = field(default_factory=list)

    def of(self, *kinds: str) -> list[Entry]:
        """Several kinds in turn, so that none crowds out another."""
        return _interleaved(*(self.groups.get(kind, []) for kind in kinds))

    @property
    def empty(self) -> bool:
        return not self.notes and not self.rules and not self.agenda and not any(self.totals.values())


def gather(call: Call, scope: Scope, task: str | None, budget: int) -> Material:
    material = Material(session=call.caller.session, rules=_rules(call, scope))
    nearest, vector = _nearest_notes(call, scope, task)
    groups = [Group(kind, budget // _SHORTEST_LINE, True, kind in ORDERS) for kind in _BY_BEARING]
    groups += [Group(kind, limit) for kind, limit in (_NEWEST | {"tattoo": budget}).items()]
    material.groups, material.totals = fetch_groups(call, scope, groups, Task(task, vector), budget)
    material.groups["checkpoint"] = _handoffs(material.groups["checkpoint"], call.caller.session)
    (extras,) = call.graph.rows(
        "briefing_extras",
        ids=nearest,
        # With no task, as at a session's start, the last days' notes are the best guess at what bears on the work.
        newest=0 if task else _NEAREST,
        lately=clock.shift(scope.lens.as_of, -_LATELY_SECONDS),
        important=_IMPORTANT,
        tensions=_TENSIONS,
        characters=budget,
        **replace(scope, kinds=_NOTES).parameters(),
    )
    near, newest, important = ([Entry.read(row, scope) for row in extras[n]] for n in ("chosen", "newest", "important"))
    material.notes = _distinct(_interleaved(near, important, newest))
    contradicted = set(extras["contradicted"])
    for entry in chain(material.notes, *material.groups.values()):
        entry.contradicted = entry.memory.id in contradicted
    material.tensions = [(Entry.read(a, scope), Entry.read(b, scope)) for a, b in extras["tensions"]]
    material.agenda = agenda(call, scope, 1) if scope.lens.present else []
    return material


def _handoffs(newest: list[Entry], session: str) -> list[Entry]:
    """A session that only talked, and whose agent wrote no checkpoint, must not push out unfinished work."""

    def only_talked(entry: Entry) -> bool:
        memory = entry.memory
        return (
            isinstance(memory, Checkpoint) and bool(memory.task_seen) and not memory.files and memory.session != session
        )

    return [*[e for e in newest if not only_talked(e)][:_SESSIONS], *[e for e in newest if only_talked(e)][:2]]


def _rules(call: Call, scope: Scope) -> list[tuple[str, str]]:
    rules = rules_of(call, scope.lens.known_at)
    if rules is None:
        return [("damaged", "The operator's rules were tampered with, so writes are refused. Tell your user.")]
    return [
        (rule.id, describe(rule, call.projects.name(rule.project or "")))
        for rule in rules
        if rule not in DEFAULTS
        and (rule.project is None or rule.project in scope.projects)
        and (call.caller.operator or (rule.agent or call.caller.author).casefold() == call.caller.author.casefold())
    ]


def _nearest_notes(call: Call, scope: Scope, task: str | None) -> tuple[list[str], Vector | None]:
    """The search adds each hit's neighbours in the graph."""
    if not task:
        return [], None
    answer = call.finder.searcher(replace(scope, kinds=_NOTES)).search(task, _NEAREST, scope.lens.as_of)
    return [found.passage.id for found in answer.found[: _NEAREST if answer.fit >= WEAK_FIT else 2]], answer.vector


def _interleaved(*lists: list[Entry]) -> list[Entry]:
    return [entry for row in zip_longest(*lists) for entry in row if entry]


def _distinct(entries: list[Entry]) -> list[Entry]:
    kept: list[Entry] = []
    for entry in entries:
        if not any(are_repeats(entry.memory.content, other.memory.content) for other in kept):
            kept.append(entry)
    return kept
