"""What a read may see, and the candidates that the two indexes and the graph offer within that."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, tzinfo
from functools import lru_cache
from typing import Any, NamedTuple

from pydantic_core import from_json

from substrate.graph.background import background
from substrate.graph.database import Graph
from substrate.graph.versions import Versions
from substrate.language.embedder import Embedder, Vector
from substrate.language.names import Phrase
from substrate.language.periods import Window, most_recent
from substrate.model import clock
from substrate.model.clock import Lens
from substrate.model.ids import fingerprint
from substrate.model.kinds import KINDS
from substrate.model.records import SUCCESSION_STATUSES, Status, Tier
from substrate.search.ranking import Hit, Pools, Query
from substrate.search.vector_copy import VectorCopy
from substrate.search.vector_table import Near

_COMPARED_OF_A_TAG = 3000
_NAME_BOOST = 0.2
_UNRELATED = 0.05
_WORTH_A_SECOND_POOL = 0.2
_ALL_KINDS = list(KINDS)
_WITHOUT_MESSAGES = [kind for kind in KINDS if kind != "message"]
FirstChunk = tuple[str, Status, Tier, str]
"""The `first_chunk` fragment: a memory's card, status, tier and terms."""
Named = tuple[str, bool, FirstChunk]
"""A memory about a subject that a question names: the name's key, and whether it is spelled the same."""


class Filters(NamedTuple):
    window: Window = Window()
    agents: list[str] | None = None
    session: str | None = None
    ids: list[str] | None = None
    """All that pass, where they are few enough to list."""


@dataclass(frozen=True)
class Scope:
    lens: Lens
    projects: list[str]
    kinds: list[str] | None = None
    tags: list[str] = field(default_factory=list)
    filters: Filters = field(default_factory=Filters)
    zone: tzinfo = UTC
    """The reader's, in which days are told and times are shown."""

    @property
    def plain(self) -> bool:
        """Whether every settled chunk that the indexes offer is wanted."""
        return self.lens.present and not self.tags and self.filters == Filters()

    def parameters(self) -> dict[str, Any]:
        window, agents, session, ids = self.filters
        only = {"start": window.start, "end": window.end, "agents": agents, "session": session, "ids": ids}
        return {
            "plain": self.plain,
            "only": None if self.filters == Filters() else only,
            "as_of": self.lens.as_of,
            "known_at": self.lens.known_at,
            "projects": self.projects,
            "kinds": self.kinds,
            "tags": self.tags,
        }

    def steady_parameters(self) -> dict[str, Any]:
        """For a large query. Neo4j plans one again for each new set of types, and that takes it seconds."""
        return self.parameters() | {"kinds": self.kinds or _ALL_KINDS}

    def lucene_filter(self, identity: str) -> str:
        """Clauses that must match and add nothing to the score. Few tags are needed to narrow a search."""
        # Leaving one kind out is much faster than asking for all the others.
        all_but_messages = self.kinds == _WITHOUT_MESSAGES
        groups = [
            ("project", self.projects),
            ("kind", None if all_but_messages else self.kinds),
            # Until they are remade, the chunks of an older store hold a tag as it was written.
            *(("tag", [tag, f"#{tag}"]) for tag in self.tags[:8]),
        ]
        clauses = [
            f"+scope:({' '.join(scope_term(identity, facet, value) for value in values)})^0"
            for facet, values in groups
            if values
        ]
        if all_but_messages:
            clauses.append(f"-scope:{scope_term(identity, 'kind', 'message')}")
        return " ".join(clauses)

    def spaces(self, identity: str, embedder: str) -> list[str]:
        return [space(identity, project, embedder) for project in self.projects]


@lru_cache(maxsize=1024)
def space(identity: str, project: str, embedder: str) -> str:
    return fingerprint(identity, project, embedder)


@lru_cache(maxsize=4096)
def scope_term(identity: str, facet: str, value: str) -> str:
    """A filter inside the full-text index. Each names its identity, so none can match another's chunk."""
    return facet[0] + fingerprint(identity, facet, value)


class _WordMatches(NamedTuple):
    """What the `match_terms` query gives."""

    versions: Versions
    rows: list[list[list[Any]]]
    """Of each search: a hit's card and score, its state unless it is settled, and last its terms."""
    named: list[Named]


@dataclass(frozen=True)
class Indexes:
    graph: Graph
    embedder: Embedder
    scope: Scope
    copy: VectorCopy | None
    confirm: Callable[[Versions], None]
    """Is told the identity's versions, which a search reads along with its first matches."""

    def pools(
        self, question: Query, phrases: Mapping[str, Phrase], embed: Callable[[], Vector | None], size: int, enough: int
    ) -> tuple[Pools, list[Named]]:
        """One query asks for the words and the named subjects, while the question is embedded and compared here."""
        notes = self._without_messages()
        at_once = [self, notes] if notes and self._holds_messages_and_notes() else [self]
        comparing = background.submit(lambda: [each._vector_pool(embed(), size, enough) for each in at_once])
        is_plain = question.terms and self.scope.filters.ids is None
        answer = self._match_terms([each._lucene(question) for each in at_once if is_plain], size, phrases)
        pools, *compared_notes = comparing.result()
        self.confirm(answer.versions)

        vector = embed()
        if vector is not None and question.period and not question.period.any_year:
            period = [clock.instant(moment) for moment in question.period.reach]
            pools.vector += self._current(self._nearest(vector, enough, period))
        first_of_all, first_of_notes, *_ = *answer.rows, None, None
        pools.text, pools.text_floor = self.by_terms(question, size, enough, first_of_all)
        if notes and sum(hit.kind == "message" for hit in (*pools.vector, *pools.text)) > size / 2:
            of_notes = compared_notes[0] if compared_notes else notes._vector_pool(vector, size, enough)
            if vector is None or of_notes.vector:
                of_notes.text, of_notes.text_floor = notes.by_terms(question, size, enough, first_of_notes)
                pools.notes = of_notes
        return pools, answer.named

    def _vector_pool(self, vector: Vector | None, size: int, enough: int) -> Pools:
        pools = Pools()
        if vector is not None:
            pools.vector, pools.vector_floor = self.by_vector(vector, size, enough)
        return pools

    def _without_messages(self) -> "Indexes | None":
        kinds = [kind for kind in self.scope.kinds or KINDS if kind != "message"]
        return self.within(replace(self.scope, kinds=kinds)) if kinds else None

    def _holds_messages_and_notes(self) -> bool:
        """Then messages may crowd the notes out, and it pays to ask for the notes alone at once."""
        if self.copy is None or (self.scope.kinds and "message" not in self.scope.kinds):
            return False
        return _WORTH_A_SECOND_POOL < self.copy.share_of_messages(self._spaces) < 1

    def by_terms(
        self, question: Query, size: int, enough: int, first: list[list[Any]] | None = None
    ) -> tuple[list[Hit], float]:
        """`first` are the rows for `size`, where they have been fetched already."""
        if not question.terms:
            return [], 0.0
        probes = [f" {term} " for term in question.terms]

        def fetch(most: int) -> list[Hit]:
            rows = first if most == size and first is not None else self._matching(self._lucene(question), most)
            return _read_matches(rows, probes)

        return self._surviving(fetch, size, enough)

    def by_vector(self, vector: Vector, size: int, enough: int) -> tuple[list[Hit], float]:
        hits, floor = self._surviving(lambda most: self._nearest(vector, most), size, enough)
        return hits, max(_UNRELATED, floor)

    def by_tags(self, tags: Iterable[str], size: int) -> list[Hit]:
        """The rarest tags count for most."""
        identity = self.graph.identity
        terms = " ".join(scope_term(identity, "tag", tag) for tag in sorted(tags))
        lucene = f"+scope:({terms}) {self.scope.lucene_filter(identity)}"
        return [hit for hit in _read_matches(self._matching(lucene, 2 * size)) if hit.wanted]

    def latest(self, question: Query, size: int) -> list[Hit]:
        """For a question with no topic: the newest of each kind that may answer it, in the time that it names."""
        sort, period, window = question.intent.sort, question.period, self.scope.filters.window
        start, end = window
        if period:
            latest = most_recent(period, question.now)
            start, end = max(start, clock.instant(latest.start)), min(end, clock.instant(latest.end))
        kinds = list(sort.kinds if sort else KINDS)
        rows = self.graph.value(
            "latest_of_kinds",
            of_kinds=[kind for kind in kinds if not self.scope.kinds or kind in self.scope.kinds],
            field=sort.checkpoint_field if sort else None,
            start=start,
            end=end,
            k=size,
            **self.scope.parameters(),
        )
        return read_hits(rows)

    def within(self, scope: Scope) -> "Indexes":
        return replace(self, scope=scope)

    @property
    def _spaces(self) -> list[str]:
        return self.scope.spaces(self.graph.identity, self.embedder.name)

    def _nearest(self, vector: Vector, size: int, period: Sequence[str] = ()) -> list[Hit]:
        """Their scores are the embedder's relatedness."""
        scope = self.scope
        window = scope.filters.window
        if window != Window():
            start, end = period or window
            period = max(start, window.start), min(end, window.end)
        if self.copy is not None and not scope.tags and scope.filters.ids is None:
            return self._with_states(self.copy.nearest(vector, size, self._spaces, scope.kinds, period))
        # Neo4j's score is (1 + cosine) / 2.
        hits = self._nearest_in_the_index(vector, size, period)
        return [hit._replace(score=self.embedder.relatedness(2 * hit.score - 1)) for hit in hits]

    def _nearest_in_the_index(self, vector: Vector, size: int, period: Sequence[str]) -> list[Hit]:
        scope = self.scope
        parameters = scope.parameters() | {"vector": vector.tolist(), "spaces": self._spaces, "k": size}
        if scope.filters.ids is not None:
            start, end = period or scope.filters.window
            return read_hits(self.graph.value("match_vector_among", start=start, end=end, **parameters))
        if period:
            rows = self.graph.value("match_vector_in_period", start=period[0], end=period[1], **parameters)
            hits = read_hits(rows)
            return [hit._replace(wanted=False) if scope.kinds and hit.kind not in scope.kinds else hit for hit in hits]
        query = "match_vector"
        if scope.tags:
            query = "match_vector_with_tags"
            parameters["most"] = max(size, _COMPARED_OF_A_TAG)
        elif scope.kinds:
            query = "match_vector_of_kinds"
        return read_hits(self.graph.value(query, lucene=scope.lucene_filter(self.graph.identity), **parameters))

    def _with_states(self, found: Sequence[Near]) -> list[Hit]:
        """As the index would give them. Neo4j is asked only about memories that may be out of view."""
        relatedness, plain = self.embedder.relatedness, self.scope.plain
        hits = read_hits([(card, relatedness(cosine)) for card, cosine, _ in found])
        ids = {hit.id for hit, near in zip(hits, found, strict=True) if not (plain and near.settled)}
        if not ids:
            return hits
        rows = self.graph.value("states_of_hits", ids=list(ids), **self.scope.parameters())
        states = {id: {"wanted": wanted, "status": status, "tier": tier} for id, wanted, status, tier in rows}
        return [hit._replace(**states.get(hit.id, {"wanted": False})) if hit.id in ids else hit for hit in hits]

    def _surviving(self, fetch: Callable[[int], list[Hit]], size: int, enough: int) -> tuple[list[Hit], float]:
        """Time and status filter after the index, so ask for more until enough memories are left."""
        while True:
            found = fetch(size)
            hits = self._current(found)
            if len(found) < size:
                return hits, 0.0
            if len({hit.id for hit in hits}) >= enough:
                return hits, min(hit.score for hit in found)
            size *= 4

    def _lucene(self, question: Query) -> str:
        terms = (f"{term}^{_NAME_BOOST}" if n in question.names else term for n, term in enumerate(question.terms))
        return f"+terms:({' '.join(terms)}) {self.scope.lucene_filter(self.graph.identity)}"

    def _matching(self, lucene: str, size: int) -> list[list[Any]]:
        if self.scope.filters.ids is None:
            return self._match_terms([lucene], size, {}).rows[0]
        return list(self.graph.value("match_terms_among", k=size, lucene=lucene, **self.scope.parameters()))

    def _match_terms(self, searches: list[str], size: int, phrases: Mapping[str, Phrase]) -> _WordMatches:
        sought = {"searches": searches, "phrases": [[key, phrase.text] for key, phrase in phrases.items()]}
        ((versions, rows, named),) = self.graph.rows(
            "match_terms", sought=sought, k=size, **self.scope.steady_parameters()
        )
        return _WordMatches(Versions(*versions), rows, named)

    def _current(self, hits: Sequence[Hit]) -> list[Hit]:
        """A hit on a retired memory counts for the version that took its place."""
        direct = [hit for hit in hits if hit.wanted]
        retired = list({hit.id for hit in hits if not hit.wanted and hit.status in SUCCESSION_STATUSES})
        if not retired:
            return direct
        rows = self.graph.rows("successors", ids=retired, **self.scope.parameters())
        successors = {row["id"]: read_hits([row["hit"]])[0] for row in rows}
        own = {hit.id: hit for hit in reversed(direct)}
        inherited = (
            own.get(successors[hit.id].id, successors[hit.id])._replace(score=hit.score, matched=hit.matched)
            for hit in hits
            if hit.id in successors
        )
        return [*direct, *inherited]


def read_hits(rows: Sequence[Sequence[Any]]) -> list[Hit]:
    """A row is a card, and then as many of a hit's other fields as the query knows."""
    return [Hit(*card, *row[1:]) for card, row in zip(_cards(rows), rows, strict=True)]


def _read_matches(rows: Sequence[Sequence[Any]], probes: Sequence[str] = ()) -> list[Hit]:
    """The last field of each row is its terms, which are looked through for the `probes`."""
    numbered = list(enumerate(probes))
    return [
        Hit(*card, *row[1:-1], matched=[n for n, probe in numbered if probe in row[-1]])  # type: ignore[misc]
        for card, row in zip(_cards(rows), rows, strict=True)
    ]


def _cards(rows: Sequence[Sequence[Any]]) -> list[list[Any]]:
    """One parse reads them all."""
    return list(from_json(f"[{','.join([row[0] for row in rows])}]"))
