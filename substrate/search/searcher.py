"""One search, from the query's text to ranked passages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from itertools import islice
from typing import NamedTuple

from substrate.graph.database import Graph
from substrate.language.chat import without_names
from substrate.language.embedder import Embedder, Vector
from substrate.language.models import Reranker
from substrate.language.periods import named_period
from substrate.language.repeats import are_repeats
from substrate.language.terms import identifiers, query_terms
from substrate.search.candidates import Indexes, Passage, Scope
from substrate.search.ranking import Candidate, Question, Ranker, seeds
from substrate.search.vector_copy import VectorCopy

SIGNALS = frozenset({"vector", "text", "graph"})
_POOL = 80
_FAN_OUT = 8
_SPARE = 5
_LEAST_COSINE = 0.12


class Found(NamedTuple):
    passage: Passage
    score: float
    parts: dict[str, float]


class Answer(NamedTuple):
    found: list[Found]
    fit: float
    vector: Vector | None
    lacks_identifier: bool


@dataclass(frozen=True)
class Searcher:
    indexes: Indexes
    authors: Sequence[str] = ()
    reranker: Reranker | None = None
    signals: frozenset[str] = SIGNALS

    def search(self, text: str, limit: int, now: str) -> Answer:
        bare = without_names(text, self.authors)
        question = _question(text, bare, datetime.fromisoformat(now))
        if "text" not in self.signals:
            question = replace(question, terms=(), exact=frozenset(), names=frozenset())
        wanted = max(limit, self.reranker.depth if self.reranker else 0)
        indexes = self.indexes
        embed = cache(lambda: indexes.embedder.query(bare) if "vector" in self.signals else None)
        room = wanted + _SPARE
        while True:
            pools = indexes.pools(question, embed, max(_POOL, room), room)
            ranker = Ranker(question, pools, graph="graph" in self.signals)
            passages = self._shortlist(ranker, room)
            offered = [
                candidate for candidate in ranker.ranked() if candidate.hit.id in passages and _has_support(candidate)
            ]
            kept = _without_repeats(offered, passages, wanted)
            if len(kept) == wanted or len(offered) < room:
                break
            room *= 4
        fit = ranker.fit(kept[:10])
        # Ranking is relative, so the best is given its fit and the rest follow in proportion.
        scale = fit / max(kept[0].score, 0.01) if kept else 0.0
        found = [
            Found(passages[c.hit.id], max(0.0, c.score) * scale, {name: part * scale for name, part in c.parts.items()})
            for c in kept
        ]
        lacks_identifier = bool(question.exact) and not ranker.holds_an_identifier(kept)
        return Answer(self._reranked(text, found)[:limit], fit, embed(), lacks_identifier)

    def _shortlist(self, ranker: Ranker, room: int) -> dict[str, Passage]:
        """Fetch the passages of the best hits, and give the ranker their neighbours in the graph."""
        graph = "graph" in self.signals
        best = _supported(ranker, room)
        # A shared tag is too weak a tie to displace a hit, so it is followed only when there is room to spare.
        if graph and len(best) < room:
            tags = {tag for seed in seeds(best) for tag in seed.hit.tags}
            if tags:
                ranker.add(self.indexes.by_tags(tags, _FAN_OUT))
                best = _supported(ranker, room)
        if not best:
            return {}
        bar = best[-_SPARE].score if len(best) == room else 0.0
        shortlist = self.indexes.shortlist(
            hits=[c.hit for c in best],
            turns=[turn for promise, turn in ranker.unseen_turns(best)[:room] if promise > bar],
            seeds=[c.hit.id for c in seeds(best)] if graph else [],
            fan_out=_FAN_OUT,
        )
        ranker.add(shortlist.neighbours, shortlist.links)
        return {passage.id: passage for passage in shortlist.passages}

    def _reranked(self, text: str, found: list[Found]) -> list[Found]:
        odds = self.reranker.scores(text, [_said(f.passage) for f in found]) if self.reranker else None
        if not odds:
            return found
        blended = (
            Found(f.passage, (f.score + o) / 2, f.parts | {"reranker": o}) for f, o in zip(found, odds, strict=True)
        )
        return sorted(blended, key=lambda f: f.score, reverse=True)


@dataclass(frozen=True)
class Finder:
    """Searches one identity."""

    graph: Graph
    embedder: Embedder
    authors: Sequence[str]
    vector_copy: Callable[[], VectorCopy | None]

    def indexes(self, scope: Scope) -> Indexes:
        return Indexes(self.graph, self.embedder, scope, self.vector_copy())

    def searcher(self, scope: Scope) -> Searcher:
        return Searcher(self.indexes(scope), self.authors)


def _question(text: str, bare: str, now: datetime) -> Question:
    exact = identifiers(text)
    terms = list(dict.fromkeys([*query_terms(text), *exact]))
    about = set(terms if bare == text else query_terms(bare) + exact)
    return Question(
        text=text,
        now=now,
        terms=terms,
        exact=frozenset(n for n, term in enumerate(terms) if term in exact),
        names=frozenset(n for n, term in enumerate(terms) if term not in about),
        period=named_period(text, now),
    )


def _supported(ranker: Ranker, most: int) -> list[Candidate]:
    return list(islice(filter(_has_support, ranker.ranked()), most))


def _has_support(candidate: Candidate) -> bool:
    """A vector index always has nearest neighbours, however far away they are."""
    if candidate.matched or candidate.cosine >= _LEAST_COSINE:
        return True
    return any(candidate.parts.get(part, 0) > 0.05 for part in ("link", "tag", "thread", "period"))


def _said(passage: Passage) -> str:
    return ": ".join(filter(None, [passage.author, passage.title, passage.text]))


def _without_repeats(candidates: list[Candidate], passages: dict[str, Passage], limit: int) -> list[Candidate]:
    kept: list[Candidate] = []
    for candidate in candidates:
        passage = passages[candidate.hit.id]
        if not any(_repeats(passage, passages[other.hit.id]) for other in kept):
            kept.append(candidate)
            if len(kept) == limit:
                break
    return kept


def _repeats(first: Passage, second: Passage) -> bool:
    shorter, longer = sorted((first.length, second.length))
    if first.author != second.author or shorter < 0.7 * longer:
        return False
    return are_repeats(_said(first), _said(second))
