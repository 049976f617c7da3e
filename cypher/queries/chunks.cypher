// name: add_chunks
UNWIND $chunks AS chunk
MATCH (m:Memory {identity: $identity, id: chunk.memory})
CREATE (c:Chunk)-[:PART_OF]->(m)
SET c = chunk.properties, c.identity = $identity
WITH c, chunk WHERE chunk.vector IS NOT NULL
// The procedure stores 32-bit floats; SET would store twice the bytes.
CALL db.create.setNodeVectorProperty(c, 'embedding', chunk.vector)

// name: known_vectors
MATCH (m:Memory {identity: $identity})<-[:PART_OF]-(c:Chunk)
WHERE m.id IN $ids AND c.embedder = $embedder AND c.digest IN $digests
RETURN c.digest AS digest, c.embedding AS vector

// name: chunks_to_embed
MATCH (c:Chunk {identity: $identity, embedder: $embedder})-[:PART_OF]->(m:Memory)
WITH c, m LIMIT $limit
RETURN properties(m) AS memory, collect(c.index) AS indexes

// name: set_vectors
UNWIND $chunks AS chunk
MATCH (:Memory {identity: $identity, id: chunk.memory})<-[:PART_OF]-(c:Chunk {index: chunk.index})
SET c += chunk.properties
WITH c, chunk
CALL db.create.setNodeVectorProperty(c, 'embedding', chunk.vector)

// name: chunks_by_embedder
MATCH (c:Chunk {identity: $identity}) WHERE c.embedder IS NOT NULL
RETURN c.embedder AS embedder, count(*) AS chunks

// name: note_authors
MATCH (i:Identity {identity: $identity})
SET i.authors = (coalesce(i.authors, []) + [a IN $authors WHERE NOT a IN coalesce(i.authors, [])])[..$most]

// name: memories_with_chunks
MATCH (m:Memory {identity: $identity})
RETURN properties(m) AS memory, COLLECT {
  MATCH (m)<-[:PART_OF]-(c:Chunk)
  RETURN c {.identity, .index, .start, .end, .heading, .terms, .scope, .kind, .at, .card} ORDER BY c.index
} AS chunks

// name: stray_chunks
MATCH (c:Chunk {identity: $identity})
WHERE COUNT { (c)--() } <> 1 OR NOT EXISTS { (c)-[:PART_OF]->(:Memory {identity: $identity}) }
RETURN count(c)

// name: drop_chunks
MATCH (m:Memory {identity: $identity})<-[:PART_OF]-(c:Chunk) WHERE m.id IN $ids
DETACH DELETE c

// name: drop_stray_chunks
MATCH (c:Chunk {identity: $identity})
WHERE COUNT { (c)--() } <> 1 OR NOT EXISTS { (c)-[:PART_OF]->(:Memory {identity: $identity}) }
DETACH DELETE c

// name: unsettle_chunks
MATCH (m:Memory {identity: $identity})<-[:PART_OF]-(c:Chunk) WHERE m.id IN $ids AND c.settled
SET c.settled = false
