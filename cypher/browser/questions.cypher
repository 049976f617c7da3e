// The saved queries of Neo4j Browser; the first runs at sign-in. `substrate browse` writes the name in for $identity.
// People read and edit these, so each stands alone, and includes no fragment.

// question: Who is this agent?
MATCH (m:Tattoo|Calibration {identity: $identity})
WITH m, toString(datetime({timezone: 'UTC'})) AS now
WHERE m.status IN ['active', 'suspect', 'superseded'] AND m.valid_from <= now < m.valid_until
WITH m ORDER BY m:Tattoo DESC, m.importance DESC, m.event DESC LIMIT 25
RETURN m, COLLECT {
  MATCH path = (m)-[:DERIVED_FROM]->(source:Memory) WHERE source.status IN ['active', 'suspect']
  RETURN path ORDER BY source.importance DESC, source.event DESC LIMIT 3
} AS rests_on

// question: What does it know about me?
MATCH (m:Note {identity: $identity})
WITH m, toString(datetime({timezone: 'UTC'})) AS now
WHERE m.kind IN ['profile', 'preference', 'style']
  AND m.status IN ['active', 'suspect', 'superseded'] AND m.valid_from <= now < m.valid_until
RETURN m.kind AS kind, left(m.content, 300) AS memory, left(m.valid_from, 10) AS since, m.agent AS by, left(m.id, 8) AS id
ORDER BY kind, m.importance DESC, since

// question: What does it know about?
// The subjects that most memories name, each with its latest. Put a name between the quotes for that one alone.
WITH '' AS name
MATCH (m:Memory {identity: $identity})-[tie:ABOUT|MENTIONS]->(s:Subject)
WHERE m.status IN ['active', 'suspect'] AND toLower(s.name) CONTAINS toLower(name)
WITH name, s, m, tie ORDER BY tie:ABOUT DESC, m.at DESC
WITH name, s, collect([m, tie]) AS ties ORDER BY size(ties) DESC, s.name LIMIT 12
UNWIND ties[..CASE name WHEN '' THEN 4 ELSE 40 END] AS tie
RETURN s AS subject, tie[1] AS named, tie[0] AS memory

// question: Which facts have changed?
MATCH (later:Memory {identity: $identity})-[link:OUTDATES|DISPUTES|SUPERSEDES]->(earlier:Memory)
WHERE later.status IN ['active', 'suspect']
  AND (earlier.status IN ['active', 'suspect'] OR (earlier.status = 'superseded' AND earlier.kind = 'fact'))
RETURN later, link, earlier ORDER BY later.event DESC LIMIT 50

// question: Where did this belief come from?
// Put some of its words, or its id, between the quotes. With none, it is the latest memory that rests on another.
WITH '' AS words
MATCH (m:Memory {identity: $identity})
WHERE CASE words
  WHEN '' THEN m.status IN ['active', 'suspect'] AND EXISTS { (m)-[:DERIVED_FROM]->(:Memory) }
  ELSE m.id STARTS WITH words OR toLower(m.content) CONTAINS toLower(words)
END
WITH m ORDER BY m.status IN ['active', 'suspect'] DESC, m.event DESC LIMIT 1
MATCH (m)-[:DERIVED_FROM|SUPERSEDES|CORRECTS*0..]->(source:Memory)
WITH DISTINCT source LIMIT 100
RETURN source, COLLECT {
  MATCH path = (source)-[:DERIVED_FROM|SUPERSEDES|CORRECTS]->(:Memory) RETURN path LIMIT 50
} AS links

// question: What changed this week?
WITH toString(datetime({timezone: 'UTC'}) - duration({days: 7})) AS since
MATCH (m:Memory {identity: $identity})
WITH m, since, coalesce(last(m.state_at), m.recorded_at) AS at WHERE at >= since
RETURN replace(left(at, 16), 'T', ' ') AS utc,
  CASE WHEN m.recorded_at >= since AND m.status = 'active' THEN 'added' ELSE 'now ' + m.status END AS change,
  m.kind AS kind, left(m.content, 300) AS memory, left(m.id, 8) AS id
ORDER BY at DESC, change LIMIT 300

// question: What conflicts?
MATCH (a:Memory {identity: $identity})-[link:CONTRADICTS]->(b:Memory)
WITH a, link, b, toString(datetime({timezone: 'UTC'})) AS now
WHERE all(x IN [a, link, b] WHERE x.status IN ['active', 'suspect', 'superseded'] AND x.valid_from <= now < x.valid_until)
RETURN a, link, b ORDER BY link.event DESC LIMIT 100

// question: Which corrections hold?
// Sessions in which each held unprompted, and in which it failed. `substrate learning` gives its standing.
MATCH (m:Calibration {identity: $identity}) WHERE m.status IN ['active', 'suspect']
OPTIONAL MATCH (e:Evidence {identity: $identity, subject: m.id})
WHERE e.outcome = 'failed' OR (e.outcome = 'held' AND NOT e.prompted)
WITH m, e ORDER BY e.event
WITH m, coalesce(last(collect(e.outcome)), 'untested') AS lately,
  count(DISTINCT CASE e.outcome WHEN 'held' THEN e.session END) AS held,
  count(DISTINCT CASE e.outcome WHEN 'failed' THEN e.session END) AS failed
RETURN left(m.content, 300) AS calibration, lately, held, failed, left(m.id, 8) AS id
ORDER BY lately, held DESC

// question: Which words taught it?
// What debriefs learned lately, each with the message that it quotes.
MATCH (m:Memory {identity: $identity, origin: 'debrief'})-[link:DERIVED_FROM]->(said:Note {kind: 'message'})
WHERE m.kind IN ['calibration', 'decision', 'dead_end', 'procedure', 'cure'] AND m.status IN ['active', 'suspect']
RETURN m AS learned, link, said ORDER BY m.at DESC LIMIT 30

// question: What has a lesson caught?
// From the words that taught it to each call that it caught. Put some of its words, or its id, between the quotes.
// With none, it is the lesson that caught most.
WITH '' AS words, COLLECT { MATCH (d:Delivery {identity: $identity, source: 'pauses'}) RETURN d } AS pauses
MATCH (m:Calibration {identity: $identity})
WHERE m.status IN ['active', 'suspect'] AND (m.id STARTS WITH words OR toLower(m.content) CONTAINS toLower(words))
WITH m, words, pauses, COLLECT { MATCH (m)-[:SUPERSEDES|CORRECTS*0..]->(w:Memory) RETURN DISTINCT w } AS wordings
WHERE words <> '' OR any(w IN wordings WHERE w.origin = 'debrief')
WITH m, wordings, [w IN wordings | left(w.id, 8)] AS ids, pauses
WITH m, wordings, ids, [d IN pauses WHERE any(id IN d.ids WHERE id IN ids)] AS caught
ORDER BY size(caught) DESC, m.event DESC LIMIT 1
UNWIND [w IN wordings WHERE w.quote IS NOT NULL | [w.at, 'said', w.quote]]
  + [w IN wordings | [w.recorded_at, 'stored by ' + w.origin, left(w.content, 300)]]
  + [d IN caught | [d.at, 'caught a call', CASE
    WHEN NOT d.how IN ['paused', 'sent_back'] THEN d.how
    WHEN any(id IN coalesce(d.repeated, []) WHERE id IN ids) THEN 'repeated'
    WHEN any(id IN coalesce(d.heeded, []) WHERE id IN ids) THEN 'changed' ELSE 'unknown' END]] AS step
WITH DISTINCT step ORDER BY step[0], step[1]
RETURN replace(left(step[0], 16), 'T', ' ') AS utc, step[1] AS what, step[2] AS detail LIMIT 300

// question: What was true on a date?
// Put a date between the quotes, such as 2026-03-04. With none, it is 30 days ago.
WITH '' AS day
WITH CASE day WHEN '' THEN toString(date() - duration({days: 30})) ELSE toString(date(day)) END + 'T00:00:00.000000Z' AS at
MATCH (m:Memory {identity: $identity})
WHERE m.status IN ['active', 'suspect', 'superseded'] AND m.valid_from <= at < m.valid_until
RETURN m.kind AS kind, left(m.content, 300) AS memory, left(m.valid_from, 10) AS since,
  CASE WHEN m.valid_until STARTS WITH '9999' THEN '' ELSE left(m.valid_until, 10) END AS until, left(m.id, 8) AS id
ORDER BY m.valid_until, m.importance DESC, since DESC LIMIT 300

// question: What has it concluded?
MATCH (m:Reflection {identity: $identity}) WHERE m.status IN ['active', 'suspect']
WITH m ORDER BY m.event DESC LIMIT 8
RETURN m, COLLECT { MATCH path = (m)-[:DERIVED_FROM]->(:Memory) RETURN path LIMIT 5 } AS rests_on

// question: The newest 150 memories
MATCH (m:Memory {identity: $identity}) WHERE m.status IN ['active', 'suspect']
WITH m ORDER BY m.event DESC LIMIT 150
WITH collect(m) AS shown, toString(datetime({timezone: 'UTC'})) AS now
UNWIND shown AS m
RETURN m, COLLECT {
  MATCH path = (m)-[link]->(other:Memory)
  WHERE other IN shown AND link.status = 'active' AND link.valid_from <= now < link.valid_until
  RETURN path
} AS links
