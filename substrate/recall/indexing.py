"""Keeps chunks and their vectors in step with the memories. All of it can be rebuilt."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from substrate.graph.database import Graph
from substrate.model.ids import fingerprint
from substrate.model.records import CURATED, Memory, Note, State, memory_from
from substrate.recall.authors import MOST_AUTHORS, without_names
from substrate.recall.chunks import Chunk, chunk_properties, cut
from substrate.recall.embedder import Embedder
from substrate.recall.scope import space

PENDING = ""
# A longer text is acknowledged at once, and the rest of it is embedded in the background.
_EMBEDDED_WITH_THE_WRITE = 24
_BATCH = 128


@dataclass(frozen=True)
class Indexer:
    graph: Graph
    embedder: Embedder
    authors: Sequence[str] = ()

    def prepare(self, memories: Sequence[Memory]) -> None:
        """Embed ahead of the transaction, so that other writers do not wait for the model."""
        self.embedder.documents([self._text(m, c) for m in memories for c in cut(m, _EMBEDDED_WITH_THE_WRITE)])

    def add(self, memories: Sequence[Memory], predecessors: Sequence[str] = ()) -> bool:
        """Chunks that a predecessor has too keep its vectors. Return whether any is left to embed."""
        rows, texts = [], {}
        for memory in memories:
            chunks = cut(memory)
            for chunk, properties in zip(chunks, chunk_properties(self.graph.identity, memory, chunks), strict=True):
                text = self._text(memory, chunk)
                properties |= {"digest": fingerprint(text), "embedder": PENDING, "settled": _settled(memory)}
                if not properties["index"] and memory.kind in CURATED:
                    properties["unseen"] = True
                texts[properties["digest"]] = text
                rows.append((memory, properties))
        vectors = self._inherited(predecessors, list(texts))
        missing = [digest for digest in texts if digest not in vectors]
        urgent = missing[: _EMBEDDED_WITH_THE_WRITE + len(memories)]
        embedded = self.embedder.documents([texts[digest] for digest in urgent]) or []
        vectors |= {digest: vector.tolist() for digest, vector in zip(urgent, embedded, strict=False)}
        payload = [
            {
                "memory": memory.id,
                "properties": properties | (self._placed(memory) if properties["digest"] in vectors else {}),
                "vector": vectors.get(properties["digest"]),
            }
            for memory, properties in rows
        ]
        self.graph.rows("add_chunks", chunks=payload)
        if authors := {m.author for m in memories if isinstance(m, Note) and m.author}:
            self.graph.rows("note_authors", authors=sorted(authors), most=MOST_AUTHORS)
        return len(vectors) < len(texts)

    def embed_some(self, embedded_by: str = PENDING) -> int:
        """Embed one batch of the chunks that have no vector, or another model's. Return how many."""
        work = []
        for row in self.graph.rows("chunks_to_embed", embedder=embedded_by, limit=_BATCH):
            memory = memory_from(row["memory"])
            chunks = cut(memory)
            work += [(memory, n, self._text(memory, chunks[n])) for n in row["indexes"] if n < len(chunks)]
        vectors = self.embedder.documents([text for *_, text in work])
        if not vectors:
            return 0
        payload = [
            {
                "memory": m.id,
                "index": n,
                "properties": self._placed(m) | {"digest": fingerprint(text)},
                "vector": v.tolist(),
            }
            for (m, n, text), v in zip(work, vectors, strict=True)
        ]
        self.graph.write("set_vectors", chunks=payload)
        return len(payload)

    def unembedded(self) -> dict[str, int]:
        """How many chunks each other model embedded; those with no vector are under `PENDING`."""
        return {name: count for name, count in self.graph.rows("chunks_by_embedder") if name != self.embedder.name}

    def damaged(self) -> Iterator[str]:
        """The ids of memories whose chunks are not the ones that their text gives."""
        identity = self.graph.identity
        for properties, stored in self.graph.stream("memories_with_chunks"):
            try:
                memory = memory_from(properties)
            except (ValidationError, KeyError, TypeError):
                continue
            expected = [chunk | {"identity": identity} for chunk in chunk_properties(identity, memory, cut(memory))]
            if stored != expected:
                yield memory.id

    def _text(self, memory: Memory, chunk: Chunk) -> str:
        return without_names(chunk.text, self.authors) if isinstance(memory, Note) and memory.thread_id else chunk.text

    def _placed(self, memory: Memory) -> dict[str, Any]:
        name = self.embedder.name
        return {"embedder": name, "space": space(self.graph.identity, memory.project, name)}

    def _inherited(self, predecessors: Sequence[str], digests: list[str]) -> dict[str, list[float]]:
        if not predecessors:
            return {}
        rows = self.graph.rows("known_vectors", ids=list(predecessors), digests=digests, embedder=self.embedder.name)
        return {row["digest"]: row["vector"] for row in rows}


def _settled(memory: Memory) -> bool:
    return not memory.state_at and memory.state == State(depth=memory.depth) and memory.valid_from <= memory.recorded_at
