"""Mending the search indexes, a batch a call, so that it can show progress and resume."""

from dataclasses import replace
from functools import partial

from substrate.graph.database import Graph
from substrate.memory.engine import Call, Engine
from substrate.memory.lookup import load
from substrate.model import requests
from substrate.model.batches import batches
from substrate.model.errors import SubstrateError
from substrate.model.replies import Reindexed
from substrate.recall.indexing import PENDING, Indexer
from substrate.runtime.settings import OFF

_REBUILT_TOGETHER = 100


def reindex(call: Call, request: requests.Reindex) -> Reindexed:
    indexer, embedder = call.indexer(), call.engine.embedder
    if request.rebuild:
        rebuild_chunks(call)
    embedder.require_loaded()
    waiting = {name: n for name, n in indexer.unembedded().items() if name == PENDING or not request.pending_only}
    # An import is recallable by full text without vectors, so a broken embedder does not fail it.
    if embedder.state == OFF or not waiting or (request.pending_only and not embedder.ready):
        return Reindexed(embedded=0, remaining=0)
    embedded = indexer.embed_some(next(iter(waiting)))
    if not embedded and next(iter(waiting)) in indexer.unembedded():
        raise SubstrateError(
            "EMBEDDER_FAILED",
            f"{embedder.name} does not work ({embedder.detail}); `substrate doctor` says more",
        )
    return Reindexed(embedded=embedded, remaining=max(0, sum(waiting.values()) - embedded))


def rebuild_chunks(call: Call) -> None:
    indexer = call.indexer()
    call.graph.write("drop_stray_chunks")
    for ids in batches(list(indexer.damaged()), _REBUILT_TOGETHER):
        call.graph.transaction(partial(_rebuild, indexer, ids))


def _rebuild(indexer: Indexer, ids: list[str], graph: Graph) -> None:
    graph.rows("hold_writers")
    graph.rows("drop_chunks", ids=ids)
    replace(indexer, graph=graph).add(load(graph, ids))


def embed_pending(engine: Engine) -> None:
    """Give vectors to whatever was written without them, in every identity."""
    for identity in engine.database.unscoped("identities"):
        graph = engine.database.scoped(identity)
        (catalog,) = graph.rows("catalog", embedder=engine.embedder.name)
        indexer = Indexer(graph, engine.embedder, catalog["authors"])
        while indexer.embed_some():
            pass
