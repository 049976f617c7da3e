"""What the subjects add to a ranking: notes about what a question names, and notes about what those name."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from substrate.language.names import Phrase, phrases_in
from substrate.search.candidates import FirstChunk, Named, read_hits
from substrate.search.ranking import Candidate, Hit, Query, Ranker, best_first

_PHRASES = 400
_NAMED, _NAMED_FLOOR = 0.5, 0.6
"""A memory about what the question names gains this share, and rises at least to this share of the best score."""
_SEEDS, _SEED_BAR, _FROM_EACH_SEED = 3, 0.5, 2
_CEILING = 0.95
"""Of the seed's score: a hop never passes the memory that it started from."""
_MENTION, _GUESSED, _LOOSELY_SPELLED = 0.6, 0.8, 0.5
_LEAST_BEARING = 0.6


class Hop(NamedTuple):
    seed: str
    source: str
    """The seed, or the memory that outdates it."""
    name: str
    weight: float


class HopRequest(NamedTuple):
    seeds: list[str]
    asked: list[str]
    """The keys of the subjects that the question names itself."""


class Way(NamedTuple):
    """From a seed, through one of its subjects, to another memory."""

    seed: str
    source: str
    name: str
    loosely_named: bool
    is_about: bool
    weak: bool
    about: int
    mentions: int
    chunk: FirstChunk

    @property
    def strength(self) -> float:
        if self.is_about:
            strength = (_GUESSED if self.weak else 1) / math.sqrt(self.about)
        else:
            others = max(1, self.mentions + self.about - 1)
            strength = _MENTION * (_LOOSELY_SPELLED if self.weak else 1) / math.sqrt(others)
        return strength * (_LOOSELY_SPELLED if self.loosely_named else 1)


class Hops:
    """Serves one search."""

    def __init__(self, question: Query, *, wanted: bool) -> None:
        self._terms, self._wanted = question.terms, wanted
        self.phrases = dict(islice(phrases_in(question.text).items(), _PHRASES)) if wanted else {}
        """What may be the names of subjects, by their keys."""
        self._named: dict[str, float] = {}
        self._seeds: list[Candidate] = []
        self._hops: dict[str, list[Hop]] = {}
        self.taken: dict[str, Hop] = {}
        """The hop that lifted each memory, by its id."""

    def add_named(self, ranker: Ranker, named: Sequence[Named]) -> None:
        """Give the ranker the memories about what the question names."""
        self._hops = {}
        if self._applies(ranker):
            ranker.add(self._note_named(named))

    def request(self, ranker: Ranker, best: Sequence[Candidate]) -> HopRequest | None:
        """Choose which of the best memories to hop from."""
        if not self._applies(ranker):
            return None
        # What a turn of a chat names is mostly incidental, and its thread already lends it context.
        self._seeds = [c for c in best[:_SEEDS] if c.score >= _SEED_BAR * best[0].score and not c.hit.thread]
        return HopRequest([seed.hit.id for seed in self._seeds], list(self.phrases)) if self._seeds else None

    def follow(self, ranker: Ranker, ways: Sequence[Way]) -> None:
        """Give the ranker the memories that the seeds' subjects lead to."""
        ends = [(way, self._hit(way.chunk)) for way in ways]
        ranker.add(hit for _, hit in ends)
        for seed in self._seeds:
            for target, hop in self._best_hops(seed, ends, ranker):
                self._hops.setdefault(target, []).append(hop)

    def lifted(self, ranked: list[Candidate]) -> list[Candidate]:
        """The same candidates, best first, with the parts `subject` and `hop` added."""
        if not self._named and not self._hops:
            return ranked
        by_id = {candidate.hit.id: candidate for candidate in ranked}
        for identifier, sureness in self._named.items():
            score = by_id[identifier].score
            lift = sureness * (_NAMED * score + max(0.0, _NAMED_FLOOR * ranked[0].score - score))
            by_id[identifier] = by_id[identifier].plus("subject", lift)
        before = dict(by_id)
        for identifier, hops in self._hops.items():
            score = before[identifier].score
            lift, hop = max((hop.weight * (_CEILING * before[hop.seed].score - score), hop) for hop in hops)
            if lift > 0:
                by_id[identifier] = before[identifier].plus("hop", lift)
                self.taken[identifier] = hop
        return best_first(by_id.values())

    def _applies(self, ranker: Ranker) -> bool:
        """A question may turn out to have no topic only once it is embedded."""
        return self._wanted and not ranker.question.intent.broad

    def _note_named(self, found: Sequence[Named]) -> Iterable[Hit]:
        holders = Counter(key for key, *_ in found)
        meant = _outermost({key: self.phrases[key] for key in holders})
        for key, same_spelling, chunk in found:
            if key in meant:
                hit, doubts = self._hit(chunk), (not self.phrases[key].sure) + (not same_spelling)
                sureness = _LOOSELY_SPELLED**doubts / math.sqrt(holders[key])
                self._named[hit.id] = max(self._named.get(hit.id, 0), sureness)
                yield hit

    def _best_hops(self, seed: Candidate, ways: Sequence[tuple[Way, Hit]], ranker: Ranker) -> list[tuple[str, Hop]]:
        """A hop counts for more where its end holds the words of the question that the seed lacks."""
        lacking = {n for n in range(len(self._terms)) if not seed.matched >> n & 1}
        best: dict[str, Hop] = {}
        for way, hit in ways:
            if way.seed == seed.hit.id:
                held = {n for n in lacking if ranker.candidate(hit.id).matched >> n & 1 or n in hit.matched}
                weight = way.strength * (_LEAST_BEARING + (1 - _LEAST_BEARING) * len(held) / max(1, len(lacking)))
                if hit.id not in best or weight > best[hit.id].weight:
                    best[hit.id] = Hop(way.seed, way.source, way.name, weight)
        return sorted(best.items(), key=lambda item: (-item[1].weight, item[0]))[:_FROM_EACH_SEED]

    def _hit(self, chunk: FirstChunk) -> Hit:
        card, status, tier, terms = chunk
        matched = [n for n, term in enumerate(self._terms) if f" {term} " in terms]
        return read_hits([(card, 0.0, True, status, tier, matched)])[0]


def _outermost(phrases: dict[str, Phrase]) -> set[str]:
    """Who asks about "Blood Street" does not ask about "Blood"."""
    return {
        key
        for key, phrase in phrases.items()
        if not any(
            other.start <= phrase.start and phrase.end <= other.end and phrase != other for other in phrases.values()
        )
    }
