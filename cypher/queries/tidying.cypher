// What the operator changes, and takes back.

// name: embedders_by_project
UNWIND $ids AS id
MATCH (m:Memory {identity: $identity, id: id})<-[:PART_OF]-(c:Chunk) WHERE c.space IS NOT NULL
RETURN DISTINCT m.project AS project, c.embedder AS embedder

// name: move_chunks
// Each of $spaces is a project, an embedder and their space. Among its new neighbours a memory is new to the curator.
#stamp(i)
UNWIND $ids AS id
MATCH (m:Memory {identity: $identity, id: id})<-[:PART_OF]-(c:Chunk)
WITH i, m, c, head([each IN $spaces WHERE each[0] = m.project AND each[1] = c.embedder | each[2]]) AS space
WHERE c.space <> space
SET c.space = space, c.stamp = i.stamp, c.unseen = CASE WHEN c.index = 0 AND m.kind IN $curated THEN true END
