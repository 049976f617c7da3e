"""The stored notes that a new one repeats or may contradict. These are hints: nothing is merged or retired by them."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from substrate.language import replacement
from substrate.language.chunks import cut
from substrate.language.claims import with_its_title
from substrate.language.repeats import are_repeats, may_conflict, share_a_word, wording
from substrate.language.terms import query_terms
from substrate.model.kinds import STATING, Kind
from substrate.model.records import Memory
from substrate.search.candidates import Indexes
from substrate.search.ranking import Query

_LOOKED_AT = 8
_ON_ONE_THING, _RELATED, _ALIKE = 0.45, 0.7, 0.87
_WORTH_A_WORD = 4.0
"""From this word score on, the agent is told of the pair, and the judge is asked within the call."""


@dataclass
class NearNote:
    id: str
    kind: Kind
    title: str | None
    project: str
    length: int
    """Of the whole content."""
    text: str
    """Of its nearest chunk."""
    opening: str
    nearness: float | None
    """None if it was found by its words, for want of an embedder."""


class Lookalikes(NamedTuple):
    duplicates: list[str]
    conflicts: list[str]
    nominees: dict[str, float]
    """The notes of its own project that it may well replace, nearest first, with their nearness."""


def near_notes(indexes: Indexes, memory: Memory) -> list[NearNote]:
    """Those nearest to the memory's first chunk, nearest first."""
    opening = cut(memory, 1)[0].text
    if vectors := indexes.embedder.documents([opening]):
        hits = [hit for hit in indexes.by_vector(vectors[0], _LOOKED_AT, 0)[0] if hit.score >= _ON_ONE_THING]
    else:
        question = Query(opening, datetime.fromisoformat(memory.at), query_terms(opening))
        hits = indexes.by_terms(question, _LOOKED_AT, 0)[0]
    best = {hit.id: hit for hit in sorted(hits, key=lambda hit: hit.score)}
    if not best:
        return []
    chunks = [[hit.id, hit.chunk] for hit in best.values()]
    rows = indexes.graph.value("near_notes", chunks=chunks, **indexes.scope.steady_parameters())
    notes = [NearNote(**row, nearness=best[row["id"]].score if vectors else None) for row in rows]
    return sorted(notes, key=lambda note: best[note.id].score)[::-1]


def lookalikes_among(notes: list[NearNote], memory: Memory, own_projects: list[str]) -> Lookalikes:
    opening, found = cut(memory, 1)[0], Lookalikes([], [], {})
    text = memory.content[opening.start : opening.end]
    for note in notes:
        is_related = note.nearness is None or note.nearness >= _RELATED
        is_alike = note.nearness is not None and note.nearness >= _ALIKE and share_a_word(text, note.text)
        if note.nearness is not None and _may_replace(memory, note, note.nearness):
            found.conflicts.append(note.id)
            if note.project in own_projects:
                found.nominees[note.id] = note.nearness
        elif is_related and may_conflict(text, note.text):
            found.conflicts.append(note.id)
        elif is_related and (are_repeats(text, note.text) or (is_alike and _agree(text, note.text))):
            found.duplicates.append(note.id)
    return found


def _may_replace(later: Memory, earlier: NearNote, nearness: float) -> bool:
    if earlier.kind not in STATING or later.kind not in STATING or earlier.length > replacement.LONGEST_OUTDATED:
        return False
    texts = with_its_title(earlier.title, earlier.text), with_its_title(later.title, later.content[:2400])
    said = replacement.statements(*texts, nearness)
    return said is not None and replacement.word_score(said) >= _WORTH_A_WORD


def _agree(first: str, second: str) -> bool:
    a, b = wording(first), wording(second)
    same_names = a.names <= set(b.stems) and b.names <= set(a.stems)
    return same_names and sorted(a.numbers) == sorted(b.numbers) and a.negations == b.negations
