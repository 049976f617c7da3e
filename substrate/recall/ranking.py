"""The one pure function that ranks. Its weights were fitted on half of LoCoMo: docs/benchmarks.md."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from substrate.recall import cues
from substrate.recall.authors import is_named
from substrate.recall.periods import Period

Turn = tuple[str, int]


class Hit(NamedTuple):
    """A chunk that an index or the graph offered, with what ranking needs of its memory."""

    id: str
    chunk: int
    kind: str
    at: str
    author: str
    thread: str | None
    position: int | None
    importance: int
    confidence: float
    tags: Sequence[str]
    size: int
    cues: int
    score: float
    wanted: bool = True
    status: str = "active"
    tier: str = "long"
    matched: Sequence[int] = ()


@dataclass(frozen=True)
class Question:
    text: str
    now: datetime
    terms: Sequence[str] = ()
    exact: frozenset[int] = frozenset()
    """The positions in `terms` of identifiers."""
    names: frozenset[int] = frozenset()
    """The positions in `terms` of authors' names."""
    period: Period | None = None


@dataclass
class Pools:
    """Vector scores are cosines above the model's own baseline. A floor is the score of a full pool's last hit."""

    vector: list[Hit] = field(default_factory=list)
    text: list[Hit] = field(default_factory=list)
    vector_floor: float = 0.0
    text_floor: float = 0.0
    neighbours: list[Hit] = field(default_factory=list)
    linked: list[tuple[str, str]] = field(default_factory=list)


@dataclass(slots=True)
class Candidate:
    hit: Hit
    cosine: float = 0.0
    vector: float = 0.0
    text: float = 0.0
    matched: int = 0
    """A bit for each term of the question that it holds."""
    parts: dict[str, float] = field(default_factory=dict)
    score: float = 0.0

    @property
    def strength(self) -> float:
        return (self.vector + self.text) / 2


class Ranking(NamedTuple):
    candidates: list[Candidate]
    unseen_turns: list[tuple[float, Turn]]
    """Turns that no index offered, with the score that their neighbours promise."""
    fit: float
    """From 0 to 1: how well the best candidate answers, on a scale that does not depend on the others."""


# A turn of a chat says little alone, so most of its score comes from around it.
_TURN = {"vector": 0.18, "text": 0.17, "coverage": 0.24, "thread": 0.22, "thread_coverage": 0.06}
_NEIGHBOURS = {-1: 0.0, -2: 0.07, 1: 0.04, 2: 0.025}
_ANSWER, _QUESTION, _DATED, _TELLS, _OPENS, _LENGTH = 0.24, -0.08, 0.2, 0.06, 0.08, 0.04
# A note stands alone, and in long technical text its meaning counts for more than its words.
_NOTE = {"vector": 0.55, "text": 0.3, "coverage": 0.15}
_AUTHOR, _PERIOD, _EXACT, _LINK, _TAG = 0.1, 0.42, 0.6, 0.35, 0.12
_NAME_WEIGHT = 0.15
_SEEDS = 5
_TIERS = {"short": 0.96, "mid": 0.98, "long": 1.0}
_CLEAR_COSINE = 0.6


def rank(question: Question, pools: Pools, *, graph: bool = True, among: Collection[str] | None = None) -> Ranking:
    """The score of each candidate is the sum of its `parts`. Those not `among` the given ids are context only."""
    coverage = _Coverage(question, pools.text)
    candidates = _merge(pools)
    threads = _Threads(candidates.values() if graph else (), coverage)
    if among is not None:
        candidates = {identifier: c for identifier, c in candidates.items() if identifier in among}
    named = {author for author in {c.hit.author for c in candidates.values()} if is_named(author, question.text)}
    wants_a_time = cues.asks_for_a_time(question.text)
    moments = {at: datetime.fromisoformat(at) for at in {c.hit.at for c in candidates.values()}}
    closeness = {at: question.period.closeness(moment) for at, moment in moments.items()} if question.period else {}
    for candidate in candidates.values():
        hit = candidate.hit
        if graph and hit.thread and hit.position is not None:
            parts = threads.parts((hit.thread, hit.position), candidate)
            parts["cues"] = _cues(candidate, wants_a_time)
        else:
            parts = {
                "vector": _NOTE["vector"] * candidate.vector,
                "text": _NOTE["text"] * candidate.text,
                "coverage": _NOTE["coverage"] * coverage.of(candidate.matched),
            }
        if hit.author in named:
            parts["author"] = _AUTHOR
        if closeness:
            parts["period"] = _PERIOD * closeness[hit.at]
        if question.exact:
            parts["exact"] = _EXACT * coverage.of_identifiers(candidate.matched)
        candidate.parts, candidate.score = parts, sum(parts.values())
    if graph:
        _spread(candidates, pools.linked)
    for candidate in candidates.values():
        age = (question.now - moments[candidate.hit.at]).total_seconds() / 86400
        candidate.parts["standing"] = max(0, candidate.score) * (standing(candidate.hit, age) - 1)
        candidate.score += candidate.parts["standing"]
    ranked = sorted(candidates.values(), key=lambda c: (c.score, c.hit.at, c.hit.id), reverse=True)
    fit = max((_fit(candidate, coverage) for candidate in ranked[:10]), default=0.0)
    return Ranking(ranked, threads.unseen(ranked) if among is None else [], fit)


def standing(hit: Hit, age_in_days: float) -> float:
    """Importance, confidence, tier and age, as a factor too near 1 to lift a vague answer over an exact one."""
    age = max(0.0, age_in_days)
    fading = 0.5 * (0.5 + 0.5 * 0.5 ** (age / 7)) if hit.kind == "dream" else 0.92 + 0.08 * 0.5 ** (age / 30)
    return float(fading * (1 + 0.015 * (hit.importance - 5)) * (0.9 + 0.1 * hit.confidence) * _TIERS[hit.tier])


class _Coverage:
    """The share of the question's terms that a text holds, each weighed by how rare it is among the hits."""

    def __init__(self, question: Question, hits: Sequence[Hit]) -> None:
        counts = Counter(position for hit in hits for position in hit.matched)
        weights = [
            math.log(1 + 200 / (counts[n] + 1)) * (_NAME_WEIGHT if n in question.names else 1)
            for n in range(len(question.terms))
        ]
        found = sum(weight for n, weight in enumerate(weights) if counts[n])
        self._weights = [weight / (found or 1) for weight in weights]
        self._exact = question.exact
        self._known = {0: 0.0}
        self.findable = found / (sum(weights) or 1)

    def of(self, matched: int) -> float:
        if matched not in self._known:
            self._known[matched] = sum(w for n, w in enumerate(self._weights) if matched >> n & 1)
        return self._known[matched]

    def of_identifiers(self, matched: int) -> float:
        return (sum(matched >> n & 1 for n in self._exact) / len(self._exact)) ** 2 if self._exact else 0.0


def _merge(pools: Pools) -> dict[str, Candidate]:
    """One candidate for each memory, at its best chunk. Each pool is scaled from its floor to its best."""
    chunks: dict[tuple[str, int], Candidate] = {}
    span = max((hit.score for hit in pools.vector), default=0) - pools.vector_floor
    for hit in pools.vector:
        candidate = chunks.setdefault((hit.id, hit.chunk), Candidate(hit))
        candidate.cosine = max(candidate.cosine, hit.score)
        candidate.vector = max(candidate.vector, _scaled(hit.score - pools.vector_floor, span))
    span = max((hit.score for hit in pools.text), default=0) - pools.text_floor
    for hit in pools.text:
        candidate = chunks.setdefault((hit.id, hit.chunk), Candidate(hit))
        candidate.text = max(candidate.text, _scaled(hit.score - pools.text_floor, span))
        for position in hit.matched:
            candidate.matched |= 1 << position
    merged: dict[str, Candidate] = {}
    for candidate in sorted(chunks.values(), key=lambda c: c.strength, reverse=True):
        best = merged.setdefault(candidate.hit.id, candidate)
        best.cosine, best.vector = max(best.cosine, candidate.cosine), max(best.vector, candidate.vector)
        best.text, best.matched = max(best.text, candidate.text), best.matched | candidate.matched
    for hit in pools.neighbours:
        merged.setdefault(hit.id, Candidate(hit))
    return merged


def _scaled(height: float, span: float) -> float:
    return max(0.0, height / span) if span > 1e-9 else float(span >= 0 and height >= 0)


class _Threads:
    def __init__(self, candidates: Iterable[Candidate], coverage: _Coverage) -> None:
        self._coverage = coverage
        self._turns: dict[Turn, Candidate] = {}
        self._best: dict[str, float] = {}
        self._matched: dict[str, int] = {}
        for candidate in candidates:
            thread, position = candidate.hit.thread, candidate.hit.position
            if thread and position is not None:
                self._turns[thread, position] = candidate
                self._best[thread] = max(self._best.get(thread, 0), candidate.strength)
                self._matched[thread] = self._matched.get(thread, 0) | candidate.matched

    def parts(self, turn: Turn, own: Candidate | None) -> dict[str, float]:
        thread, position = turn
        around, matched = 0.0, own.matched if own else 0
        for step, weight in _NEIGHBOURS.items():
            if neighbour := self._turns.get((thread, position + step)):
                answers = step == -1 and neighbour.hit.cues & cues.ASKS
                around += (_ANSWER if answers else weight) * neighbour.strength
                matched |= neighbour.matched
        whole = _TURN["thread_coverage"] * self._coverage.of(self._matched[thread])
        return {
            "vector": _TURN["vector"] * own.vector if own else 0.0,
            "text": _TURN["text"] * own.text if own else 0.0,
            "coverage": _TURN["coverage"] * self._coverage.of(matched),
            "thread": around + _TURN["thread"] * self._best[thread] + whole,
        }

    def unseen(self, ranked: list[Candidate]) -> list[tuple[float, Turn]]:
        promised: dict[Turn, float] = {}
        for candidate in ranked[:20]:
            thread, position = candidate.hit.thread, candidate.hit.position
            if thread not in self._best or thread is None or position is None:
                continue
            for turn in ((thread, position + step) for step in _NEIGHBOURS if position + step >= 0):
                if turn not in self._turns and turn not in promised:
                    hope = candidate.parts.get("period", 0) + _AUTHOR + _TELLS
                    promised[turn] = sum(self.parts(turn, None).values()) + hope
        return sorted(((score, turn) for turn, score in promised.items()), reverse=True)


def _cues(candidate: Candidate, wants_a_time: bool) -> float:
    hit = candidate.hit
    return (
        _QUESTION * candidate.strength * bool(hit.cues & cues.ENDS_ASKING)
        + _DATED * bool(wants_a_time and hit.cues & cues.DATES)
        + _TELLS * bool(hit.cues & cues.TELLS)
        + _OPENS * (hit.position == 0)
        + _LENGTH * math.log(min(400, max(20, hit.size)) / 130)
    )


def seeds(candidates: Iterable[Candidate]) -> list[Candidate]:
    """The best candidates, whose links and tags are followed."""
    return sorted(candidates, key=lambda c: (c.score, c.hit.id), reverse=True)[:_SEEDS]


def _spread(candidates: Mapping[str, Candidate], linked: Sequence[tuple[str, str]]) -> None:
    """A memory closes part of the gap to a better one that it is tied to, and so never passes it."""
    ties = [(candidates[seed], candidates[other], "link", _LINK) for seed, other in linked if seed in candidates]
    holders = Counter(tag for candidate in candidates.values() for tag in candidate.hit.tags)
    for seed in seeds(candidates.values()) if holders else ():
        for other in candidates.values():
            if shared := set(seed.hit.tags).intersection(other.hit.tags):
                ties.append((seed, other, "tag", _TAG * 2 / max(2, min(holders[tag] for tag in shared))))
    lifted: dict[str, tuple[float, str]] = {}
    for seed, other, part, share in ties:
        if (lift := share * (seed.score - other.score)) > lifted.get(other.hit.id, (0.0, ""))[0]:
            lifted[other.hit.id] = lift, part
    for identifier, (lift, part) in lifted.items():
        candidates[identifier].parts[part] = lift
        candidates[identifier].score += lift


def _fit(candidate: Candidate, coverage: _Coverage) -> float:
    by_words = max(coverage.of(candidate.matched) * coverage.findable, coverage.of_identifiers(candidate.matched))
    return min(1.0, max(by_words, candidate.cosine / _CLEAR_COSINE))
