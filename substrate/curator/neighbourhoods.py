"""What lies near the memories that changed, by meaning and by links."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

import numpy as np

from substrate.engine.call import Call
from substrate.language.chunks import cut
from substrate.language.terms import query_terms
from substrate.memory.lookup import load
from substrate.model.kinds import CURATED
from substrate.model.records import CURRENT, Memory
from substrate.search.candidates import Indexes
from substrate.search.ranking import Question

_NEIGHBOURS = 8
_RELATED = 0.5
_LINKED = 0.7
"""How near a link makes two memories."""


class Pair(NamedTuple):
    new: Memory
    other: Memory
    nearness: float
    relations: frozenset[str]

    @property
    def claims(self) -> tuple[str, str]:
        return claim(self.new), claim(self.other)


@dataclass
class Neighbourhood:
    ties: list[Pair]
    taken: set[str] = field(default_factory=set)
    """Memories that a merge has used up."""

    def open(self) -> list[Pair]:
        return [tie for tie in self.ties if tie.new.id not in self.taken and tie.other.id not in self.taken]


def claim(memory: Memory) -> str:
    """A title may name what its text is about, so it counts unless the text says it again."""
    if memory.title and not set(query_terms(memory.title)) <= set(query_terms(memory.content[:2000])):
        return f"{memory.title}: {memory.content}"
    return memory.content


def around(call: Call, changed: list[tuple[Memory, list[float] | None]]) -> Neighbourhood:
    now = call.engine.now()

    def holds(memory: Memory) -> bool:
        return memory.status in CURRENT and memory.valid_from <= now < memory.valid_until

    nearness: dict[tuple[str, str], float] = {}
    standing = [(memory, vector) for memory, vector in changed if holds(memory)]
    for memory, vector in standing:
        projects = call.projects.members(call.projects.canonical(memory.project))
        indexes = call.finder.indexes(replace(call.scope(), projects=projects, kinds=list(CURATED)))
        for other, how in _near(indexes, memory, vector).items():
            if other != memory.id and how >= _RELATED and (other, memory.id) not in nearness:
                nearness[memory.id, other] = how
    ids = [memory.id for memory, _ in standing]
    for one, other in call.graph.rows("linked_to", ids=ids, kinds=list(CURATED), fan_out=_NEIGHBOURS):
        if (other, one) not in nearness:
            nearness.setdefault((one, other), _LINKED)
    memories = {memory.id: memory for memory in load(call.graph, list({i for pair in nearness for i in pair}))}
    relations: dict[tuple[str, str], set[str]] = {}
    for pair, relation in call.graph.rows("ties_among", pairs=list(map(list, nearness))):
        relations.setdefault(tuple(pair), set()).add(relation)
    return Neighbourhood(
        [
            Pair(memories[new], memories[other], how, frozenset(relations.get((new, other), ())))
            for (new, other), how in sorted(nearness.items(), key=lambda tie: -tie[1])
            if holds(memories[other])
            and call.projects.canonical(memories[new].project) == call.projects.canonical(memories[other].project)
        ]
    )


def _near(indexes: Indexes, memory: Memory, stored: list[float] | None) -> dict[str, float]:
    """By their openings. With no embedder, nearness is the share of this one's words that the other holds."""
    opening, size = cut(memory, 1)[0].text, _NEIGHBOURS + 1
    vectors = [np.array(stored, np.float32)] if stored else indexes.embedder.documents([opening])
    if vectors:
        hits = indexes.by_vector(vectors[0], 2 * size, size)[0]
    else:
        question = Question(opening, datetime.fromisoformat(memory.at), query_terms(opening))
        found = indexes.by_terms(question, size, size)[0]
        hits = [hit._replace(score=len(hit.matched) / len(question.terms)) for hit in found]
    best = {hit.id: hit.score for hit in sorted(hits, key=lambda hit: hit.score) if not hit.chunk}
    return dict(sorted(best.items(), key=lambda hit: -hit[1])[:size])
