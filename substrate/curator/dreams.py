"""Pairs two distant memories, and picks a belief to challenge.

A dream names memories by id and holds none of their words, so it cannot keep alive what is later retired or erased.
"""

import random
from dataclasses import replace
from functools import partial
from itertools import combinations

from substrate.curator.run import Run
from substrate.language.embedder import Embedder
from substrate.ledger.chain import Draft
from substrate.model import clock
from substrate.model.ids import short
from substrate.model.kinds import CURATED
from substrate.model.records import EVERYWHERE, Memory, Note, memory_from

_SAMPLED = 12
_DISTANT = 0.3
_BELIEFS = ("stance", "reflection", "decision", "fact")
_PAIR = "Dream, not evidence: what might the {} and the {}, which lie far apart, have to do with each other?"
_CHALLENGE = "Dream, not evidence: what if the {} were wrong? What would show it?"


def dream(run: Run) -> None:
    if not run.request.dream:
        return
    sample = _sample(run)
    pair = _most_distant(run.embedder, sample)
    if pair:
        run.step("dream", pair, partial(_dream, _PAIR))
    beliefs = sorted((m for m in sample if m.kind in _BELIEFS), key=lambda m: (_BELIEFS.index(m.kind), -m.importance))
    dreamt = run.graph.column("tidied_subjects", act="dream", ids=[belief.id for belief in beliefs])
    if beliefs:
        belief = next((belief for belief in beliefs if belief.id not in dreamt), beliefs[0])
        run.step("dream", [belief.id], partial(_dream, _CHALLENGE))


def _sample(run: Run) -> list[Memory]:
    now, first = run.now(), run.graph.value("first_moment")
    if not first:
        return []
    chance, span = random.Random(now[:10]), max(0.0, clock.seconds_between(first, now))
    moments = [first, *(clock.shift(first, chance.uniform(0, span)) for _ in range(_SAMPLED))]
    scope = replace(run.scope(), kinds=list(CURATED))
    return [memory_from(row) for row in run.graph.column("memories_around", moments=moments, **scope.parameters())]


def _most_distant(embedder: Embedder, sample: list[Memory]) -> list[str]:
    vectors = embedder.documents([memory.content[:800] for memory in sample]) or []
    pairs = [
        (embedder.relatedness(float(x @ y)), [a.id, b.id])
        for (a, x), (b, y) in combinations(zip(sample, vectors, strict=False), 2)
        # One project's memories must not surface in another.
        if len({a.project, b.project} - {EVERYWHERE}) < 2
    ]
    return next((ids for nearness, ids in sorted(pairs) if nearness < _DISTANT), [])


def _dream(wording: str, draft: Draft, subjects: list[Memory]) -> Note:
    note = Note(
        kind="dream",
        content=wording.format(*(f"{memory.kind} [{short(memory.id)}]" for memory in subjects)),
        **draft.authorship(),
        project=next((memory.project for memory in subjects if memory.project != EVERYWHERE), EVERYWHERE),
        tier="mid",
        importance=1,
        confidence=0.1,
    )
    draft.add(note)
    for memory in subjects:
        draft.link(note, "relates_to", memory).label = "dream"
    return note
