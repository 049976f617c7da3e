// fragment: briefed
// Text past $characters could never be shown, so it does not travel.
properties: _ {.*, content: left(_.content, $characters)}, length: size(_.content)

// name: briefing_groups
// For each kind, how many are visible and the first of them. Standing memories are few and must not be missed,
// so each is compared with the task exactly, not through the index. With no vector, $by_words stands in.
UNWIND $groups AS group
CALL (group) {
  MATCH (m:Memory {identity: $identity, kind: group.kind}) WHERE #visible(m) AND #at_home(m)
  WITH m, CASE WHEN NOT group.ranked THEN 0.0 WHEN $vector IS NULL THEN coalesce($by_words[m.id], 0.0) ELSE coll.max([0.0] + COLLECT {
    MATCH (m)<-[:PART_OF]-(c) WHERE c.embedder = $embedder
    WITH c, vector.similarity.cosine(c.embedding, $vector) AS score LIMIT 4
    WITH score - CASE c.index WHEN 0 THEN 0 ELSE $aside END AS score WHERE score > $least RETURN score
  }) END AS bearing
  WITH m, bearing
  ORDER BY m.core DESC, (m.id IN $first OR (m.kind = 'checkpoint' AND m.session = $session)) DESC, bearing DESC,
    CASE WHEN group.ranked THEN coalesce($priorities[m.id], m.importance) END DESC, m.at DESC, m.event DESC, m.id
  RETURN collect([m, bearing]) AS found
}
RETURN group.kind AS kind, size(found) AS total, COLLECT {
  UNWIND found[..group.limit] AS pair
  WITH pair[0] AS m, pair[1] AS bearing
  RETURN {#briefed(m), bearing: bearing, vector: CASE WHEN group.vectors THEN head(COLLECT {
    MATCH (m)<-[:PART_OF]-(c) WHERE c.index = 0 AND c.embedder = $embedder RETURN c.embedding
  }) END}
} AS first

// name: briefing_extras
CALL () {
  MATCH (a)-[l:CONTRADICTS {identity: $identity}]->(b) USING INDEX l:CONTRADICTS(identity)
  WHERE #visible(a) AND #visible(b) AND #shown(l)
  WITH a, b ORDER BY l.event DESC, l.id
  RETURN collect([a, b]) AS conflicts, collect(a.id) + collect(b.id) AS contradicted
}
RETURN COLLECT {
  MATCH (m:Note {identity: $identity}) USING INDEX m:Note(identity, importance, at)
  WHERE m.importance > 0 AND m.at > '' AND #wanted(m)
  WITH m ORDER BY m.identity DESC, m.importance DESC, m.at DESC LIMIT $important
  RETURN {#briefed(m)}
} AS important, COLLECT {
  UNWIND $ids AS id
  MATCH (m:Memory {identity: $identity, id: id})
  RETURN {#briefed(m)}
} AS chosen, COLLECT {
  MATCH (m:Memory {identity: $identity}) USING INDEX m:Memory(identity, at)
  WHERE m.at >= $lately AND m.kind <> 'message' AND #wanted(m)
  WITH m ORDER BY m.identity DESC, m.at DESC, m.event DESC LIMIT $newest
  RETURN {#briefed(m)}
} AS newest, contradicted, COLLECT {
  UNWIND conflicts[..$tensions] AS pair
  WITH pair[0] AS a, pair[1] AS b
  RETURN [{#briefed(a)}, {#briefed(b)}]
} AS tensions

// name: orders_for_a_prompt
// Those of $ids that apply here, each with how near it is to $vector.
UNWIND $ids AS id
MATCH (m:Memory {identity: $identity, id: id}) WHERE #visible(m) AND #at_home(m)
RETURN m {.*, content: left(m.content, 4000), metadata: null} AS properties, coll.max([0.0] + COLLECT {
  MATCH (m)<-[:PART_OF]-(c) WHERE $vector IS NOT NULL AND c.embedder = $embedder
  RETURN vector.similarity.cosine(c.embedding, $vector) LIMIT 4
}) AS similarity
