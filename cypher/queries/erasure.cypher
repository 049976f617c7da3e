// name: with_versions
// A calibration that corrects a note is no version of it.
UNWIND $ids AS id
MATCH (m:Memory {identity: $identity, id: id})-[l:#relations(succession)]-(other:Memory {identity: $identity})
WHERE type(l) = 'SUPERSEDES' OR m:Calibration = other:Calibration
RETURN DISTINCT other.id

// name: memories_of
MATCH (m:Memory {identity: $identity})
WHERE m.id IS NOT NULL AND ($everything OR m.session = $session OR m.project IN $projects)
RETURN m.id

// name: imported_before
// An import that moves a memory leaves its earlier versions, with their words, in the scope that it had.
UNWIND $ids AS id
MATCH (m:Memory {identity: $identity, id: id})-[:#relations(succession)]->(old:Memory {identity: $identity})
WHERE m.imported_from IS NOT NULL AND old.imported_from IS NOT NULL AND old.status IN ['superseded', 'corrected']
RETURN DISTINCT old.id

// name: curated_from
// The curator's merges hold a source's very words, and its dreams name their subjects.
UNWIND $ids AS id
MATCH (:Memory {identity: $identity, id: id})<-[l:SUPERSEDES|RELATES_TO]-(m:Memory {identity: $identity, origin: 'curator'})
WHERE type(l) = 'SUPERSEDES' OR m.kind = 'dream'
RETURN DISTINCT m.id

// name: glimpses
UNWIND $ids AS id
MATCH (m:Memory {identity: $identity, id: id})
RETURN m {.id, .kind, .event, .session, .thread, .import_key, .thread_id, .needs, text: left(m.content, 200)}

// name: heir_ids
UNWIND $ids AS id
MATCH (:Memory {identity: $identity, id: id})<-[:#relations(lineage)]-(m:Memory {identity: $identity})
RETURN DISTINCT m.id

// name: attached_to
// The links and the other records that go with some memories.
RETURN COLLECT {
  UNWIND $ids AS id MATCH (:Memory {identity: $identity, id: id})-[l]-(:Memory) WHERE l.id IS NOT NULL RETURN DISTINCT l.id
} AS links, COLLECT {
  UNWIND $ids AS id MATCH (n:Evidence {identity: $identity, subject: id}) RETURN {label: 'Evidence', id: n.id}
} + COLLECT {
  UNWIND $ids AS id MATCH (n:Reason {identity: $identity, subject: id}) RETURN {label: 'Reason', id: n.id}
} + COLLECT {
  UNWIND $ids AS id MATCH (n:Citation {identity: $identity, subject: id}) RETURN {label: 'Citation', id: n.id}
} + COLLECT {
  MATCH (n:Proposal {identity: $identity}) WHERE n.id IS NOT NULL
    AND any(id IN n.adds + n.archives + [entry IN n.replaces | last(split(entry, ' '))] WHERE id IN $ids)
  RETURN {label: 'Proposal', id: n.id}
} AS records

// name: records_of
// What a session, a project or an identity holds besides memories. Agents stay, since they name the ledger's keys.
MATCH (n:Evidence|Reason|Citation|Proposal|Notice|Alias|Project|Rule|Spelling {identity: $identity})
WHERE $everything OR n.session = $session OR (NOT n:Rule AND (n.project IN $projects OR n.id IN $projects))
RETURN {label: head(labels(n)), id: n.id}

// name: drop_activity
// A prompt or a tool's line may hold what is erased.
MATCH (a:Activity {identity: $identity}) WHERE a.session IN $sessions
DELETE a

// name: drop_working_state
// A reply that is kept for retries may hold it too: an import's names records and projects.
CALL () {
  MATCH (s:Session {identity: $identity}) WHERE s.last_reply CONTAINS '"rejections"' OR s.last_reply CONTAINS '"projects"'
  REMOVE s.last_request, s.last_reply
}
CALL () {
  MATCH (a:Activity {identity: $identity}) WHERE $everything OR a.session = $session OR a.project IN $projects RETURN a AS old
  UNION ALL
  MATCH (s:Session {identity: $identity}) WHERE $everything OR s.id = $session OR s.project IN $projects RETURN s AS old
  UNION ALL
  MATCH (h:Heard {identity: $identity}) RETURN h AS old
  UNION ALL
  MATCH (r:Receipt {identity: $identity}) WHERE r.reply CONTAINS '"rejections"' OR r.reply CONTAINS '"projects"'
  RETURN r AS old
  UNION ALL
  MATCH (t:Trace {identity: $identity}) WHERE t.subject IS NOT NULL
    AND (t.project IN $projects OR NOT EXISTS { (:Memory {identity: $identity, id: t.subject}) })
  RETURN t AS old
  UNION ALL
  MATCH (t:Tracing {identity: $identity}) WHERE t.project IS NOT NULL AND ($everything OR t.project IN $projects) RETURN t AS old
  UNION ALL
  MATCH (u:Usage {identity: $identity}) WHERE NOT EXISTS { (:Memory {identity: $identity, id: u.id}) } RETURN u AS old
}
DELETE old

// name: recount_authors
MATCH (i:Identity {identity: $identity})
WITH i, COLLECT { MATCH (m:Note {identity: $identity}) WHERE m.author IS NOT NULL RETURN DISTINCT m.author } AS left
SET i.authors = [author IN coalesce(i.authors, []) WHERE author IN left]

// name: beside_the_erased
// For each session that loses something: the messages and the other texts that go, and what else it stored.
// An imported transcript's thread is named by the session that it was.
UNWIND $ids AS id
MATCH (m:Memory {identity: $identity, id: id}) WHERE m.kind <> 'checkpoint'
UNWIND coll.distinct([m.session, coalesce(m.thread, m.session)]) AS session
WITH session, collect(m) AS erased
WITH erased, COLLECT {
  MATCH (n:Memory {identity: $identity, session: session})
  WHERE n.kind <> 'message' AND n.imported_from IS NULL AND NOT n.id IN $ids RETURN properties(n)
} AS others
WHERE others <> []
RETURN [m IN erased WHERE m.kind = 'message' | m.content] AS said,
  [m IN erased WHERE m.kind <> 'message' | m.content] AS stored, others

// name: secret_holders
// Null for a store that has not been looked through. One that is empty needs no look.
OPTIONAL MATCH (i:Identity {identity: $identity})
RETURN CASE WHEN i.seq > 0 THEN i.secret_holders ELSE [] END

// name: note_secret_holders
MATCH (i:Identity {identity: $identity}) SET i.secret_holders = $holders

// name: all_activity
MATCH (a:Activity {identity: $identity}) RETURN properties(a)

// name: change_activity
UNWIND $changes AS change
MATCH (a:Activity {identity: $identity, key: change.key}) SET a += change.fields
