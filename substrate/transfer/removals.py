"""Retires what was taken out of a file since it was last imported."""

from substrate.graph.database import Graph
from substrate.ledger.draft import Draft
from substrate.memory.engine import Call
from substrate.memory.lookup import load
from substrate.memory.writing import writer
from substrate.model.imports import KEY_LENGTH, ImportBatch, Imported, tie_mark
from substrate.model.records import Link, Memory, Reason, Tattoo
from substrate.rules.matching import applies, in_force
from substrate.transfer.carrying import MADE_BY_AN_IMPORT
from substrate.transfer.versions import repository_of, same_repository

_WHY = "Its file no longer holds it."


def retire(request: ImportBatch, call: Call, draft: Draft) -> Imported:
    keys = [set(contents.keys) for contents in request.contents]
    ties = [None if contents.ties is None else set(contents.ties) for contents in request.contents]
    repository = repository_of(call, request)
    documents = [[contents.document, contents.source] for contents in request.contents]
    gone, done = [], Imported()
    rules, author = [rule for rule in in_force(draft.rules or []) if rule.action != "warn"], writer(call)

    def may_retire(record: Link | Memory) -> bool:
        if bound := any(applies(rule, author, record, added=False) for rule in rules):
            done.warn("A rule keeps this agent from retiring what the files no longer hold; the operator can.")
        return not bound

    for row in draft.graph.rows("imported_from_documents", documents=documents, made=MADE_BY_AN_IMPORT):
        key, marks = row["import_key"][:KEY_LENGTH], ties[row["n"]]
        if not same_repository(call, row["import_key"], repository):
            continue
        if key not in keys[row["n"]]:
            gone.append(row["id"])
            continue
        for properties, target in row["links"]:
            link = Link(**properties)
            if marks is not None and tie_mark(key, link.label, target[:KEY_LENGTH]) not in marks and may_retire(link):
                until = min(link.valid_until, max(link.valid_from, draft.now))
                draft.change(link, status="superseded", valid_until=until)
    for memory in load(draft.graph, gone):
        # One that the operator has brought back stays.
        if not isinstance(memory, Tattoo) and "archived" not in (memory.state_status or ()) and may_retire(memory):
            draft.change(memory, status="archived")
            draft.add(Reason(subject=memory.id, text=_WHY))
            done.count("archived")
    return done


def was_removed(graph: Graph, memory: Memory) -> bool:
    """Such a memory comes back with its record. One that someone chose to forget does not."""
    if memory.status != "archived":
        return False
    return (memory.timeline()[-1][0], _WHY) in map(tuple, graph.rows("reasons", id=memory.id))
