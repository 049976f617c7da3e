"""Grows a synthetic store past what signed writes can fill in an hour. The added memories are in no ledger."""

from collections.abc import Callable

from neo4j.vector import Vector as PackedVector

from substrate.graph.database import Database, batches
from substrate.language.embedder import Vector
from substrate.language.terms import index_terms
from substrate.model.ids import fingerprint
from substrate.search.ranking import Hit

_ORIGINALS = """
MATCH (c:Chunk {index: 0})-[:PART_OF]->(m:Note|Checkpoint) WHERE m.status = 'active' AND m.pinned IS NULL
RETURN [elementId(c), c.card, m.content]
"""
_COPY = """CYPHER 25
UNWIND $copies AS copy
MATCH (first)-[:PART_OF]->(original) WHERE elementId(first) = copy.of
CREATE (c:Chunk)-[:PART_OF]->(m:$(labels(original)))
SET m = properties(original), m += copy.memory, m.session = original.session + $round
SET c = first {.*, embedding: null}, c += copy.chunk
CALL db.create.setNodeVectorProperty(c, 'embedding', copy.vector)
WITH original, m
MATCH (original)-[tie:ABOUT|MENTIONS]->(s)
CREATE (m)-[copied:$(type(tie))]->(s) SET copied = properties(tie)
"""
_SCHEMA = """
SHOW {} YIELD * WHERE labelsOrTypes[0] IN ['Memory', 'Note', 'Chunk'] {} RETURN [name, createStatement]
"""


def multiply(database: Database, notes: int, reword: Callable[[str], tuple[str, Vector]]) -> None:
    """Copy each note and handoff, with its ties to subjects, under other words, until `notes` have been added."""
    originals = database.execute(_ORIGINALS)
    # An index that is built afterwards takes a fraction of the time.
    schema = [("CONSTRAINT", *row) for row in database.execute(_SCHEMA.format("CONSTRAINTS", ""))]
    schema += [("INDEX", *row) for row in database.execute(_SCHEMA.format("INDEXES", "AND owningConstraint IS NULL"))]
    for sort, name, _ in schema:
        database.execute(f"DROP {sort} {name}")
    for done in range(0, notes, len(originals)):
        for batch in batches(originals[: notes - done], 1000):
            copies = [_copy(node, card, str(done), *reword(content)) for node, card, content in batch]
            database.execute(_COPY, copies=copies, round=f"/{done}")
        print(f"{min(notes, done + len(originals)):,} notes added", flush=True)
    for *_, statement in schema:
        database.execute(f"CYPHER 25 {statement}")
    database.execute("CALL db.awaitIndexes(86400)")


def _copy(node: str, card: str, salt: str, text: str, vector: Vector) -> dict[str, object]:
    hit = Hit.from_card(card)
    hit = hit._replace(id=fingerprint(hit.id, salt)[: len(hit.id)], size=len(text))
    terms = f" {' '.join(index_terms(text))} "
    return {
        "of": node,
        "memory": {"id": hit.id, "content": text},
        "chunk": {"card": hit.card(), "end": len(text), "terms": terms, "digest": fingerprint(text)},
        "vector": PackedVector(vector),
    }
