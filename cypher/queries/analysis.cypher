// An identity's whole history, for substrate.analysis, which applies the two clocks itself.

// name: every_memory
MATCH (m:Memory {identity: $identity}) WHERE m.id IS NOT NULL RETURN properties(m) ORDER BY m.event, m.id

// name: every_memory_link
MATCH (:Memory {identity: $identity})-[l:#relations(any)]->(:Memory {identity: $identity})
RETURN #link(l) ORDER BY l.event, l.id

// name: every_piece_of_evidence
MATCH (e:Evidence {identity: $identity}) WHERE e.id IS NOT NULL RETURN properties(e) ORDER BY e.event

// name: opening_vectors
// The vector of each memory's first chunk.
UNWIND $ids AS id
MATCH (:Memory {identity: $identity, id: id})<-[:PART_OF]-(c:Chunk {index: 0})
WHERE c.embedder = $embedder AND c.embedding IS NOT NULL
RETURN id, c.embedding AS vector

// name: every_tie
// A short spelling counts for its full one. One word of a longer name is left out.
MATCH (m:Memory {identity: $identity})-[tie:ABOUT|MENTIONS]->(s:Subject)
WHERE m.id IS NOT NULL AND (tie:ABOUT OR tie.weak IS NULL OR tie.name = toLower(tie.name))
RETURN m.id AS memory, coll.min([spelling IN #spellings(s) | spelling.key + ' ' + spelling.project]) AS subject, tie.name AS name, tie:ABOUT AS main
