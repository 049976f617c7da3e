"""What a new note resembles, so that its writer can be told at once."""

from datetime import datetime
from typing import NamedTuple

from substrate.model.records import Memory
from substrate.recall.candidates import Indexes
from substrate.recall.chunks import cut
from substrate.recall.hits import Question
from substrate.recall.repeats import are_repeats, may_conflict, wording
from substrate.recall.terms import query_terms

_LOOKED_AT = 8
_RELATED, _ALIKE = 0.7, 0.87


class Lookalikes(NamedTuple):
    duplicates: list[str]
    conflicts: list[str]


def lookalikes(indexes: Indexes, memory: Memory) -> Lookalikes:
    """Hints, judged by the first chunk. Nothing is merged or retired because of them."""
    opening = cut(memory, 1)[0]
    graph, embedder, scope = indexes.graph, indexes.embedder, indexes.scope
    if vectors := embedder.documents([opening.text]):
        hits = [hit for hit in indexes.by_vector(vectors[0], _LOOKED_AT, 0)[0] if hit.score >= _RELATED]
    else:
        question = Question(opening.text, datetime.fromisoformat(memory.at), query_terms(opening.text))
        hits = [hit._replace(score=0.0) for hit in indexes.by_terms(question, _LOOKED_AT, 0)[0]]
    found = Lookalikes([], [])
    if not hits:
        return found
    best = {hit.id: hit for hit in sorted(hits, key=lambda hit: hit.score)}
    wanted = [[hit.id, hit.chunk] for hit in best.values()]
    (row,) = graph.rows("shortlist", hits=wanted, turns=[], seeds=[], fan_out=0, **scope.parameters())
    text = memory.content[opening.start : opening.end]
    for passage in reversed(row["passages"]):
        if may_conflict(text, passage["text"]):
            found.conflicts.append(passage["id"])
        elif are_repeats(text, passage["text"]) or (
            best[passage["id"]].score >= _ALIKE and _agree(text, passage["text"])
        ):
            found.duplicates.append(passage["id"])
    return found


def _agree(first: str, second: str) -> bool:
    a, b = wording(first), wording(second)
    same_names = a.names <= set(b.stems) and b.names <= set(a.stems)
    return same_names and sorted(a.numbers) == sorted(b.numbers) and a.negations == b.negations
