// name: evidence_for
MATCH (e:Evidence {identity: $identity, subject: $id}) WHERE e.status = 'active' RETURN properties(e) ORDER BY e.event

// name: tested_calibrations
// The calibrations whose standing may be other than `recorded`, each with the evidence known at $known_at.
CALL () {
  MATCH (e:Evidence {identity: $identity}) USING INDEX SEEK e:Evidence(identity, subject)
  WHERE e.subject IS NOT NULL AND e.outcome IN ['held', 'failed']
  MATCH (m:Memory {identity: $identity, id: e.subject}) USING INDEX m:Memory(identity, id) WHERE m:Calibration RETURN m
  UNION
  MATCH (m:Memory {identity: $identity, kind: 'calibration'}) USING INDEX m:Memory(identity, kind) WHERE m.was_regressed RETURN m
}
RETURN properties(m) AS calibration, COLLECT {
  MATCH (e:Evidence {identity: $identity, subject: m.id}) WHERE e.recorded_at <= $known_at AND e.status = 'active'
  RETURN e {.*, detail: null} ORDER BY e.event
} AS evidence

// name: of_pattern
MATCH (m:Memory {identity: $identity})
WHERE m.kind IN ['mistake', 'calibration'] AND m.pattern_id = $pattern AND m.status IN ['active', 'suspect', 'candidate']
RETURN properties(m) ORDER BY m.event

// name: spelled_patterns
MATCH (m:Memory {identity: $identity, kind: 'mistake'}) WHERE m.status IN ['active', 'suspect'] AND m.project IN $projects
RETURN m.pattern AS pattern, m.pattern_id AS id, min(m.event) AS first ORDER BY first

// name: visible_of_kinds
MATCH (m:Memory {identity: $identity}) WHERE m.kind IN $kinds AND #visible(m)
RETURN properties(m) ORDER BY m.event, m.id

// name: first_recorded
// When each memory's first version was stored.
UNWIND $ids AS id
MATCH (:Memory {identity: $identity, id: id})-[:SUPERSEDES*0..]->(m)
RETURN id, min(m.recorded_at) AS at

// name: pushback
// Each time that the person corrected the agent: in their own words, or by their own hand.
MATCH (m:Memory {identity: $identity})
WHERE (m.quote IS NOT NULL OR m.origin = 'operator')
  AND ((m.kind IN ['calibration', 'mistake'] AND NOT EXISTS { (m)-[:SUPERSEDES]->() }) OR EXISTS { (m)-[:CORRECTS]->() })
RETURN coalesce(m.domain, m.pattern, head(m.tags), m.kind) AS theme, m.origin AS origin, m.session AS session,
  coalesce(m.quote, left(m.content, 300)) AS words, m {.kind, .quote, .source, content: left(m.content, 4000)} AS new,
  head(COLLECT { MATCH (m)-[:CORRECTS]->(old) RETURN old {.kind, .quote, .source, content: left(old.content, 4000)} }) AS old
ORDER BY m.event

// name: reviews
MATCH (e:Evidence {identity: $identity}) WHERE e.subject IS NOT NULL AND e.outcome IN $decisions AND e.status = 'active'
RETURN e.outcome AS decision, count(*) AS times

// name: earlier_wordings
MATCH (:Memory {identity: $identity, id: $id})-[:#relations(succession)*1..4]->(m)
RETURN left(m.content, 800) LIMIT 8

// name: open_proposals
MATCH (p:Proposal {identity: $identity}) WHERE p.id IS NOT NULL AND p.status = 'candidate'
RETURN properties(p) ORDER BY p.event

// fragment: unreviewed
NOT EXISTS {
  MATCH (e:Evidence {identity: $identity, subject: _.id}) WHERE e.outcome IN ['keep', 'tension'] AND e.status = 'active'
    AND coalesce(e.other, _.id) = _.id
}

// fragment: settled
// Its conflict with `b`, which arose at the event `since`. A review that names no other side is of all that it had then.
EXISTS {
  UNWIND [[_.id, b.id], [b.id, _.id]] AS sides
  MATCH (e:Evidence {identity: $identity, subject: sides[0]})
  WHERE e.outcome IN ['keep', 'tension'] AND e.status = 'active'
    AND (e.other = sides[1] OR (e.other IS NULL AND e.event >= since))
}

// name: open_conflicts
MATCH (m:Memory {identity: $identity, id: $id})-[l:CONTRADICTS|OUTDATES|DISPUTES]-(b)
WHERE b.status IN ['active', 'suspect'] AND coalesce(l.status, 'active') = 'active'
WITH m, b, coalesce(l.event, coll.max([m.event, b.event])) AS since WHERE NOT #settled(m)
RETURN DISTINCT b.id ORDER BY b.id

// name: conflict_is_settled
MATCH (m:Memory {identity: $identity, id: $id}), (b:Memory {identity: $identity, id: $other})
WITH m, b, coll.max([m.event, b.event]) AS since
RETURN #settled(m)

// fragment: open_cluster
// All of its memories still stand, nothing reflects on most of them, and nobody has chosen to keep them as they are.
(COUNT { MATCH (m:Memory {identity: $identity}) WHERE m.id IN _.ids AND m.status = 'active' } = size(_.ids)
  AND NOT EXISTS {
    MATCH (e:Evidence {identity: $identity}) WHERE e.subject IN _.ids AND e.outcome = 'keep' AND e.event > _.since
      AND e.status = 'active'
  }
  AND (_.kind = 'merge' OR 2 * COUNT {
    MATCH (m:Memory {identity: $identity}) WHERE m.id IN _.ids AND EXISTS { (m)<-[:DERIVED_FROM]-(:Reflection) }
  } <= size(_.ids)))

// name: suggestions
// What the curator found: clusters, and dreams whose memories all still stand.
CALL () {
  MATCH (c:Cluster {identity: $identity}) WHERE c.since >= 0
  MATCH (m:Memory {identity: $identity, id: c.ids[0]}) WHERE #visible(m)
  WITH c ORDER BY c.since DESC
  WITH c WHERE #open_cluster(c)
  RETURN c.ids[0] AS id, c.kind AS kind, c.ids AS ids LIMIT $limit
  UNION ALL
  MATCH (m:Memory {identity: $identity, kind: 'dream'}) WHERE m.origin = 'curator' AND #visible(m)
  WITH m, COLLECT { MATCH (m)-[:RELATES_TO]->(other) RETURN other } AS others
  WHERE others <> [] AND all(other IN others WHERE #visible(other)) AND #unreviewed(m)
  RETURN m.id AS id, CASE size(others) WHEN 1 THEN 'challenge' ELSE 'dream' END AS kind,
    [other IN others | other.id] AS ids ORDER BY m.event DESC LIMIT 2
}
RETURN id, kind, ids, COLLECT {
  UNWIND ids AS member MATCH (m:Memory {identity: $identity, id: member}) RETURN left(m.content, 160)
} AS texts

// name: agenda
CALL () {
  MATCH (m:Memory {identity: $identity, status: 'suspect'}) USING INDEX m:Memory(identity, status)
  RETURN m, 'suspect' AS kind, null AS other
  UNION ALL
  MATCH (m:Memory {identity: $identity, kind: 'calibration'}) USING INDEX m:Memory(identity, kind) WHERE m.promoted
  WITH m WHERE #unreviewed(m) RETURN m, 'directive' AS kind, null AS other
  UNION ALL
  MATCH (m:Memory {identity: $identity, swings: true}) USING INDEX m:Memory(identity, swings)
  WITH m WHERE #unreviewed(m) RETURN m, 'inquiry' AS kind, null AS other
  UNION ALL
  MATCH (m)-[l:CONTRADICTS {identity: $identity}]->(b) USING INDEX l:CONTRADICTS(identity)
  WITH m, b, l, l.event AS since WHERE #visible(b) AND #shown(l) AND NOT #settled(m)
  RETURN m, CASE WHEN EXISTS { (b)-[:CONTRADICTS]->(:Memory) } THEN 'inquiry' ELSE 'conflict' END AS kind, b.id AS other
  UNION ALL
  // Only the latest, since a store may hold thousands of facts that have changed.
  CALL () {
    MATCH (m)-[l:OUTDATES {identity: $identity}]->(b) USING INDEX SEEK l:OUTDATES(identity, at) WHERE l.at IS NOT NULL
    RETURN m, b ORDER BY l.identity DESC, l.at DESC LIMIT 200
    UNION ALL
    MATCH (m)-[l:DISPUTES {identity: $identity}]->(b) USING INDEX SEEK l:DISPUTES(identity, at) WHERE l.at IS NOT NULL
    RETURN m, b
  }
  WITH m, b, coll.max([m.event, b.event]) AS since
  WHERE #visible(b) AND NOT EXISTS { (m)-[:CONTRADICTS]-(b) } AND NOT #settled(m)
  RETURN m, 'conflict' AS kind, b.id AS other
  UNION ALL
  MATCH (e:Evidence {identity: $identity}) USING INDEX SEEK e:Evidence(identity, subject)
  WHERE e.subject IS NOT NULL AND e.outcome IN ['quiet', 'checked'] AND e.of_checks IS NOT NULL
  MATCH (m:Memory {identity: $identity, id: e.subject}) USING INDEX m:Memory(identity, id) WHERE #doubted(m) IS NOT NULL
  RETURN DISTINCT m, 'trigger' AS kind, null AS other
  UNION ALL
  MATCH (m:Memory {identity: $identity, status: 'candidate'}) USING INDEX m:Memory(identity, status)
  WHERE m.kind = 'tattoo' RETURN m, 'candidate' AS kind, null AS other
  UNION ALL
  MATCH (m:Memory {identity: $identity, kind: 'proposed_order'}) USING INDEX m:Memory(identity, kind)
  RETURN m, 'proposed' AS kind, null AS other
  UNION ALL
  UNWIND CASE WHEN $unconfirmed THEN ['unconfirmed_fact', 'unconfirmed_order'] ELSE [] END AS asked
  MATCH (m:Memory {identity: $identity, kind: asked}) USING INDEX m:Memory(identity, kind)
  RETURN m, 'unconfirmed' AS kind, null AS other
  UNION ALL
  UNWIND $projects AS project
  CALL (project) {
    MATCH (m:Memory {identity: $identity, project: project, kind: 'todo'}) USING INDEX m:Memory(identity, project, kind, at)
    WHERE m.at < $month_ago AND m.status = 'active' AND #shown(m) AND (m.captured IS NULL OR m.pinned) AND NOT EXISTS {
      MATCH (e:Evidence {identity: $identity, subject: m.id}) WHERE e.outcome = 'keep' AND e.recorded_at >= $month_ago
        AND e.status = 'active'
    }
    RETURN m ORDER BY m.identity DESC, m.project DESC, m.kind DESC, m.at DESC LIMIT $limit
  }
  RETURN m, 'idle' AS kind, null AS other
}
WITH m, kind, other WHERE kind = 'candidate' OR #visible(m)
RETURN m.id AS id, kind, other, left(m.content, 300) + coalesce(head(COLLECT {
  MATCH (b:Memory {identity: $identity, id: other}) RETURN '\nagainst: ' + left(b.content, 300)
}), '') AS text
ORDER BY coll.indexOf(['proposed', 'directive', 'suspect', 'conflict', 'trigger', 'unconfirmed', 'idle', 'candidate', 'inquiry'], kind), m.event DESC, m.id, other LIMIT $limit

// name: hear
CREATE (:Heard {identity: $identity, at: $at, marks: $marks})

// name: heard_at
MATCH (h:Heard {identity: $identity}) WHERE h.at >= $since AND h.marks CONTAINS $marks
RETURN max(h.at)

// name: successor_ids
UNWIND $ids AS id
MATCH (:Memory {identity: $identity, id: id})<-[:#relations(succession)*1..]-(m:Memory) WHERE #visible(m)
RETURN id, m.id AS successor
