"""One search, from the query's text to ranked passages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from itertools import islice
from typing import NamedTuple

from substrate.graph.database import Graph
from substrate.graph.versions import Versions
from substrate.language.chat import without_names
from substrate.language.embedder import Embedder, Vector
from substrate.language.intents import Intent, by_meaning, read_intent
from substrate.language.models import Reranker
from substrate.language.periods import named_period
from substrate.language.repeats import are_repeats, wording
from substrate.language.terms import identifiers, index_terms, query_terms
from substrate.model import clock
from substrate.model.citations import CitingParameters
from substrate.model.kinds import STATING
from substrate.model.records import memory_from
from substrate.search.candidates import Indexes, Scope
from substrate.search.filters import filtered
from substrate.search.hops import Hop, Hops
from substrate.search.ranking import Candidate, Query, Ranker, seeds
from substrate.search.shortlist import Passage, Shortlist, Shortlister, Wanted
from substrate.search.vector_copy import VectorCopy

SIGNALS = frozenset({"vector", "text", "graph"})
_POOL = 80
_OF_THE_TAGS = 8
_SPARE = 5
_LEAST_COSINE = 0.12
_FIELD_CHARACTERS = 1600
_BY_A_HOP = 0.1
_STANDS_ALONE = 8
"""A text of this many words says something without its title."""
_SUPPORTING = ("link", "tag", "thread", "period", "asked", "subject", "hop", "newer")


class FoundPassage(NamedTuple):
    passage: Passage
    score: float
    parts: dict[str, float]
    hop: Hop | None = None
    other_titles: Sequence[str] = ()
    """Of the copies of its text, which take no place of their own."""


class SearchResult(NamedTuple):
    found: list[FoundPassage]
    fit: float
    vector: Vector | None
    lacks_identifier: bool


@dataclass(frozen=True)
class Searcher:
    indexes: Indexes
    authors: Sequence[str] = ()
    reranker: Reranker | None = None
    signals: frozenset[str] = SIGNALS
    agents: Sequence[str] = ()
    citing: CitingParameters | None = None
    """With these, each passage brings its citations along."""

    def search(self, text: str, limit: int, now: str) -> SearchResult:
        bare = without_names(text, self.authors)
        question = _question(text, bare, clock.local(now, self.indexes.scope.zone), self.agents)
        if "text" not in self.signals:
            question = replace(question, terms=(), exact=frozenset(), names=frozenset())
        narrowed = replace(self, indexes=_of_the_named_agents(self.indexes, question.intent))
        return narrowed._answer(question, bare, limit)

    def _answer(self, question: Query, bare: str, limit: int) -> SearchResult:
        text = question.text
        wanted = max(limit, self.reranker.depth if self.reranker else 0)
        indexes = self.indexes
        embed = cache(lambda: indexes.embedder.query(bare) if "vector" in self.signals else None)
        room = wanted + _SPARE
        hops = Hops(question, wanted="graph" in self.signals and not question.intent.broad)
        shortlister = Shortlister(indexes.graph, indexes.scope, self.citing)
        while True:
            pools, named = indexes.pools(question, hops.phrases, embed, max(_POOL, room), room)
            question = replace(question, intent=by_meaning(question.intent, text, embed(), indexes.embedder))
            if question.intent.broad:
                pools.latest = indexes.latest(question, room)
            ranker = Ranker(question, pools, graph="graph" in self.signals)
            hops.add_named(ranker, named)
            shortlist = self._shortlist(ranker, hops, shortlister, room)
            passages = {passage.id: passage for passage in shortlist.passages}
            ranked = ranker.present_first(hops.lifted(ranker.ranked()), shortlist.newer, shortlist.likely)
            offered = [candidate for candidate in ranked if candidate.hit.id in passages and _has_support(candidate)]
            kept, titles = _without_repeats(offered, passages, wanted, question.terms)
            if len(kept) == wanted or len(offered) < room:
                break
            room *= 4
        fit = ranker.fit(kept[:10])
        for candidate in kept:
            _show_what_was_asked(passages[candidate.hit.id], question.intent)
        # Ranking is relative, so the best is given its fit and the rest follow in proportion.
        scale = fit / max(kept[0].score, 0.01) if kept else 0.0
        found = [_found(c, passages[c.hit.id], scale, hops.taken.get(c.hit.id), titles[c.hit.id]) for c in kept]
        lacks_identifier = bool(question.exact) and not ranker.holds_an_identifier(kept)
        return SearchResult(self._reranked(text, found)[:limit], fit, embed(), lacks_identifier)

    def _shortlist(self, ranker: Ranker, hops: Hops, shortlister: Shortlister, room: int) -> Shortlist:
        """Fetch the passages of the best hits, and give the ranker their neighbours in the graph."""
        ranked = hops.lifted(ranker.ranked())
        best = _supported(ranked, room)
        request = hops.request(ranker, ranked)
        if request and (ways := shortlister.fetch(self._wanted(ranker, best, room), request)):
            hops.follow(ranker, ways)
            best = _supported(hops.lifted(ranker.ranked()), room)
        # A shared tag is too weak a tie to displace a hit, so it is followed only when there is room to spare.
        if "graph" in self.signals and len(best) < room:
            tags = {tag for seed in seeds(best) for tag in seed.hit.tags}
            if tags:
                ranker.add(self.indexes.by_tags(tags, _OF_THE_TAGS))
                best = _supported(hops.lifted(ranker.ranked()), room)
        shortlist = shortlister.shortlist(self._wanted(ranker, best, room))
        ranker.add(shortlist.neighbours, shortlist.links)
        return shortlist

    def _wanted(self, ranker: Ranker, best: list[Candidate], room: int) -> Wanted:
        bar = best[-_SPARE].score if len(best) == room else 0.0
        return Wanted(
            hits=[c.hit for c in best],
            turns=[turn for score, turn in ranker.unseen_turns(best)[:room] if score > bar],
            seeds=[c.hit.id for c in seeds(best)] if "graph" in self.signals else [],
            outdatable=[c.hit.id for c in best if c.hit.kind in STATING],
        )

    def _reranked(self, text: str, found: list[FoundPassage]) -> list[FoundPassage]:
        odds = self.reranker.scores(text, [_said(f.passage) for f in found]) if self.reranker else None
        if not odds:
            return found
        blended = (
            f._replace(score=(f.score + o) / 2, parts=f.parts | {"reranker": o})
            for f, o in zip(found, odds, strict=True)
        )
        # The reranker cannot tell an old value from the present one.
        return sorted(blended, key=lambda f: f.score * (0.5 if "outdated" in f.parts else 1), reverse=True)


@dataclass(frozen=True)
class Finder:
    """Searches one identity."""

    graph: Graph
    embedder: Embedder
    authors: Sequence[str]
    vector_copy: Callable[[list[str]], VectorCopy | None]
    confirm: Callable[[Versions], None]

    def indexes(self, scope: Scope) -> Indexes:
        copy = self.vector_copy(scope.spaces(self.graph.identity, self.embedder.name))
        return Indexes(self.graph, self.embedder, scope, copy, self.confirm)

    def searcher(self, scope: Scope) -> Searcher:
        return Searcher(self.indexes(scope), self.authors)


def _question(text: str, bare: str, now: datetime, agents: Sequence[str] = ()) -> Query:
    exact = identifiers(text)
    terms = list(dict.fromkeys([*query_terms(text), *exact]))
    about = set(terms if bare == text else query_terms(bare) + exact)
    period = named_period(text, now)
    return Query(
        text=text,
        now=now,
        terms=terms,
        exact=frozenset(n for n, term in enumerate(terms) if term in exact),
        names=frozenset(n for n, term in enumerate(terms) if term not in about),
        period=period,
        intent=read_intent(text, period, agents),
    )


def _of_the_named_agents(indexes: Indexes, intent: Intent) -> Indexes:
    """No other agent's memory answers "what did codex do". Beside a topic, the name is only a boost."""
    scope = indexes.scope
    if not (intent.broad and intent.agents) or scope.filters.agents is not None:
        return indexes
    window, _, session, ids = scope.filters
    if ids is None:
        return indexes.within(filtered(indexes.graph, scope, window, intent.agents, session))
    return indexes.within(replace(scope, filters=scope.filters._replace(agents=list(intent.agents))))


def _show_what_was_asked(passage: Passage, intent: Intent) -> None:
    """A checkpoint shows its decisions to a question about decisions, in whichever chunk they stand."""
    if not (passage.aside and intent.broad and intent.sort and intent.sort.checkpoint_field):
        return
    properties = passage.aside[0]
    checkpoint = memory_from(properties)
    lines = "\n".join(getattr(checkpoint, intent.sort.checkpoint_field, None) or ())
    if lines:
        start = checkpoint.searchable().rindex(lines)
        passage.aside = properties, start, start + min(len(lines), _FIELD_CHARACTERS)


def _found(candidate: Candidate, passage: Passage, scale: float, hop: Hop | None, titles: list[str]) -> FoundPassage:
    parts = {name: part * scale for name, part in candidate.parts.items()}
    # A memory that its own words would have brought did not come by the hop.
    came_by = hop if candidate.parts.get("hop", 0) > _BY_A_HOP * candidate.score else None
    return FoundPassage(passage, max(0.0, candidate.score) * scale, parts, came_by, titles)


def _supported(ranked: list[Candidate], most: int) -> list[Candidate]:
    return list(islice(filter(_has_support, ranked), most))


def _has_support(candidate: Candidate) -> bool:
    """A vector index always has nearest neighbours, however far away they are."""
    if candidate.matched or candidate.cosine >= _LEAST_COSINE:
        return True
    return any(candidate.parts.get(part, 0) > 0.05 for part in _SUPPORTING)


def _said(passage: Passage) -> str:
    return ": ".join(filter(None, [passage.author, passage.title, passage.text]))


def _without_repeats(
    candidates: list[Candidate], passages: dict[str, Passage], limit: int, asked: Sequence[str]
) -> tuple[list[Candidate], dict[str, list[str]]]:
    """The best that say something new, and by the id of each, the other titles under which its text was found."""
    kept: list[Candidate] = []
    titles: dict[str, list[str]] = {}
    for candidate in candidates:
        passage = passages[candidate.hit.id]
        shown = (passages[other.hit.id] for other in kept)
        original = next((other for other in shown if _repeats(passage, other, asked)), None)
        if original is None and len(kept) == limit:
            break
        if original is None:
            kept.append(candidate)
            titles[passage.id] = []
        elif passage.title and passage.title not in (original.title, *titles[original.id]):
            titles[original.id].append(passage.title)
    return kept, titles


def _repeats(passage: Passage, shown: Passage, asked: Sequence[str]) -> bool:
    shorter, longer = sorted((passage.length, shown.length))
    if passage.author != shown.author or shorter < 0.7 * longer:
        return False
    if are_repeats(_said(passage), _said(shown)):
        return True
    if passage.title == shown.title or not are_repeats(passage.text, shown.text):
        return False
    title = set(index_terms(passage.title or ""))
    if title.intersection(asked) - set(index_terms(_said(shown))):
        return False
    # "Runs on port 80." under the names of two servers is two facts.
    names_its_subject = not title.isdisjoint(query_terms(passage.text))
    return names_its_subject or len(wording(passage.text).stems) >= _STANDS_ALONE
