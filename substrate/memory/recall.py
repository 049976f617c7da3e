"""The recall operation: a search, or with no query a listing."""

import re
from dataclasses import replace

from substrate import operations
from substrate.engine.call import Call
from substrate.home.settings import OFF
from substrate.memory.lookup import first_line
from substrate.model import requests
from substrate.model.clock import FOREVER
from substrate.model.errors import SubstrateError
from substrate.model.kinds import NOTE_KINDS
from substrate.model.records import memory_from
from substrate.model.replies import LinkView, Recalled, Result
from substrate.search.candidates import Scope
from substrate.search.searcher import SIGNALS, Answer, Passage

WEAK_FIT = 0.45
_NO_SUCH_PROJECT = "No project has that name, so only what applies everywhere was searched."
_USED = 3
"""A result further down was offered, not used."""
_LINKS_SHOWN = 4
_REPLY_CHARACTERS = 45_000


@operations.RECALL.handler
def recall(call: Call, request: requests.Recall) -> Recalled:
    if request.query is None:
        return _listing(call, request, scope_of(call, request))
    return _search(call, request, request.query, SIGNALS)[0]


@operations.EXPLAIN.handler
def explain(call: Call, request: requests.Explain) -> Recalled:
    """The same search, with what each score is made of."""
    reply, answer = _search(call, request, request.query, frozenset(request.signals or SIGNALS))
    for result, found in zip(reply.results, answer.found, strict=False):
        result.parts = {name: round(value, 3) for name, value in found.parts.items() if round(value, 3)}
    return reply


def _search(call: Call, request: requests.Recall, query: str, signals: frozenset[str]) -> tuple[Recalled, Answer]:
    scope = scope_of(call, request)
    if request.cursor:
        raise SubstrateError("INVALID_ARGUMENT", "cursor pages a listing; with a query, raise limit instead")
    searcher = replace(call.finder.searcher(scope), reranker=call.engine.reranker, signals=signals)
    answer = searcher.search(query, request.limit, call.engine.now())
    results = _results(call, scope, [(found.passage, round(found.score, 2)) for found in answer.found])
    if scope.lens.present:
        used = [f.passage["id"] for f in answer.found[:_USED] if f.score >= WEAK_FIT and f.passage["tier"] != "long"]
        call.engine.uses.count(call.caller.identity, used, scope.lens.as_of)
    notes = _remarks(call, answer)
    if call.projects.is_unknown(request.project):
        notes.insert(0, _NO_SUCH_PROJECT)
    if answer.fit < WEAK_FIT and not request.project and (hint := call.projects.namesake_hint()):
        notes.append(hint)
    if len(results) < len(answer.found):
        notes.append("The reply is full; narrow the query for the rest.")
    return Recalled(results=results, note=" ".join(notes) or None), answer


def scope_of(call: Call, request: requests.Recall) -> Scope:
    kinds: list[str] | None = list(NOTE_KINDS) if request.kind == "note" else [request.kind] if request.kind else None
    scope = call.scope(request.project, as_of=request.as_of, known_at=request.known_at)
    return replace(scope, kinds=kinds, tags=request.tags)


def _remarks(call: Call, answer: Answer) -> list[str]:
    notes = []
    if not answer.found:
        notes.append("Nothing stored fits this query.")
    elif answer.fit < WEAK_FIT:
        notes.append("Nothing stored fits this query well; these are only the nearest.")
    elif answer.lacks_identifier:
        notes.append("None of these holds the exact identifier.")
    if answer.vector is None:
        state = call.engine.embedder.state
        notes.append(f"Full text only: the embedder is {state if state in (OFF, 'loading') else 'failing'}.")
    elif call.catalog.other_embedder:
        notes.append(
            "Some memories were embedded by another model and are found by full text only; run `substrate reindex`."
        )
    return notes


def _listing(call: Call, request: requests.Recall, scope: Scope) -> Recalled:
    place = re.fullmatch(r"([\dT:.Z-]{27})/(\d{1,18})/(\w*)", request.cursor or f"{FOREVER}/0/")
    if not place:
        raise SubstrateError("INVALID_ARGUMENT", "cursor is not one that recall gave; leave it out to start again")
    rows = call.graph.rows(
        "newest", at=place[1], event=int(place[2]), id=place[3], limit=request.limit + 1, **scope.parameters()
    )
    results = _results(call, scope, [(row["passage"], None) for row in rows[: request.limit]])
    if len(results) == len(rows):
        return Recalled(results=results, note=_NO_SUCH_PROJECT if call.projects.is_unknown(request.project) else None)
    passage, event = rows[len(results) - 1]
    return Recalled(results=results, cursor=f"{passage['at']}/{event}/{passage['id']}")


def _results(call: Call, scope: Scope, scored: list[tuple[Passage, float | None]]) -> list[Result]:
    links: dict[str, list[LinkView]] = {}
    if ids := [passage["id"] for passage, _ in scored if passage["linked"]]:
        rows = call.graph.value("result_links", ids=ids, fan_out=_LINKS_SHOWN, **scope.parameters())
        for owner, relation, other, incoming, text in sorted(rows, key=lambda row: (row[1] != "contradicts", row)):
            link = LinkView(relation=relation, id=other, incoming=incoming or None, text=text and first_line(text))
            links.setdefault(owner, []).append(link)
    results, room = [], _REPLY_CHARACTERS
    for passage, score in scored:
        result = Result(
            id=passage["id"],
            kind=passage["kind"],
            title=title_of(passage),
            text=text_of(passage),
            at=passage["at"][:19] + "Z",
            score=score,
            ref=passage["ref"],
            status="suspect" if is_suspect(passage, scope) else None,
            partial=passage["length"] > len(passage["text"]) + 2 or None,
            links=links.get(passage["id"]),
        )
        room -= len(result.text) + len(result.title) + 180 * len(result.links or ()) + 120
        if room < 0:
            break
        results.append(result)
    return results


def title_of(passage: Passage) -> str:
    speaker = f"from {passage['author']}" if passage["author"] else None
    path = (passage["heading"] or "").split(" > ")
    return " > ".join(dict.fromkeys(filter(None, [passage["title"] or passage["name"] or speaker, *path])))


def text_of(passage: Passage) -> str:
    """A checkpoint or a mistake that was found by its other fields shows them, since its opening would not say why."""
    if not passage["aside"]:
        return str(passage["text"])
    properties, start, end = passage["aside"]
    return f"{passage['text']}\n{memory_from(properties).searchable()[start:end]}"


def is_suspect(passage: Passage, scope: Scope) -> bool:
    known = sum(at <= scope.lens.known_at for at in passage["state_at"] or ())
    return bool((passage["state_status"][known - 1] if known else passage["status"]) == "suspect")
