// What the operator changes, and takes back.

// name: embedders_by_project
UNWIND $ids AS id
MATCH (m:Memory {identity: $identity, id: id})<-[:PART_OF]-(c:Chunk) WHERE c.space IS NOT NULL
RETURN DISTINCT m.project AS project, c.embedder AS embedder

// name: move_chunks
// Each of $spaces is a project, an embedder and their space. Among its new neighbours a memory is new to the curator.
// A copy of the vectors follows no move, so it is made again.
MATCH (i:Identity {identity: $identity})
UNWIND $ids AS id
MATCH (m:Memory {identity: $identity, id: id})<-[:PART_OF]-(c:Chunk)
WITH i, m, c, head([each IN $spaces WHERE each[0] = m.project AND each[1] = c.embedder | each[2]]) AS space
WHERE c.space <> space
SET c.space = space, i.epoch = randomUUID(), c.unseen = CASE WHEN c.index = 0 AND m.kind IN $curated THEN true END

// name: operators_events
// Without their entries, which are large in an import.
MATCH (e:Event {identity: $identity, key: $key}) USING INDEX e:Event(identity, key, seq) WHERE 0 < e.seq < $before
WITH e ORDER BY e.identity DESC, e.key DESC, e.seq DESC LIMIT $limit
RETURN e {.seq, .at, .operation, .session}

// name: undos_after
MATCH (e:Event {identity: $identity, key: $key}) USING INDEX e:Event(identity, key, seq)
WHERE e.seq > $seq AND e.operation = 'undo'
RETURN e.entries

// name: last_event_of
MATCH (e:Event {identity: $identity, key: $key}) USING INDEX e:Event(identity, key, seq) WHERE e.seq > 0 AND e.session = $session
RETURN max(e.seq)

// name: events_of_a_session
// Those of the session that wrote one event.
MATCH (one:Event {identity: $identity, seq: $seq})
MATCH (e:Event {identity: $identity, key: one.key}) USING INDEX e:Event(identity, key, seq)
WHERE e.seq > 0 AND e.session = one.session
RETURN e {.seq, .at, .operation, .session} ORDER BY e.seq DESC

// name: entries_of_events
UNWIND $seqs AS seq
MATCH (e:Event {identity: $identity, seq: seq})
RETURN seq, e.entries AS entries

// name: links_of_events
// An entry names a link by its id alone, which no index holds. Undoing is rare, so the links are looked through.
MATCH (a)-[l:#relations(drawn)]->(b)
WHERE l.identity = $identity AND (l.event IN $seqs OR any(at IN l.state_at WHERE at IN $times))
RETURN l.id AS id, [a.id, b.id] AS ends

// name: described_memories
UNWIND $ids AS id
MATCH (m:Memory {identity: $identity, id: id})
RETURN left(m.content, 300) AS text, m.imported_from AS source, m.kind AS kind
