"""Keeps what is derived from the records in step with one write: chunks, the catalog and cached briefings."""

from dataclasses import replace
from typing import Self

from substrate.ledger.draft import Draft
from substrate.memory.engine import Call
from substrate.model.records import CURATED, CURRENT, Alias, Memory, Project


class Copies:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._indexer = call.indexer()
        self._retired: list[str] = []
        self._unembedded = False

    def follow(self, draft: Draft) -> None:
        """Inside the write's transaction, once its records exist."""
        self._retired += [record.id for record, state in draft.changed.values() if state.status not in CURRENT]
        changed = [record for record, _ in draft.changed.values() if isinstance(record, Memory)]
        ids = [memory.id for memory in changed]
        if changed:
            revived = [m.id for m in changed if m.kind in CURATED and m.status in ("candidate", "archived")]
            draft.graph.rows("unsettle_chunks", ids=ids, revived=revived)
        if draft.memories:
            self._unembedded = replace(self._indexer, graph=draft.graph).add(draft.memories, ids)
        if any(isinstance(record, Project | Alias) for record in draft.added):
            draft.graph.rows("void_catalog")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """After the transaction. One that seems to have failed may have been committed."""
        self._call.engine.stale_briefings.mark(self._call.caller, self._retired)
        if self._unembedded:
            self._call.engine.chunks_wait.set()
