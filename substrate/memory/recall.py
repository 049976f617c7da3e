"""The recall operation: a search, or with no query a listing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from substrate import operations
from substrate.engine.call import Call, Uses
from substrate.engine.projects import Projects
from substrate.graph.database import Graph
from substrate.home.installation import missing_extra
from substrate.home.settings import OFF
from substrate.language.models import Reranker
from substrate.language.periods import window
from substrate.memory.citations import citing, citing_parameters, worth_checking
from substrate.memory.lookup import first_line
from substrate.memory.subjects import Known, known_of
from substrate.model import requests
from substrate.model.citations import CitedRecall, CitingParameters
from substrate.model.errors import SubstrateError
from substrate.model.ids import short
from substrate.model.kinds import KINDS
from substrate.model.records import EVERYWHERE, memory_from
from substrate.model.replies import LinkView, Recalled, Result
from substrate.search.candidates import Scope
from substrate.search.filters import agents_called, filtered
from substrate.search.searcher import SIGNALS, Finder, SearchResult
from substrate.search.shortlist import Passage

WEAK_FIT = 0.45
_NO_SUCH_PROJECT = "No project has that name, so only what applies everywhere was searched."
_A_COUNT = re.compile(r"[0-9]{1,9}")
_NOT_A_CURSOR = "cursor is not one that recall gave; leave it out to start again"
_USED = 3
"""A result further down was offered, not used."""
_TITLES_SHOWN = 8
_REPLY_CHARACTERS = 45_000


@operations.EXPLAIN.handler
def explain(call: Call, request: requests.Explain) -> Recalled:
    """The same search, with what each score is made of."""
    return recall(call, request)


@operations.RECALL.handler
def recall(call: Call, request: requests.Recall) -> Recalled:
    graph, now = call.graph, call.engine.now()
    scope = call.scope(request.project, as_of=request.as_of, known_at=request.known_at)
    scope = narrowed(graph, scope, request, call.catalog.agents, now, call.caller.other_paths)
    reader = _Reader(call.projects, call.caller.author, call.catalog.agents)
    known = known_of(graph, scope, request.about, _needed_of_a_subject(request)) if request.about else Known([])
    query = request.query
    if known.subject and query is not None:
        scope = replace(scope, filters=scope.filters._replace(ids=known.ids))
    elif request.about and not known.subject:
        query = f"{request.about} {query or ''}".strip()

    if query is None and known.subject:
        return _of_a_subject(graph, reader, scope, request, known)
    if query is None:
        return _listing(graph, reader, scope, request)

    with_citations = citing_parameters(call.projects) if call.caller.wants_citations else None
    search = _Search(call.finder, call.engine.reranker, call.engine.uses, scope, reader, now, with_citations)
    reply = search.reply(search.answer(query, request), request, call.catalog.other_embedder)
    reply.subject = known.subject
    if request.about and not known.subject:
        perhaps = f" It may mean: {', '.join(known.namesakes)}." if known.namesakes else ""
        reply.note = (
            f"No one subject has that name, so its words were searched for.{perhaps} {reply.note or ''}".strip()
        )
    return reply


def narrowed(
    graph: Graph,
    scope: Scope,
    request: requests.Recall,
    agents: Sequence[str],
    now: str,
    other_paths: Sequence[str] = (),
    few: int | None = None,
) -> Scope:
    """What is left to search or list once a request's filters are applied. `agents` are the identity's."""
    files = [request.file, *other_paths] if request.file else []
    kinds: list[str] | None = None
    if request.kind == "note":
        kinds = [kind for kind, row in KINDS.items() if row.label == "Note"]
    elif request.kind:
        kinds = [request.kind]
    return filtered(
        graph,
        replace(scope, kinds=kinds, tags=request.tags),
        window(request.since, request.until, now, scope.zone),
        agents_called(request.agent, agents) if request.agent else None,
        request.session,
        files,
        citing(graph, scope.projects, files) if files else [],
        few,
    )


class _Reader(NamedTuple):
    """A result names its project and its agent only where they are not the reader's own."""

    projects: Projects
    agent: str
    known_agents: Sequence[str]

    def other_project(self, passage: Passage) -> str | None:
        if passage.project == EVERYWHERE or self.projects.is_callers(passage.project):
            return None
        return self.projects.name(passage.project)


@dataclass(frozen=True)
class _Search:
    finder: Finder
    reranker: Reranker | None
    uses: Uses
    scope: Scope
    reader: _Reader
    now: str
    citing: CitingParameters | None

    def answer(self, query: str, request: requests.Recall) -> SearchResult:
        if request.cursor:
            raise SubstrateError("INVALID_ARGUMENT", "cursor pages a listing; with a query, raise limit instead")
        agents, signals = self.reader.known_agents, _signals(request)
        searcher = replace(
            self.finder.searcher(self.scope), reranker=self.reranker, signals=signals, agents=agents, citing=self.citing
        )
        answer = searcher.search(query, request.limit, self.now)
        if self.scope.lens.present and self.reader.agent != requests.OPERATOR:
            used = [f.passage.id for f in answer.found[:_USED] if f.score >= WEAK_FIT]
            self.uses.count(self.finder.graph.identity, used, self.scope.lens.as_of)
        return answer

    def results(self, answer: SearchResult, *, explained: bool) -> list[Result]:
        scored = [(found.passage, round(found.score, 2)) for found in answer.found]
        results = _results(self.scope, self.reader, scored)
        for result, found in zip(results, answer.found, strict=False):
            result.also_titled = [first_line(title) for title in found.other_titles[:_TITLES_SHOWN]] or None
            if found.hop:
                result.via = f"{found.hop.name}, named in {short(found.hop.source)}"
            if explained:
                result.parts = {name: round(value, 3) for name, value in found.parts.items() if round(value, 3)}
        return results

    def reply(self, answer: SearchResult, request: requests.Recall, other_embedder: bool) -> Recalled:
        reply, notes = Recalled(results=self.results(answer, explained=isinstance(request, requests.Explain))), []
        projects = self.reader.projects
        if projects.is_unknown(request.project):
            notes.append(_NO_SUCH_PROJECT)
        if not answer.found:
            notes.append("Nothing stored fits this query.")
        elif answer.fit < WEAK_FIT:
            notes.append("Nothing stored fits this query well; these are only the nearest.")
        elif answer.lacks_identifier:
            notes.append("None of these holds the exact identifier.")
        if answer.vector is None and "vector" in _signals(request):
            state = self.finder.embedder.state
            notes.append(f"Full text only: the embedder is {state if state in (OFF, 'loading') else 'failing'}.")
        elif other_embedder:
            reply.needs_reindex = True
            notes.append(
                "Some memories were embedded by another model and are found by full text only; run `substrate reindex`."
            )
        reranker = self.reranker.name if self.reranker else OFF
        if lacking := missing_extra(embedder=self.finder.embedder.name, reranker=reranker):
            opening = "Note that" if self.reader.agent == requests.OPERATOR else "Tell your user that"
            notes.append(f"{opening} {lacking}.")
        if answer.fit < WEAK_FIT and not request.project:
            notes.append(projects.namesake_hint() or "")
        if len(reply.results) < len(answer.found):
            notes.append("The reply is full; narrow the query for the rest.")
        reply.note = " ".join(filter(None, notes)) or None
        if self.citing:
            rows = (found.passage.cited for found in answer.found[: len(reply.results)])
            return CitedRecall(**dict(reply), cited=worth_checking(filter(None, rows)))
        return reply


def _signals(request: requests.Recall) -> frozenset[str]:
    return frozenset(request.signals) if isinstance(request, requests.Explain) and request.signals else SIGNALS


def _needed_of_a_subject(request: requests.Recall) -> int | None:
    """A listing needs its page and one more. A search needs all."""
    if request.query is not None or not _A_COUNT.fullmatch(request.cursor or "0"):
        return None
    return int(request.cursor or 0) + request.limit + 1


def _of_a_subject(graph: Graph, reader: _Reader, scope: Scope, request: requests.Recall, known: Known) -> Recalled:
    if request.cursor and not _A_COUNT.fullmatch(request.cursor):
        raise SubstrateError("INVALID_ARGUMENT", _NOT_A_CURSOR)
    start = int(request.cursor or 0)
    rows = graph.column("opening_passages", ids=known.ids[start : start + request.limit], **scope.parameters())
    results = _results(scope, reader, [(Passage(**row), None) for row in rows])
    end = start + len(results)
    return Recalled(
        results=results, subject=known.subject, cursor=str(end) if results and end < len(known.ids) else None
    )


def _listing(graph: Graph, reader: _Reader, scope: Scope, request: requests.Recall) -> Recalled:
    reply = _newest(graph, reader, scope, request)
    if not reply.cursor and reader.projects.is_unknown(request.project):
        reply.note = _NO_SUCH_PROJECT
    return reply


def _newest(graph: Graph, reader: _Reader, scope: Scope, request: requests.Recall) -> Recalled:
    place = re.fullmatch(r"([\dT:.Z-]{27})/(\d{1,18})/(\w*)", request.cursor or f"{scope.filters.window.end}/0/")
    if not place:
        raise SubstrateError("INVALID_ARGUMENT", _NOT_A_CURSOR)
    rows = graph.rows(
        "newest" if scope.filters.ids is None else "newest_among",
        start=scope.filters.window.start,
        at=place[1],
        event=int(place[2]),
        id=place[3],
        limit=request.limit + 1,
        **scope.parameters(),
    )
    passages = [Passage(**row["passage"]) for row in rows[: request.limit]]
    results = _results(scope, reader, [(passage, None) for passage in passages])
    if len(results) == len(rows):
        return Recalled(results=results)
    last = rows[len(results) - 1]
    passage = Passage(**last["passage"])
    return Recalled(results=results, cursor=f"{passage.at}/{last['event']}/{passage.id}")


def _results(scope: Scope, reader: _Reader, scored: Sequence[tuple[Passage, float | None]]) -> list[Result]:
    """As many as fit in a reply."""
    results, room = [], _REPLY_CHARACTERS
    for passage, score in scored:
        result = Result(
            id=passage.id,
            kind=passage.kind,
            title=_title(passage),
            text=_text(passage),
            at=passage.at[:19] + "Z",
            score=score,
            ref=passage.ref,
            status="suspect" if _status(passage, scope.lens.known_at) == "suspect" else None,
            partial=passage.length > len(passage.text) + 2 or None,
            links=_links(passage) or None,
            outdated_by=passage.outdated_by,
            project=reader.other_project(passage),
            agent=passage.agent if passage.agent != reader.agent else None,
        )
        room -= len(result.text) + len(result.title) + 180 * len(result.links or ()) + 120
        if room < 0:
            break
        results.append(result)
    return results


def _links(passage: Passage) -> list[LinkView]:
    """Contradictions come first."""
    rows = sorted(passage.links or (), key=lambda row: (row[0] != "contradicts", row))
    return [
        LinkView(relation=relation, id=other, incoming=incoming or None, text=text and first_line(text))
        for relation, other, incoming, text in rows
    ]


def _title(passage: Passage) -> str:
    speaker = f"from {passage.author}" if passage.author else None
    path = (passage.heading or "").split(" > ")
    return " > ".join(dict.fromkeys(filter(None, [passage.title or passage.name or speaker, *path])))


def _text(passage: Passage) -> str:
    """A checkpoint or a mistake that was found by its other fields shows them, since its opening would not say why."""
    if not passage.aside:
        return passage.text
    properties, start, end = passage.aside
    return f"{passage.text}\n{memory_from(properties).searchable()[start:end]}"


def _status(passage: Passage, known_at: str) -> str:
    known = sum(at <= known_at for at in passage.state_at or ())
    if known and passage.state_status:
        return passage.state_status[known - 1]
    return passage.status
