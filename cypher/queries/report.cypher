// fragment: reported
(_.at >= $since AND ($projects IS NULL OR _.project IN $projects))

// fragment: sort
CASE WHEN _.directive THEN 'directive' WHEN _.kind IN ['calibration', 'preference', 'style'] THEN 'lesson'
  WHEN _.kind = 'mistake' THEN 'cure' ELSE _.kind END

// name: delivered_sizes
MATCH (d:Delivery {identity: $identity}) WHERE #reported(d)
RETURN d.source AS source, d.project AS project, count(*) AS times,
  // The reason for a question is shown to the person.
  sum(CASE d.how WHEN 'asked' THEN 0 ELSE d.characters END) AS characters

// name: delivered_sessions
RETURN COUNT { MATCH (d:Delivery {identity: $identity}) WHERE #reported(d) RETURN DISTINCT d.session } AS sessions,
  head(COLLECT {
    MATCH (d:Delivery {identity: $identity}) USING INDEX d:Delivery(identity, at)
    WHERE d.at < $since AND ($projects IS NULL OR d.project IN $projects)
    RETURN d.at ORDER BY d.identity DESC, d.at DESC LIMIT 1
  }) AS last_before

// name: delivered_pauses
MATCH (d:Delivery {identity: $identity}) WHERE #reported(d) AND d.source = 'pauses'
RETURN d {.project, .how, .characters, .ids, heeded: coalesce(d.heeded, []), repeated: coalesce(d.repeated, [])}

// name: paused_orders
UNWIND $ids AS short
MATCH (m:Memory {identity: $identity}) USING INDEX m:Memory(identity, id) WHERE m.id STARTS WITH short
RETURN m.id AS id, left(m.content, 600) AS text

// name: memories_brought
MATCH (d:Delivery {identity: $identity}) WHERE #reported(d) AND d.source <> 'pauses'
UNWIND d.ids AS short
WITH short, count(CASE WHEN d.source <> 'briefing' THEN 1 END) AS times,
  count(CASE WHEN d.source = 'briefing' THEN 1 END) AS briefings
MATCH (m:Memory {identity: $identity}) USING INDEX m:Memory(identity, id)
WHERE m.id STARTS WITH short AND m.kind IN $kinds
RETURN m.id AS id, #sort(m) AS sort, left(m.content, 600) AS text,
  m.status IN ['active', 'suspect'] AND $now < m.valid_until AS is_current, times, briefings
ORDER BY times DESC, briefings DESC, id

// name: memories_learned
// What was imported or merged was known already, and a failure that a hook saw holds no cure.
MATCH (m:Memory {identity: $identity}) USING INDEX m:Memory(identity, kind)
WHERE m.kind IN $kinds AND CASE WHEN m.recorded_at >= $since THEN
  m.status IN ['active', 'suspect'] AND $now < m.valid_until
  AND m.imported_from IS NULL AND m.merged IS NULL AND NOT (m.kind = 'mistake' AND m.observed IS NOT NULL)
  AND ($projects IS NULL OR m.project IN $projects OR m.learned_in IN $projects)
END
WITH m ORDER BY m.event DESC, m.id
RETURN #sort(m) AS sort, count(*) AS count,
  collect(m {.id, .project, at: m.recorded_at, text: left(m.content, 600)})[..$each] AS newest

// name: tasks_in_projects
UNWIND $ids AS id
MATCH (t:Task {identity: $identity, id: id}) WHERE t.project IN $projects
RETURN t.id
