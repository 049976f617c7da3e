"""Brings the derived copies of a memory in step once the operator has moved it, or changed its importance."""

from collections.abc import Sequence

from substrate.model.kinds import CURATED
from substrate.model.records import Memory
from substrate.search.candidates import space
from substrate.search.indexing import Indexer


def refile(indexer: Indexer, memories: Sequence[Memory]) -> None:
    """It runs in the write's transaction. The text is the same, so the chunks keep their vectors."""
    if not memories:
        return
    graph, ids = indexer.graph, [memory.id for memory in memories]
    indexer.remake(ids)
    spaces = [
        [project, embedder, space(graph.identity, project, embedder)]
        for project, embedder in graph.rows("embedders_by_project", ids=ids)
    ]
    graph.rows("move_chunks", ids=ids, spaces=spaces, curated=CURATED)
