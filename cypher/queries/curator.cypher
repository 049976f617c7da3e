// name: take_lease
// It is read only once the node is locked, so of two services one gets it.
MATCH (i:Identity {identity: $identity})
SET i.locked = true REMOVE i.locked
WITH i WHERE i.curator IS NULL OR i.curator = $holder OR i.curator_until < datetime.realtime()
SET i.curator = $holder, i.curator_until = datetime.realtime() + duration({seconds: $seconds})
RETURN true

// name: end_lease
MATCH (i:Identity {identity: $identity, curator: $holder})
REMOVE i.curator, i.curator_until
SET i.curated_at = coalesce($curated_at, i.curated_at)

// name: last_curated
// An identity that was never curated counts from its first write.
MATCH (i:Identity {identity: $identity}), (e:Event {identity: $identity, seq: 1})
RETURN coalesce(i.curated_at, e.at) AS at, e.at AS born

// name: count_unseen
RETURN COUNT { (:Chunk {identity: $identity, unseen: true}) }

// name: unseen_memories
MATCH (c:Chunk {identity: $identity, unseen: true}) WITH c SKIP $skip LIMIT $limit
MATCH (c)-[:PART_OF]->(m:Memory {identity: $identity})
RETURN properties(m) AS memory, CASE c.embedder WHEN $embedder THEN c.embedding END AS vector ORDER BY m.event, m.id

// name: mark_seen
UNWIND $ids AS id
MATCH (:Memory {identity: $identity, id: id})<-[:PART_OF]-(c:Chunk) WHERE c.unseen
REMOVE c.unseen

// name: relations_among
// Links of any status, since one that was undone or ended must not be made again.
UNWIND $pairs AS pair
MATCH (a:Memory {identity: $identity, id: pair[0]}), (b:Memory {identity: $identity, id: pair[1]})
MATCH (a)-[l:#relations(drawn)]-(b)
RETURN pair, toLower(type(l)) AS relation

// name: undone_merges
UNWIND $ids AS id
MATCH (:Memory {identity: $identity, id: id})<-[:SUPERSEDES {status: 'archived'}]-(merged)
RETURN collect(id) AS ids, merged.id AS merged

// name: linked_to
UNWIND $ids AS id
MATCH (m:Memory {identity: $identity, id: id})
CALL (m) { MATCH (m)-[:RELATES_TO {status: 'active'}]-(other) WHERE other.kind IN $kinds RETURN other LIMIT $fan_out }
RETURN id, other.id AS other

// name: fading
UNWIND $lives AS life
MATCH (m:Memory {identity: $identity, tier: life.tier}) WHERE m.status IN ['active', 'suspect']
OPTIONAL MATCH (u:Usage {identity: $identity, id: m.id})
WITH m, life, m.tier = 'mid' AND m.kind <> 'dream' AND coalesce(u.count, 0) >= $uses AS promoted,
  // Bringing a memory back starts its life again; becoming suspect does not.
  coll.max([m.recorded_at, m.valid_from, coalesce(u.at, '')]
    + [n IN range(1, size(coalesce(m.state_at, [])) - 1) WHERE NOT m.state_status[n - 1] IN ['active', 'suspect'] | m.state_at[n]]) AS touched
WHERE (promoted OR touched < life.since) AND NOT EXISTS {
  MATCH (t:Tidying {identity: $identity, subject: m.id})
  WHERE t.act = CASE WHEN promoted THEN 'promote' ELSE 'expire' END AND t.recorded_at > touched
}
RETURN m.id AS id, promoted ORDER BY m.event

// name: replace_cluster
// The newest reading of a neighbourhood replaces those that it overlaps.
CALL () {
  MATCH (c:Cluster {identity: $identity}) WHERE c.since >= 0
  WITH c ORDER BY c.since DESC
  WITH collect(c) AS all
  UNWIND [c IN all[..$most] WHERE c.kind = $kind AND any(id IN c.ids WHERE id IN $ids)] + all[$most..] AS old
  DELETE old
}
CREATE (:Cluster {identity: $identity, kind: $kind, ids: $ids, since: $since})

// name: clusters
MATCH (c:Cluster {identity: $identity}) WHERE c.since >= 0 AND NOT $model IN coalesce(c.tried_by, []) AND #open_cluster(c)
RETURN c.kind AS kind, c.ids AS ids ORDER BY c.since DESC LIMIT $limit

// name: cluster_tried
MATCH (c:Cluster {identity: $identity, kind: $kind, ids: $ids}) WHERE c.since >= 0
SET c.tried_by = coalesce(c.tried_by, []) + $model

// name: last_tidying
MATCH (t:Tidying {identity: $identity, act: $act}) WHERE t.recorded_at > '' RETURN max(t.recorded_at)

// name: tidied_subjects
MATCH (t:Tidying {identity: $identity, act: $act}) WHERE t.subject IN $ids RETURN t.subject

// name: memories_around
// The first memory from each of some moments on, so a sample costs the same in a store of any size.
UNWIND $moments AS moment
CALL (moment) {
  MATCH (m:Memory {identity: $identity}) USING INDEX m:Memory(identity, at)
  WHERE m.at >= moment AND #wanted(m)
  RETURN m ORDER BY m.identity, m.at LIMIT 2
}
RETURN DISTINCT properties(m)

// fragment: is_worth_a_dream
// A person, place or product that several memories name, and not nearly all.
(_.project = '*' AND 1 < COUNT { (_)<-[:ABOUT|MENTIONS]-() } <= $most)

// name: gaps_between_subjects
// One project's memories must not surface in another, and two parts of one file are already side by side.
UNWIND $ids AS id
MATCH (a:Memory {identity: $identity, id: id})-[between:ABOUT|MENTIONS]->(shared) WHERE #is_worth_a_dream(shared)
MATCH (shared)<-[:ABOUT|MENTIONS]-(b)
WHERE b <> a AND #wanted(b) AND (a.project = b.project OR '*' IN [a.project, b.project])
  AND NOT coalesce(a.imported_from = b.imported_from, false) AND NOT EXISTS { (a)--(b) }
  AND NOT EXISTS { (a)-[:RELATES_TO]-(:Memory {kind: 'dream'})-[:RELATES_TO]-(b) }
WITH a, b, shared, between LIMIT 100
MATCH (a)-[first:ABOUT|MENTIONS]->(one) WHERE one <> shared AND #is_worth_a_dream(one)
MATCH (b)-[second:ABOUT|MENTIONS]->(other) WHERE other <> shared AND other <> one AND #is_worth_a_dream(other)
WITH * LIMIT 1000
WITH * WHERE NOT EXISTS { (one)<-[:ABOUT|MENTIONS]-()-[:ABOUT|MENTIONS]->(other) } AND NOT EXISTS { (one)-[:SAME_AS]-(other) }
WITH * ORDER BY a.importance + b.importance DESC, COUNT { (one)<--() } * COUNT { (other)<--() } DESC, a.event, b.event LIMIT 1
RETURN first.name AS one, second.name AS other, between.name AS between, [a.id, b.id] AS ids

// name: first_and_last_moments
RETURN COLLECT { MATCH (m:Memory {identity: $identity}) WHERE m.at > '' RETURN m.at ORDER BY m.identity, m.at LIMIT 1 }
  + COLLECT { MATCH (m:Memory {identity: $identity}) WHERE m.at > '' RETURN m.at ORDER BY m.identity DESC, m.at DESC LIMIT 1 }

// name: tidyings
// Those of the latest runs whose ids start with $run.
MATCH (t:Tidying {identity: $identity}) WHERE t.run STARTS WITH $run
WITH t.run AS run, max(t.event) AS last ORDER BY last DESC LIMIT $runs
RETURN COLLECT { MATCH (t:Tidying {identity: $identity, run: run}) RETURN properties(t) ORDER BY t.event }

// name: notices_by_id
MATCH (n:Notice {identity: $identity}) WHERE n.seq > 0 AND n.id IN $ids RETURN properties(n)
