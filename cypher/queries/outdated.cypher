// These edges point from a later note to an earlier one. They are derived, and stand outside the ledger.
// OUTDATES: it gives another value for the same thing. DISPUTES: it would, but the earlier is the person's own word.
// LIKELY_OUTDATES: enough to rank it first, and too little to mark the other. MAY_OUTDATE: the judge has yet to read the two.
// SET_ASIDE: one of these, whose type it `was`, between two notes that were said both to stand.

// fragment: outdated_by
// The id of the latest memory in view that outdates this one, or null.
head(COLLECT {
  MATCH (_)<-[:OUTDATES]-(later) WHERE #visible(later)
  RETURN later.id ORDER BY EXISTS { (later)<-[:OUTDATES]-() }, later.at DESC, later.event DESC LIMIT 1
})

// fragment: newest_value
// The latest wanted memory that outdates this one, directly or not, or null.
CASE WHEN EXISTS { (_)<-[:OUTDATES]-() } THEN head(COLLECT {
  MATCH (_)<-[:OUTDATES*1..50]-(later) WITH DISTINCT later WHERE #wanted(later)
  RETURN later ORDER BY EXISTS { (later)<-[:OUTDATES]-() }, later.at DESC, later.event DESC LIMIT 1
}) END

// fragment: stated
// What comparing needs of a note, whose first chunk is `c`. A merged note is as old as what it says.
_ {.id, .project, .origin, .title, .event, place: coalesce(c.place, 0), content: left(_.content, $read),
  since: CASE WHEN _.merged THEN _.at ELSE _.valid_from END,
  replaced: COLLECT { MATCH (_)-[:OUTDATES]->(before) RETURN left(before.content, $read) LIMIT 8 }}

// name: uncompared_notes
MATCH (c:Chunk {identity: $identity, uncompared: true}) USING INDEX c:Chunk(identity, uncompared)
WITH c LIMIT $limit
MATCH (c)-[:PART_OF]->(m)
RETURN #stated(m) AS note, CASE c.embedder WHEN $embedder THEN c.embedding END AS vector

// name: count_uncompared
RETURN COUNT { (:Chunk {identity: $identity, uncompared: true}) }

// name: notes_to_compare
// For each note, those that are near in meaning, and the nearest of those that share a seldom named subject with it.
UNWIND $notes AS note
MATCH (own:Memory {identity: $identity, id: note.id})<-[:PART_OF]-(opening) WHERE opening.index = 0
CALL (note, own, opening) {
  UNWIND note.near AS near
  MATCH (m:Memory {identity: $identity, id: near[0]})<-[:PART_OF]-(c) WHERE c.index = 0
  RETURN m, c, near[1] AS cosine
  UNION ALL
  MATCH (own)-[:ABOUT|MENTIONS]->(named) WITH DISTINCT named LIMIT $subjects
  UNWIND #spellings(named) AS s
  WITH s WHERE COUNT { (s)<-[:ABOUT|MENTIONS]-() } <= $most
  MATCH (s)<-[:ABOUT|MENTIONS]-(m)<-[:PART_OF]-(c)
  WHERE m <> own AND c.index = 0 AND c.space IN note.spaces AND c.kind IN $kinds AND opening.embedder = c.embedder
  WITH DISTINCT m, c
  RETURN m, c, 2 * vector.similarity.cosine(c.embedding, opening.embedding) - 1 AS cosine ORDER BY cosine DESC LIMIT $each
}
WITH note, m, c, max(cosine) AS cosine WHERE cosine >= $least
RETURN note.id AS id, #stated(m) AS other, cosine

// name: mark_compared
UNWIND $ids AS id
MATCH (:Memory {identity: $identity, id: id})<-[:PART_OF]-(c) WHERE c.uncompared
REMOVE c.uncompared

// name: add_outdating
// Whoever has looked at the two, and said that both stand, has the last word.
UNWIND $pairs AS pair
MATCH (later:Memory {identity: $identity, id: pair.later}), (earlier:Memory {identity: $identity, id: pair.earlier})
WHERE NOT EXISTS { (later)-[:OUTDATES|DISPUTES|LIKELY_OUTDATES|MAY_OUTDATE]-(earlier) }
  AND NOT EXISTS { (later)-[:#relations(lineage)]-(earlier) }
  AND NOT EXISTS {
    MATCH (e:Evidence {identity: $identity}) WHERE e.subject IN [later.id, earlier.id] AND e.outcome = 'tension'
      AND e.event > later.event AND e.event > earlier.event AND e.status = 'active'
      AND (e.other IS NULL OR e.other IN [later.id, earlier.id])
  }
CREATE (later)-[:$(pair.type) {identity: $identity, format: $format, nearness: pair.nearness, at: later.recorded_at}]->(earlier)

// name: withdraw_old_marks
MATCH (later)-[l:OUTDATES|DISPUTES {identity: $identity}]->() WHERE l.at IS NOT NULL AND coalesce(l.format, 0) < $format
DELETE l
WITH DISTINCT later
MATCH (later)<-[:PART_OF]-(c) WHERE c.index = 0
SET c.uncompared = true

// name: stated_notes
UNWIND $ids AS id
MATCH (m:Memory {identity: $identity, id: id})<-[:PART_OF]-(c) WHERE c.index = 0
RETURN #stated(m) AS note

// name: doubtful_pairs
// The newest first, so that a backlog does not hold up what was just written.
MATCH (later)-[l:MAY_OUTDATE {identity: $identity}]->(earlier) USING INDEX l:MAY_OUTDATE(identity, at)
WHERE l.at IS NOT NULL
WITH later, earlier, l, null AS c ORDER BY l.identity DESC, l.at DESC LIMIT $limit
RETURN #stated(earlier) AS earlier, #stated(later) AS later, l.nearness AS nearness

// name: drop_doubts
UNWIND $pairs AS pair
MATCH (:Memory {identity: $identity, id: pair[0]})-[l:MAY_OUTDATE]->(:Memory {identity: $identity, id: pair[1]})
DELETE l
RETURN pair

// name: drop_outdating
UNWIND $ids AS id
MATCH (:Memory {identity: $identity, id: id})-[l:OUTDATES|DISPUTES|LIKELY_OUTDATES|MAY_OUTDATE]-()
DELETE l

// name: set_outdating_aside
MATCH (:Memory {identity: $identity, id: $id})-[l:OUTDATES|DISPUTES|LIKELY_OUTDATES|MAY_OUTDATE]-(:Memory {identity: $identity, id: $other})
WITH l, startNode(l) AS later, endNode(l) AS earlier
CREATE (later)-[aside:SET_ASIDE]->(earlier) SET aside = properties(l), aside.was = type(l)
DELETE l

// name: bring_outdating_back
MATCH (:Memory {identity: $identity, id: $id})-[aside:SET_ASIDE]-(:Memory {identity: $identity, id: $other})
WITH aside, startNode(aside) AS later, endNode(aside) AS earlier
CREATE (later)-[l:$(aside.was)]->(earlier) SET l = properties(aside), l.was = null
DELETE aside

// name: outdating_of
// What these notes outdate or dispute, and the other way round, where both are in view.
UNWIND $ids AS id
MATCH (m:Memory {identity: $identity, id: id})-[l:OUTDATES|DISPUTES]-(other) WHERE #visible(m) AND #visible(other)
RETURN DISTINCT startNode(l).id AS later, endNode(l).id AS earlier, l:DISPUTES AS disputed

// name: first_changes
// For each of these notes that is or may be outdated, from when the other value held.
UNWIND $ids AS id
MATCH (:Memory {identity: $identity, id: id})<-[:OUTDATES|LIKELY_OUTDATES|MAY_OUTDATE]-(later)
WHERE later.status IN ['active', 'suspect']
RETURN id, min(later.valid_from)

// name: other_sides
MATCH (:Memory {identity: $identity, id: $id})-[:OUTDATES|DISPUTES]-(other) RETURN other.id
