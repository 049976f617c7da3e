"""Turns the ties of a batch into links."""

from collections import defaultdict
from pathlib import PurePath
from typing import Any

from substrate.ledger.draft import Draft
from substrate.memory import succession
from substrate.memory.engine import Call
from substrate.memory.link import extend_lineage
from substrate.memory.writing import writer
from substrate.model.clock import FOREVER
from substrate.model.imports import KEY_LENGTH, ImportBatch, Imported, Tie
from substrate.model.records import CURRENT, LINEAGE, Link, Memory
from substrate.rules.enforce import screen
from substrate.transfer.carrying import link_id
from substrate.transfer.entries import Progress
from substrate.transfer.versions import repository_of, same_repository, versions


def store(call: Call, draft: Draft, request: ImportBatch, ties: list[Tie], *, alone: bool) -> Progress:
    keys = {key for tie in ties for key in (tie.key, tie.target)}
    stored, done = versions(draft.graph, keys), Progress()
    erased = {key[:KEY_LENGTH] for key in draft.graph.column("erased_imports", keys=list(keys))}
    repository = repository_of(call, request)
    project = call.projects.chosen(request.project) if request.project else repository

    def end(key: str, source: str | None, beside: str) -> Memory | None:
        own = [m for m in stored[key] if m.imported_from == source]
        own = [m for m in own if same_repository(call, m.import_key, repository)] or own
        found = [m for m in stored[key] if project in (None, call.projects.canonical(m.project))]
        if source is None:
            found = [m for m in found if PurePath(m.imported_from or "").parent == PurePath(beside).parent]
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
        elif not erased.isdisjoint({tie.key, tie.target}):
            done.count("skipped", tie.counted)
        elif request.step == "count" and tie.target_source:
            _count(done, tie)
        elif tie.counted:
            done.reject(tie.place, "one of its ends was not stored; mend that record, and import again")
    return done


def refuse(done: Imported, tie: Tie, cause: str) -> None:
    if tie.counted:
        done.reject(tie.place, cause)
    else:
        done.warn(f"{tie.place}: a link was left out. {cause}")


def _is_there(draft: Draft, tie: Tie, source: Memory, target: Memory, between: list[Link]) -> bool:
    for link in between:
        if (link.relation, link.label) == (tie.relation, tie.label) and link.status != "superseded":
            if tie.valid_until and link.valid_until == FOREVER and link.valid_from < tie.valid_until:
                draft.change(link, valid_until=tie.valid_until)
            if tie.relation in LINEAGE or (tie.valid_from or "") < draft.state(link).valid_until:
                return True
    # A new version of the source has replaced the target too, through the old one.
    replaced = tie.relation == "supersedes" and target.status not in CURRENT
    return replaced and bool(draft.graph.value("descends_from", id=source.id, ancestor=target.id))


def _add(call: Call, draft: Draft, tie: Tie, source: Memory, target: Memory, done: Imported) -> Link | None:
    since, until = tie.valid_from or min(draft.now, source.at), tie.valid_until or FOREVER
    ends: dict[str, Any] = {"source": source.id, "target": target.id}
    link = Link(id=link_id(), relation=tie.relation, label=tie.label, valid_from=since, valid_until=until, **ends)
    if until <= since:
        refuse(done, tie, "it ends before it starts; mend its dates")
        return None
    if refusal := screen(draft, writer(call), link):
        refuse(done, tie, str(refusal))
        return None
    if tie.relation in LINEAGE:
        extend_lineage(draft, source, tie.relation, target)
    if tie.relation != "supersedes":
        draft.add(link)
    elif target.status in CURRENT:
        succession.require_changeable(target)
        succession.replace(draft, source, "supersedes", target)
    else:
        refuse(done, tie, f"its target is {target.status}, and only a current memory can be superseded")
        return None
    _count(done, tie)
    return link


def _count(done: Imported, tie: Tie) -> None:
    done.count("links")
    done.count("stored", tie.counted)
