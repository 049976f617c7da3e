// fragment: stamp
// Chunks carry the stamp of their last change, so a service's copy of the vectors can catch up with any writer.
MERGE (_:Identity {identity: $identity})
SET _.stamp = coalesce(_.stamp, 0) + 1, _.epoch = coalesce(_.epoch, randomUUID())
WITH _

// fragment: void_copies
MERGE (_:Identity {identity: $identity}) SET _.epoch = randomUUID(), _.catalog = randomUUID()
WITH _

// name: void_copies
#void_copies(i)
FINISH

// name: add_chunks
#stamp(i)
UNWIND $chunks AS chunk
MATCH (m:Memory {identity: $identity, id: chunk.memory})
CREATE (c:Chunk)-[:PART_OF]->(m)
SET c = chunk.properties, c.identity = $identity, c.stamp = i.stamp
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
#stamp(i)
SET i.catalog = randomUUID()
WITH i
UNWIND $chunks AS chunk
MATCH (:Memory {identity: $identity, id: chunk.memory})<-[:PART_OF]-(c:Chunk {index: chunk.index})
SET c += chunk.properties, c.stamp = i.stamp
WITH c, chunk
CALL db.create.setNodeVectorProperty(c, 'embedding', chunk.vector)

// name: chunks_of_other_embedders
CALL () {
  MATCH (c:Chunk {identity: $identity}) USING INDEX c:Chunk(identity, embedder) WHERE c.embedder < $embedder RETURN c
  UNION ALL
  MATCH (c:Chunk {identity: $identity}) USING INDEX c:Chunk(identity, embedder) WHERE c.embedder > $embedder RETURN c
}
RETURN c.embedder AS embedder, count(*) AS chunks

// name: note_authors
MATCH (i:Identity {identity: $identity})
SET i.authors = (coalesce(i.authors, []) + [a IN $authors WHERE NOT a IN coalesce(i.authors, [])])[..$most],
  i.catalog = randomUUID()

// name: memories_with_chunks
MATCH (m:Memory {identity: $identity})
RETURN properties(m) AS memory, COLLECT {
  MATCH (m)<-[:PART_OF]-(c:Chunk)
  RETURN c {.identity, .index, .start, .end, .heading, .terms, .scope, .kind, .at, .card, .made_by} ORDER BY c.index
} AS chunks

// name: memories_with_old_chunks
MATCH (c:Chunk {identity: $identity}) WHERE c.embedder IS NOT NULL AND coalesce(c.made_by, '') <> $made_by
MATCH (c)-[:PART_OF]->(m:Memory {identity: $identity})
RETURN DISTINCT m.id

// name: chunks_of_memories
MATCH (m:Memory {identity: $identity}) WHERE m.id IN $ids
RETURN properties(m) AS memory, COLLECT {
  MATCH (m)<-[:PART_OF]-(c:Chunk {identity: $identity})
  RETURN c {node: elementId(c), .start, .end, .heading, .digest, .card, .unseen} ORDER BY c.index
} AS chunks

// name: renew_chunks
CALL () {
  UNWIND $kept AS chunk
  MATCH (c) WHERE elementId(c) = chunk.node AND c.identity = $identity
  SET c += chunk.properties
}
UNWIND $dropped AS node
MATCH (c) WHERE elementId(c) = node AND c.identity = $identity
DETACH DELETE c

// name: stray_chunks
MATCH (c:Chunk {identity: $identity})
WHERE COUNT { (c)--() } <> 1 OR NOT EXISTS { (c)-[:PART_OF]->(:Memory {identity: $identity}) }
RETURN count(c)

// name: drop_chunks
#void_copies(i)
MATCH (m:Memory {identity: $identity})<-[:PART_OF]-(c:Chunk) WHERE m.id IN $ids
DETACH DELETE c

// name: drop_stray_chunks
#void_copies(i)
MATCH (c:Chunk {identity: $identity})
WHERE COUNT { (c)--() } <> 1 OR NOT EXISTS { (c)-[:PART_OF]->(:Memory {identity: $identity}) }
DETACH DELETE c

// name: unsettle_chunks
// What comes back into view is new to the curator again.
#stamp(i)
MATCH (m:Memory {identity: $identity})<-[:PART_OF]-(c:Chunk) WHERE m.id IN $ids
SET c.settled = false, c.stamp = i.stamp, c.unseen = CASE WHEN c.index = 0 AND m.id IN $revived THEN true ELSE c.unseen END

// fragment: stamped
// $after gives, for each space, the stamp up to which its chunks are known.
UNWIND keys($after) AS space
MATCH (_:Chunk {identity: $identity, space: space}) USING INDEX _:Chunk(identity, space, stamp)
WHERE _.stamp > $after[space]

// fragment: copied
// A vector travels packed, which is several times as fast as a list.
[_.space, _.card, _.settled, CASE WHEN _.embedding IS :: LIST<FLOAT NOT NULL> AND 0 < size(_.embedding) <= 4096
  THEN vector(_.embedding, size(_.embedding), FLOAT32) END]

// name: few_stamped_chunks
// How many there are, and if they are few the chunks too.
WITH COUNT { #stamped(c) RETURN c LIMIT $most } AS coming
RETURN [coming, CASE WHEN coming <= $few THEN COLLECT { #stamped(c) RETURN #copied(c) } END]

// name: stamped_chunks
#stamped(c)
RETURN #copied(c)
