// fragment: briefed
// Text past $characters could never be shown, so it does not travel.
properties: _ {.*, content: left(_.content, $characters)}, length: size(_.content), outdated_by: #outdated_by(_)

// name: briefing_groups
// For each kind, how many are visible and the first of them. Standing memories are few and must not be missed,
// so each is compared with the task exactly, not through the index. With no vector, $by_words stands in.
// Of a kind that grows with the store, only the weightiest are read, and those that a search found $near the task.
UNWIND $groups AS group
CALL (group) {
  CALL (group) {
    UNWIND CASE WHEN group.grows THEN [] ELSE $projects END AS project
    WITH project, group.kind AS kind
    #of_a_kind_here(m) RETURN m
    UNION
    UNWIND CASE WHEN group.grows THEN $projects ELSE [] END AS project
    WITH project, group.kind AS kind
    CALL (project, kind) { #weightiest(m) }
    RETURN m
    UNION
    UNWIND coalesce($near[group.kind], []) AS id
    MATCH (m:Memory {identity: $identity, id: id}) USING INDEX m:Memory(identity, id) RETURN m
  }
  WITH m WHERE #at_home(m)
  WITH m, CASE WHEN NOT group.ranked THEN 0.0 WHEN $vector IS NULL THEN coalesce($by_words[m.id], 0.0) ELSE coll.max([0.0] + COLLECT {
    MATCH (m)<-[:PART_OF]-(c) WHERE c.embedder = $embedder
    WITH c, vector.similarity.cosine(c.embedding, $vector) AS score LIMIT 4
    WITH score - CASE c.index WHEN 0 THEN 0 ELSE $aside END AS score WHERE score > $least RETURN score
  }) END AS bearing
  WITH m, bearing
  ORDER BY m.core DESC, m.id IN $first DESC, bearing DESC,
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

// name: briefing_newest
// Of the kinds that only grow. The caller's own handoff comes first, however old it is.
CALL () {
  UNWIND $projects AS project
  UNWIND $kinds AS kind
  CALL (project, kind) {
    MATCH (m:Memory {identity: $identity, project: project, kind: kind}) USING INDEX m:Memory(identity, project, kind, at)
    WHERE m.at > '' AND #shown(m)
    RETURN m ORDER BY m.identity DESC, m.project DESC, m.kind DESC, m.at DESC, m.event DESC LIMIT $most
  }
  RETURN m
  UNION
  MATCH (m:Checkpoint {identity: $identity, session: $session}) USING INDEX m:Checkpoint(identity, session)
  WHERE #visible(m) RETURN m
}
WITH m ORDER BY (m.kind = 'checkpoint' AND m.session = $session) DESC, m.at DESC, m.event DESC, m.id
WITH m.kind AS kind, collect(m) AS found
RETURN kind, [m IN found[..$limits[kind]] | {#briefed(m)}] AS first

// fragment: of_a_kind_here
// In one `project`, of one `kind`, by an index that has them in order of importance and then of time.
MATCH (_:Memory {identity: $identity, project: project, kind: kind})
USING INDEX _:Memory(identity, project, kind, importance, at)
WHERE _.importance >= 0 AND _.at > '' AND #shown(_)

// fragment: weightiest
#of_a_kind_here(_)
RETURN _ ORDER BY _.identity DESC, _.project DESC, _.kind DESC, _.importance DESC, _.at DESC LIMIT $each

// name: briefing_candidates
// The notes that may earn a line: the most important of each kind, the newest, the most used, and $ids.
CALL () {
  UNWIND $projects AS project
  UNWIND $deliberate AS kind
  CALL (project, kind) { #weightiest(m) }
  RETURN m
  UNION
  MATCH (m:Memory {identity: $identity}) USING INDEX m:Memory(identity, at) WHERE m.at >= $lately AND m.at <= $as_of
  WITH m ORDER BY m.identity DESC, m.at DESC LIMIT $each
  WITH m WHERE m.kind IN $deliberate RETURN m
  UNION
  MATCH (u:Usage {identity: $identity}) USING INDEX u:Usage(identity, count) WHERE u.count > 1
  WITH u ORDER BY u.identity DESC, u.count DESC LIMIT $each
  MATCH (m:Memory {identity: $identity, id: u.id}) USING INDEX m:Memory(identity, id) WHERE m.kind IN $deliberate RETURN m
  UNION
  UNWIND $ids AS id MATCH (m:Memory {identity: $identity, id: id}) WHERE m.kind IN $kinds RETURN m
}
WITH m WHERE #visible(m) AND m.pinned IS NULL AND #outdated_by(m) IS NULL
RETURN collect([
  m.id, m.kind, coalesce(m.title + ' ', '') + left(m.content, 240), m.importance, m.origin, m.at, m.project = '*',
  m.status = 'suspect' AND $plain, m.captured IS NOT NULL,
  CASE WHEN $plain THEN coalesce(head(COLLECT { MATCH (u:Usage {identity: $identity, id: m.id}) RETURN u.count }), 0) ELSE 0 END
])

// name: briefing_extras
// Each of $counted is a list of kinds, and is counted as far as $most.
CALL () {
  MATCH (a)-[l:CONTRADICTS {identity: $identity}]->(b) USING INDEX l:CONTRADICTS(identity)
  WHERE #visible(a) AND #visible(b) AND #shown(l)
  WITH a, b ORDER BY l.event DESC, l.id
  RETURN collect([a, b]) AS conflicts, collect(a.id) + collect(b.id) AS contradicted
}
RETURN COLLECT {
  MATCH (m:Memory {identity: $identity, pinned: true}) USING INDEX m:Memory(identity, pinned)
  WHERE #visible(m) AND #at_home(m) AND NOT m:Tattoo
  WITH m ORDER BY m.importance DESC, m.at DESC, m.id LIMIT $pinned
  RETURN {#briefed(m)}
} AS pinned, COLLECT {
  UNWIND $counted AS kinds
  RETURN COUNT { UNWIND $projects AS project UNWIND kinds AS kind #of_a_kind_here(m) RETURN m LIMIT $most }
} AS counts, contradicted, COLLECT {
  UNWIND conflicts[..$tensions] AS pair
  WITH pair[0] AS a, pair[1] AS b
  RETURN [{#briefed(a)}, {#briefed(b)}]
} AS tensions

// name: briefed_notes
UNWIND $ids AS id
MATCH (m:Memory {identity: $identity, id: id})
RETURN collect({#briefed(m)})

// name: what_outdates
UNWIND $ids AS id
MATCH (m:Memory {identity: $identity, id: id})
RETURN id, #outdated_by(m) AS later

// name: orders_for_a_prompt
// Those of $ids that apply here, each with how near it is to $vector.
UNWIND $ids AS id
MATCH (m:Memory {identity: $identity, id: id}) WHERE #visible(m) AND #at_home(m)
RETURN m {.*, content: left(m.content, 4000), metadata: null} AS properties, coll.max([0.0] + COLLECT {
  MATCH (m)<-[:PART_OF]-(c) WHERE $vector IS NOT NULL AND c.embedder = $embedder
  RETURN vector.similarity.cosine(c.embedding, $vector) LIMIT 4
}) AS similarity
