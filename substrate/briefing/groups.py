"""The memories of each kind, in the order that they bear on a task."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from substrate.memory.engine import Call
from substrate.model import ladder
from substrate.model.records import Calibration, Evidence, Memory, Standing, memory_from
from substrate.recall.embedder import Embedder, Vector
from substrate.recall.paraphrases import SAME_POINT, same_point
from substrate.recall.scope import Scope

ORDERS = ("calibration", "preference")
# A match on a later chunk, such as a calibration's domain, counts for a little less than one on its opening.
_LEAST_BEARING, _ASIDE = 0.08, 0.06
# The orders nearest to a task show what it is about, in the words that orders use.
_FEEDBACK, _FEEDBACK_FROM, _FEEDBACK_ABOVE = 0.3, 5, 20
_PRIORITY = 0.01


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
    gap, tested = call.engine.settings.evidence_gap, {}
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
        searcher = call.searcher(replace(scope, kinds=[group.kind for group in groups if group.ranked]))
        by_words = {f.passage["id"]: f.score for f in searcher.search(task.text, 40, scope.lens.as_of).found}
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
