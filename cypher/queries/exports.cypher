// name: export_head
MATCH (i:Identity {identity: $identity}) WHERE i.seq > 0
RETURN i.seq AS seq, i.at AS at, i.inbox_handled AS inbox_handled

// name: all_uses
MATCH (u:Usage {identity: $identity}) WHERE u.id IS NOT NULL RETURN u {.id, .count, .at} ORDER BY u.id

// name: event_hash
MATCH (e:Event {identity: $identity, seq: $seq}) RETURN e.hash

// name: chain_keys
// The operator whose keys write the chain now, and the service that began it.
MATCH (i:Identity {identity: $identity}), (first:Event {identity: $identity, seq: 1})
RETURN i.operator AS operator, first.key AS founder

// name: last_event
MATCH (i:Identity {identity: $identity})
MATCH (e:Event {identity: $identity, seq: i.seq})
RETURN properties(e)

// name: begin_adoption
// Writers are kept out until the chain is whole.
MERGE (i:Identity {identity: $identity})
SET i.locked = true REMOVE i.locked
WITH i WHERE coalesce(i.seq, 0) = 0
WITH i, i.adopting IS NOT NULL AS again
SET i.adopting = true, i.inbox_handled = $inbox_handled
RETURN again

// name: drop_half_adopted
MATCH (i:Identity {identity: $identity, adopting: true})
MATCH (n:$any($labels) {identity: $identity}) WITH n LIMIT 2000
DETACH DELETE n
RETURN count(*)

// name: add_events
UNWIND $events AS event CREATE (e:Event) SET e = event, e.identity = $identity

// name: known_records
UNWIND $records AS record
MATCH (n:$(record.label) {identity: $identity, id: record.id})
RETURN labels(n) AS labels, properties(n) AS properties

// name: erased_ids
UNWIND $ids AS id MATCH (t:Tombstone {identity: $identity, subject: id}) RETURN DISTINCT id

// name: memories_in_order
MATCH (m:Memory {identity: $identity}) WHERE m.at > '' AND ($kinds IS NULL OR m.kind IN $kinds)
  AND ($projects IS NULL OR m.project IN $projects OR (m.project = '*' AND m.learned_in IN $projects))
RETURN properties(m) ORDER BY m.at, m.id

// name: resting_on_the_personal
UNWIND $ids AS id
MATCH (m:Memory {identity: $identity, id: id})
WHERE EXISTS { MATCH (m)-[:DERIVED_FROM|SUPERSEDES*1..8]->(source) WHERE source.kind IN $personal OR any(tag IN source.tags WHERE ltrim(tag, '# ') = 'private') }
RETURN m.id

// name: standing_among
UNWIND $ids AS id
MATCH (m:Memory {identity: $identity, id: id}) WHERE #visible(m) AND #outdated_by(m) IS NULL
RETURN id
