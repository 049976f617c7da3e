"""Erases part of a record's words, and keeps the rest."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from substrate.engine.old_secrets import records_with
from substrate.engine.writing import Change, Writer
from substrate.graph.database import batches
from substrate.ledger.chain import Draft
from substrate.ledger.redaction import redaction
from substrate.ledger.verify import Properties
from substrate.memory.lookup import load
from substrate.model.ids import new_id
from substrate.model.records import LINK
from substrate.model.replies import Reply
from substrate.model.requests import Nothing
from substrate.search.indexing import Indexer
from substrate.search.subjects import untie

_TOGETHER = 100
Changes = Callable[[Properties], dict[str, Any]]


def redact(writer: Writer, labels: dict[str, str], changes: Changes) -> None:
    """`labels` has the first label of each record, by its id. What is cut off can be asked for again."""
    for ids in batches(labels, _TOGETHER):
        compose = partial(_redact, writer.indexer, {id: labels[id] for id in ids}, changes)
        writer.part(new_id()).commit(Nothing(), Reply, compose, repeatable=True)
        writer.announce(Change(writer.caller, sweeping=True, unembedded=True))


def _redact(indexer: Indexer, chosen: dict[str, str], changes: Changes, draft: Draft) -> Reply:
    graph, memories = draft.graph, []
    for labels, stored in list(records_with(graph, chosen)):
        if new := changes(stored):
            done = redaction(labels, stored, new)
            change = {"id": stored["id"], "label": chosen[stored["id"]], "source": stored.get("source")}
            graph.rows(
                "change_links" if LINK in labels else "change_records", changes=[change | {"state": done.changes}]
            )
            draft.attested.append(done.entry)
            draft.reseal |= "Rule" in labels and draft.rules is not None
            if "Memory" in labels:
                memories.append(stored["id"])
    if memories:
        graph.rows("drop_chunks", ids=memories)
        untie(graph, memories)
        replace(indexer, graph=graph).add(load(graph, memories))
    graph.rows("void_catalog")
    return Reply()
