"""How many of a query's truly nearest vectors Neo4j's index finds, and how many the service's 8-bit copy does."""

from contextlib import closing
from statistics import mean

import numpy as np

from benchmarks.mixed_store import questions
from substrate.graph.connect import open_database
from substrate.home.folder import Home
from substrate.home.settings import DEFAULT_EMBEDDER
from substrate.language.embedder import Embedder
from substrate.model import clock
from substrate.model.clock import Lens
from substrate.search.candidates import Scope
from substrate.search.vector_table import VectorTable

_QUERIES, _POOL = 100, 80
_LARGEST_SPACE = "MATCH (c:Chunk) WITH c LIMIT 20000 WITH c.space AS space, count(*) AS n RETURN space ORDER BY n DESC"


def report_nearest(home: Home) -> None:
    embedder = Embedder(DEFAULT_EMBEDDER)
    embedder.load()
    queries = embedder.documents(questions(_QUERIES)) or []
    with closing(open_database(home)) as database:
        graph, space = database.scoped("default"), database.execute(_LARGEST_SPACE)[0]
        chunks = {row[0][1]: row[0][3].to_numpy() for row in graph.stream("stamped_chunks", after={space: 0})}
        asked = Scope(Lens.of(clock.now(), None, None), []).parameters() | {"spaces": [space], "k": _POOL}
        indexed = [[hit[0] for hit in graph.value("match_vector", vector=q.tolist(), **asked)] for q in queries]
    table = VectorTable()
    for card, vector in chunks.items():
        table.put(card, True, vector)
    copied = [[near.card for near in table.nearest(query, _POOL, None, ())] for query in queries]
    cards, vectors = list(chunks), np.array(list(chunks.values()), np.float32)
    exact = [[cards[n] for n in np.argsort(-(vectors @ query))[:_POOL]] for query in queries]
    for name, found in (("Neo4j's index", indexed), ("the copy", copied)):
        shares = (mean(len({*true[:n]} & {*own}) / n for true, own in zip(exact, found, strict=True)) for n in (10, 80))
        print(f"Of {len(cards):,} vectors, {name} gives {{:.3f}} of the nearest 10 and {{:.3f}} of 80".format(*shares))
