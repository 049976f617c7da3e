"""Pairs two subjects that may have to do with each other, and picks a belief to challenge.

A dream names memories by id, and of their words holds only the subjects' names. It is erased with either memory.
"""

import random
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from substrate.curator.run import Run
from substrate.ledger.chain import Draft
from substrate.model import clock
from substrate.model.ids import short
from substrate.model.kinds import CURATED
from substrate.model.records import EVERYWHERE, Memory, Note, memory_from

_SAMPLED = 12
_MOST_OF_A_SUBJECT = 30
_BELIEFS = ("stance", "reflection", "decision", "fact")
_PAIR = "Dream, not evidence: {} and {} each come up with {}, but never together. Is there a tie? See {}."
_CHALLENGE = "Dream, not evidence: what if the {} were wrong? What would show it?"


class _Gap(NamedTuple):
    """Two subjects that share a neighbour and no memory."""

    one: str
    other: str
    between: str
    ids: list[str]


def dream(run: Run) -> None:
    if not run.request.dream:
        return
    sample, scope = _sample(run), replace(run.scope(), kinds=list(CURATED))
    gaps = run.graph.typed(
        _Gap, "gaps_between_subjects", ids=[m.id for m in sample], most=_MOST_OF_A_SUBJECT, **scope.parameters()
    )
    for gap in gaps[:1]:
        run.step("dream", gap.ids, partial(_dream, partial(_PAIR.format, gap.one, gap.other, gap.between)))
    # A section of an imported file is no belief of the agent's.
    beliefs = [memory for memory in sample if memory.kind in _BELIEFS and memory.origin != "import"]
    beliefs.sort(key=lambda memory: (_BELIEFS.index(memory.kind), -memory.importance))
    dreamt = run.graph.column("tidied_subjects", act="dream", ids=[belief.id for belief in beliefs])
    if beliefs:
        belief = next((belief for belief in beliefs if belief.id not in dreamt), beliefs[0])
        run.step("dream", [belief.id], partial(_dream, _CHALLENGE.format))


def _sample(run: Run) -> list[Memory]:
    ends = run.graph.value("first_and_last_moments")
    if not ends:
        return []
    first, span, chance = ends[0], clock.seconds_between(*ends), random.Random(run.now()[:10])
    moments = [clock.shift(first, span * (n + chance.random()) / _SAMPLED) for n in range(_SAMPLED)] + ends
    scope = replace(run.scope(), kinds=list(CURATED))
    return [memory_from(row) for row in run.graph.column("memories_around", moments=moments, **scope.parameters())]


def _dream(wording: Callable[[str], str], draft: Draft, subjects: list[Memory]) -> Note:
    note = Note(
        kind="dream",
        content=wording(" and ".join(f"{memory.kind} [{short(memory.id)}]" for memory in subjects)),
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
