"""Candidates from Neo4j's two indexes."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from substrate.graph.database import Graph
from substrate.model import clock
from substrate.model.records import SUCCESSION_STATUSES
from substrate.recall.background import background
from substrate.recall.chunks import scope_term
from substrate.recall.embedder import Embedder, Vector
from substrate.recall.hits import Hit, Pools, Question
from substrate.recall.scope import Scope

_NAME_BOOST = 0.2
_UNRELATED = 0.05


def read_hits(rows: Sequence[Sequence[Any]]) -> list[Hit]:
    cards = json.loads(f"[{','.join(row[0] for row in rows)}]")
    return [Hit(*card, *row[1:]) for card, row in zip(cards, rows, strict=True)]


class Indexes:
    def __init__(self, graph: Graph, embedder: Embedder, scope: Scope) -> None:
        self._graph = graph
        self._embedder = embedder
        self._scope = scope

    def pools(self, question: Question, embed: Callable[[], Vector | None], size: int, enough: int) -> Pools:
        """Full text runs in Neo4j while the query is embedded here."""
        words = background.submit(self.by_terms, question, size, enough)
        vector = embed()
        pools = Pools()
        if vector is not None:
            pools.vector, pools.vector_floor = self.by_vector(vector, size, enough)
            if question.period and not question.period.any_year:
                start, end = map(clock.instant, question.period.reach)
                inside = self._fetch("match_vector_in_period", enough, start=start, end=end, **self._near(vector))
                kinds = self._scope.kinds
                pools.vector += self._cosines(self._current([h for h in inside if not kinds or h.kind in kinds]))
        pools.text, pools.text_floor = words.result()
        return pools

    def by_terms(self, question: Question, size: int, enough: int) -> tuple[list[Hit], float]:
        if not question.terms:
            return [], 0.0
        terms = (f"{term}^{_NAME_BOOST}" if n in question.names else term for n, term in enumerate(question.terms))
        lucene = f"+terms:({' '.join(terms)}) {self._scope.lucene_filter(self._graph.identity)}"
        return self._surviving("match_terms", size, enough, probes=[f" {t} " for t in question.terms], lucene=lucene)

    def by_vector(self, vector: Vector, size: int, enough: int) -> tuple[list[Hit], float]:
        parameters = self._near(vector)
        query = "match_vector_of_kinds" if self._scope.kinds else "match_vector"
        if self._scope.tags:
            query, parameters["lucene"] = (
                "match_vector_with_tags",
                self._scope.lucene_filter(self._graph.identity),
            )
        hits, floor = self._surviving(query, size, enough, **parameters)
        return self._cosines(hits), max(_UNRELATED, self._embedder.relatedness(2 * floor - 1))

    def by_tags(self, tags: Iterable[str], size: int) -> list[Hit]:
        """The rarest tags count for most."""
        identity = self._graph.identity
        terms = " ".join(scope_term(identity, "tag", tag) for tag in sorted(tags))
        lucene = f"+scope:({terms}) {self._scope.lucene_filter(identity)}"
        return [hit for hit in self._fetch("match_terms", 2 * size, lucene=lucene) if hit.wanted]

    def _near(self, vector: Vector) -> dict[str, Any]:
        return {
            "vector": vector.tolist(),
            "spaces": self._scope.spaces(self._graph.identity, self._embedder.name),
        }

    def _cosines(self, hits: list[Hit]) -> list[Hit]:
        # Neo4j's score is (1 + cosine) / 2.
        return [hit._replace(score=self._embedder.relatedness(2 * hit.score - 1)) for hit in hits]

    def _surviving(self, query: str, size: int, enough: int, **parameters: Any) -> tuple[list[Hit], float]:
        """Time and status filter after the index, so ask for more until enough memories are left."""
        while True:
            found = self._fetch(query, size, **parameters)
            hits = self._current(found)
            if len(found) < size:
                return hits, 0.0
            if len({hit.id for hit in hits}) >= enough:
                return hits, min(hit.score for hit in found)
            size *= 4

    def _fetch(self, query: str, size: int, probes: Sequence[str] = (), **parameters: Any) -> list[Hit]:
        rows = self._graph.value(query, k=size, **parameters, **self._scope.parameters())
        if query != "match_terms":
            return read_hits(rows)
        held = [row.pop() for row in rows]
        return [
            hit._replace(matched=[n for n, probe in enumerate(probes) if probe in terms])
            for hit, terms in zip(read_hits(rows), held, strict=True)
        ]

    def _current(self, hits: Sequence[Hit]) -> list[Hit]:
        """A hit on a retired memory counts for the version that took its place."""
        retired = list({hit.id for hit in hits if not hit.wanted and hit.status in SUCCESSION_STATUSES})
        rows = self._graph.rows("successors", ids=retired, **self._scope.parameters()) if retired else []
        successors = {row["id"]: read_hits([row["hit"]])[0] for row in rows}
        direct = [hit for hit in hits if hit.wanted]
        own = {hit.id: hit for hit in reversed(direct)}
        inherited = (
            own.get(successors[hit.id].id, successors[hit.id])._replace(score=hit.score, matched=hit.matched)
            for hit in hits
            if hit.id in successors
        )
        return [*direct, *inherited]
