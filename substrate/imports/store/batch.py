"""The service's side of an import: storing a batch once, with its links, and retiring what has left a file."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath
from typing import Any, TypeVar

from substrate import operations
from substrate.engine.call import Call
from substrate.graph.database import Graph
from substrate.imports.store.earlier import (
    MADE_BY_AN_IMPORT,
    WHY_REMOVED,
    Files,
    erased_versions,
    link_id,
    versions,
)
from substrate.imports.store.entries import Placing, Progress
from substrate.ledger.chain import Draft, Write
from substrate.memory import links
from substrate.memory.links import extend_lineage
from substrate.model.clock import FOREVER
from substrate.model.errors import SubstrateError
from substrate.model.imports import KEY_LENGTH, ImportBatch, Imported, ImportedLink, tie_mark
from substrate.model.kinds import LINEAGE
from substrate.model.records import CURRENT, Link, Memory, Reason, Tattoo, memory_from
from substrate.rules.enforce import applies, in_force, screen

R = TypeVar("R", bound=Imported)
_OF_ONE_LINK = ("CYCLE", "REFLECTION_DEPTH_EXCEEDED", "PROTECTED")


@operations.IMPORT.handler
def import_batch(call: Call, request: ImportBatch) -> Imported:
    speakers = sorted({entry.author for entry in request.entries if entry.author})
    call.catalog = call.catalog._replace(authors=list(dict.fromkeys([*call.catalog.authors, *speakers])))
    total = Imported()
    if request.step == "embed":
        if call.engine.embedder.ready:
            call.indexer.prepare(
                Placing(call, _unstored(call), _files(call, call.graph, request), request.entries).preview()
            )
        return total

    def run(name: str, reply: type[R], compose: Callable[[Call, Draft], R]) -> R:
        part = Call(call.engine, call.caller, call.operation, f"{call.key}/{name}")
        part.catalog = call.catalog
        if request.step == "count":
            return compose(part, _unstored(call))
        return part.writer.commit(request, reply, partial(compose, part), repeatable=True)

    def entries(numbers: list[int] | None, part: Call, draft: Draft) -> Progress:
        chosen = request.entries if numbers is None else [request.entries[n] for n in numbers]
        placing = Placing(part, draft, _files(part, draft.graph, request), chosen)
        done = placing.store(alone=numbers is not None)
        if request.step == "count":
            total.left_out = (
                placing.left_out() if numbers is None else [k for k in total.left_out or () if k != chosen[0].key]
            )
        return done

    def links(numbers: list[int] | None, part: Call, draft: Draft) -> Progress:
        chosen = request.ties if numbers is None else [request.ties[n] for n in numbers]
        return store_links(part, draft, request, chosen, alone=numbers is not None)

    if request.entries:
        done = run("entries", Progress, partial(entries, None))
        total.include(done)
        # A rule holds a whole write, so what it holds is written apart from the rest.
        for n in done.later:
            total.include(run(f"entry {n}", Progress, partial(entries, [n])))
    if request.ties:
        done = run("ties", Progress, partial(links, None))
        total.include(done)
        # Cycles and depth are checked against the graph, which must hold each link before the next.
        for n in done.later:
            try:
                total.include(run(f"tie {n}", Progress, partial(links, [n])))
            except SubstrateError as error:
                if error.code not in _OF_ONE_LINK:
                    raise
                refuse_links(total, request.ties[n], str(error))
    if request.contents:
        total.include(run("contents", Imported, partial(retire_removed, request)))
    return total


def _unstored(call: Call) -> Draft:
    write = Write(call.caller, call.operation, call.key, call.key, call.writer.heard_at)
    return Draft(call.graph, call.engine.now(), write, call.graph.rows("rulebook")[0]["rules"])


def _files(call: Call, graph: Graph, request: ImportBatch) -> Files:
    return Files(graph, call.projects, call.caller, call.engine.home, call.engine.ledger.keys, request)


def store_links(call: Call, draft: Draft, request: ImportBatch, ties: list[ImportedLink], *, alone: bool) -> Progress:
    keys = {key for tie in ties for key in (tie.key, tie.target)}
    stored, done = versions(draft.graph, keys), Progress()
    erased = erased_versions(draft.graph, keys)
    files = _files(call, draft.graph, request)
    project = files.chosen or files.repository

    def end(key: str, source: str | None, beside: str) -> Memory | None:
        own = [m for m in stored[key] if source and files.gave(source, m)]
        own = own or [m for m in stored[key] if m.imported_from == source]
        found = [m for m in stored[key] if project in (None, call.projects.canonical(m.project))]
        if source is None:
            folder = PurePosixPath(beside).parent
            found = [m for m in found if files.gave(str(folder / PurePosixPath(m.imported_from or "").name), m)]
        return next(reversed(own or found), None)

    ends = [(end(tie.key, tie.source, tie.source), end(tie.target, tie.target_source, tie.source)) for tie in ties]
    between: dict[tuple[str, str], list[Link]] = defaultdict(list)
    for properties in draft.graph.column("links_of_pairs", pairs=[[a.id, b.id] for a, b in ends if a and b]):
        between[properties["source"], properties["target"]].append(Link(**properties))
    for n, (tie, (source, target)) in enumerate(zip(ties, ends, strict=True)):
        if source and target and source.id != target.id:
            if _is_there(draft, tie, source, target, between[source.id, target.id]):
                done.count("skipped", tie.counted)
            elif tie.relation in LINEAGE and not alone:
                done.later.append(n)
            elif link := _add(call, draft, tie, source, target, done):
                between[source.id, target.id].append(link)
        elif tie.key in erased or tie.target in erased:
            done.count("skipped", tie.counted)
        elif request.step == "count" and tie.target_source and {tie.key, tie.target}.isdisjoint(request.left_out):
            _count(done, tie)
        elif tie.counted:
            done.reject(tie.place, "one of its ends was not stored; mend that record, and import again")
    return done


def refuse_links(done: Imported, tie: ImportedLink, cause: str) -> None:
    if tie.counted:
        done.reject(tie.place, cause)
    else:
        done.warn(f"{tie.place}: a link was left out. {cause}")


def _is_there(draft: Draft, tie: ImportedLink, source: Memory, target: Memory, between: list[Link]) -> bool:
    for link in between:
        if (link.relation, link.label) == (tie.relation, tie.label) and link.status != "superseded":
            if tie.valid_until and link.valid_until == FOREVER and link.valid_from < tie.valid_until:
                draft.change(link, valid_until=tie.valid_until)
            if tie.relation in LINEAGE or (tie.valid_from or "") < draft.state(link).valid_until:
                return True
    # A new version of the source has replaced the target too, through the old one.
    replaced = tie.relation == "supersedes" and target.status not in CURRENT
    return replaced and bool(draft.graph.value("descends_from", id=source.id, ancestor=target.id))


def _add(call: Call, draft: Draft, tie: ImportedLink, source: Memory, target: Memory, done: Imported) -> Link | None:
    since, until = tie.valid_from or min(draft.now, source.at), tie.valid_until or FOREVER
    ends: dict[str, Any] = {"source": source.id, "target": target.id}
    link = Link(id=link_id(), relation=tie.relation, label=tie.label, valid_from=since, valid_until=until, **ends)
    if until <= since:
        refuse_links(done, tie, "it ends before it starts; mend its dates")
        return None
    if refusal := screen(draft, call.writer.author(), link):
        refuse_links(done, tie, str(refusal))
        return None
    if tie.relation in LINEAGE:
        extend_lineage(draft, source, tie.relation, target)
    if tie.relation != "supersedes":
        draft.add(link)
    elif target.status in CURRENT:
        links.require_changeable(target)
        links.retire(draft, source, "supersedes", target)
    else:
        refuse_links(done, tie, f"its target is {target.status}, and only a current memory can be superseded")
        return None
    _count(done, tie)
    return link


def _count(done: Imported, tie: ImportedLink) -> None:
    done.count("links")
    done.count("stored", tie.counted)


def retire_removed(request: ImportBatch, call: Call, draft: Draft) -> Imported:
    keys = [set(contents.keys) for contents in request.contents]
    ties = [None if contents.ties is None else set(contents.ties) for contents in request.contents]
    files = _files(call, draft.graph, request)
    documents = [[contents.document, files.ending(contents.source)] for contents in request.contents]
    gone, done = [], Imported()
    rules, author = [rule for rule in in_force(draft.rules or []) if rule.action != "warn"], call.writer.author()

    def may_retire(record: Link | Memory) -> bool:
        if bound := any(applies(rule, author, record, added=False) for rule in rules):
            done.warn("A rule keeps this agent from retiring what the files no longer hold; the operator can.")
        return not bound

    for row in draft.graph.rows("imported_from_documents", documents=documents, made=MADE_BY_AN_IMPORT):
        memory = memory_from(row["properties"])
        key, marks = (memory.import_key or "")[:KEY_LENGTH], ties[row["n"]]
        if not files.gave(request.contents[row["n"]].source, memory):
            continue
        if key not in keys[row["n"]]:
            gone.append(memory)
            continue
        for properties, target in row["links"]:
            link = Link(**properties)
            if marks is not None and tie_mark(key, link.label, target[:KEY_LENGTH]) not in marks and may_retire(link):
                until = min(link.valid_until, max(link.valid_from, draft.now))
                draft.change(link, status="superseded", valid_until=until)
    for memory in gone:
        # One that the operator has brought back stays.
        if not isinstance(memory, Tattoo) and "archived" not in (memory.state_status or ()) and may_retire(memory):
            draft.change(memory, status="archived")
            draft.add(Reason(subject=memory.id, text=WHY_REMOVED))
            done.count("archived")
    return done
