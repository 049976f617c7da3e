"""Fetches and orders what a briefing may hold."""

from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any

from substrate.memory.engine import Call
from substrate.memory.recall import WEAK_FIT
from substrate.model.records import Memory, memory_from
from substrate.recall.repeats import are_repeats
from substrate.recall.scope import Scope

_NOTES = ["observation", "fact", "decision", "message"]
_BY_BEARING = ["calibration", "preference", "profile", "style", "work", "harness", "reflection"]
_NEWEST = {"checkpoint": 4, "journal": 1, "stance": 3, "experiment": 2}
_IMPORTANT, _NEAREST, _TENSIONS = 5, 10, 3
# A match on a later chunk, such as a calibration's domain, counts for a little less than one on its opening.
_LEAST_BEARING, _ASIDE = 0.08, 0.06
_SHORTEST_LINE = 60


@dataclass(frozen=True)
class Entry:
    memory: Memory
    length: int
    suspect: bool
    bearing: float = 0.0


@dataclass
class Material:
    groups: dict[str, list[Entry]] = field(default_factory=dict)
    totals: dict[str, int] = field(default_factory=dict)
    notes: list[Entry] = field(default_factory=list)
    tensions: list[tuple[Entry, Entry]] = field(default_factory=list)

    def of(self, *kinds: str) -> list[Entry]:
        """Several kinds in turn, so that none crowds out another."""
        return _interleaved(*(self.groups.get(kind, []) for kind in kinds))

    @property
    def empty(self) -> bool:
        return not self.notes and not any(self.totals.values())


def gather(call: Call, scope: Scope, task: str | None, budget: int) -> Material:
    def entry(row: list[Any]) -> Entry:
        memory = memory_from(row[0])
        return Entry(memory, row[1], memory.state_known_at(scope.lens.known_at).status == "suspect", *row[2:])

    material = Material()
    nearest, bearing = _near_the_task(call, scope, task)
    parameters = scope.parameters() | {"characters": budget, "kinds": _NOTES}
    groups = [{"kind": kind, "limit": budget // _SHORTEST_LINE, "ranked": True} for kind in _BY_BEARING]
    groups += [
        {"kind": kind, "limit": limit, "ranked": False} for kind, limit in (_NEWEST | {"tattoo": budget}).items()
    ]
    for kind, total, first in call.graph.rows("briefing_groups", groups=groups, **bearing, **parameters):
        material.totals[kind], material.groups[kind] = total, [entry(row) for row in first]
    (extras,) = call.graph.rows("briefing_extras", ids=nearest, important=_IMPORTANT, tensions=_TENSIONS, **parameters)
    material.notes = _distinct(
        _interleaved(*([entry(row) for row in extras[name]] for name in ("chosen", "important")))
    )
    material.tensions = [(entry(a), entry(b)) for a, b in extras["tensions"]]
    return material


def _near_the_task(call: Call, scope: Scope, task: str | None) -> tuple[list[str], dict[str, Any]]:
    """The nearest notes, with their neighbours in the graph, and what standing memories are compared with.

    Shared words mislead when a task is matched to a standing order, so there they count only with no vectors.
    """
    embedder = call.engine.embedder
    # Neo4j's similarity is (1 + cosine) / 2.
    least, aside = (1 + embedder.cosine(_LEAST_BEARING)) / 2, (embedder.cosine(_ASIDE) - embedder.cosine(0)) / 2
    bearing: dict[str, Any] = {
        "vector": None,
        "by_words": {},
        "embedder": embedder.name,
        "least": least,
        "aside": aside,
    }
    if not task:
        return [], bearing
    answer = call.searcher(replace(scope, kinds=_NOTES)).search(task, _NEAREST, scope.lens.as_of)
    if answer.vector is None:
        standing = call.searcher(replace(scope, kinds=_BY_BEARING)).search(task, 40, scope.lens.as_of)
        bearing["by_words"] = {found.passage["id"]: found.score for found in standing.found}
    else:
        bearing["vector"] = answer.vector.tolist()
    return [found.passage["id"] for found in answer.found[: _NEAREST if answer.fit >= WEAK_FIT else 2]], bearing


def _interleaved(*lists: list[Entry]) -> list[Entry]:
    return [entry for row in zip_longest(*lists) for entry in row if entry]


def _distinct(entries: list[Entry]) -> list[Entry]:
    kept: list[Entry] = []
    for entry in entries:
        if not any(are_repeats(entry.memory.content, other.memory.content) for other in kept):
            kept.append(entry)
    return kept
