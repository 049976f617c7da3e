// The debrief's tasks and its calls to a model are working state, outside the ledger.

// name: tasks_of_session
MATCH (t:Task {identity: $identity, session: $session}) USING INDEX t:Task(identity, session)
RETURN t {.*, lines: []} ORDER BY t.until

// name: queue_task
// One that nobody has been handed yet grows with its session.
MERGE (t:Task {identity: $identity, id: $task.id})
ON CREATE SET t += $task
ON MATCH SET t.lines = t.lines + CASE WHEN t.until < $task.until THEN $task.lines ELSE [] END,
  t.until = coll.max([t.until, $task.until]), t.expires = coalesce(t.expires, $task.expires)

// fragment: for_the_asker
(($projects IS NULL OR _.project IN $projects) AND (_.kind <> 'session' OR (
  ($client IS NULL OR (_.client = $client AND coalesce(_.provider = $provider, true)))
  AND (NOT $same_machine OR coalesce(_.token, '') = coalesce($token, '')))))

// name: first_task
// What has just happened goes before a backlog, and a task on which models keep failing goes last.
MATCH (t:Task {identity: $identity, state: 'waiting'}) USING INDEX t:Task(identity, state)
WHERE #for_the_asker(t) AND t.bad_answers < $most_bad
WITH t, t.past OR t.until < $lately AS is_backlog WHERE $backlog OR NOT is_backlog
RETURN properties(t) ORDER BY t.failures >= 3, is_backlog, t.until, t.id LIMIT 1

// name: task
MATCH (t:Task {identity: $identity}) WHERE t.id STARTS WITH $id RETURN properties(t) LIMIT 2

// name: last_handed_task
MATCH (t:Task {identity: $identity, state: 'waiting'}) USING INDEX t:Task(identity, state) WHERE t.handed_to = $to
RETURN properties(t) ORDER BY t.handed_at DESC LIMIT 1

// name: update_task
MATCH (t:Task {identity: $identity, id: $id}) SET t += $fields

// name: asked_about
// The memories that a waiting task asks about already.
MATCH (t:Task {identity: $identity, state: 'waiting'}) USING INDEX t:Task(identity, state) WHERE t.kind <> 'session'
UNWIND t.shown AS id RETURN id

// name: projects_worked_in
MATCH (t:Task {identity: $identity}) USING INDEX SEEK t:Task(identity, project)
WHERE t.project IS NOT NULL AND t.kind = 'session' AND #for_the_asker(t)
WITH t ORDER BY t.until DESC
RETURN t.project AS project, head(collect(t.checkout)) AS checkout

// name: later_session_is_debriefed
RETURN EXISTS {
  MATCH (t:Task {identity: $identity}) USING INDEX SEEK t:Task(identity, project)
  WHERE t.project IN $projects AND t.kind = 'session' AND t.answered AND t.began > $until
}

// name: messages_to_debrief
CALL () {
  MATCH (m:Note {identity: $identity, thread_id: $thread}) USING INDEX m:Note(identity, thread_id, position)
  WHERE m.position >= 0 AND m.project IN $projects AND $since < m.at <= $until RETURN m
  UNION
  UNWIND $keys AS key
  MATCH (m:Memory {identity: $identity}) USING INDEX m:Memory(identity, import_key) WHERE m.import_key STARTS WITH key
  RETURN m
}
WITH m WHERE m.status = 'active'
RETURN properties(m) ORDER BY m.at, m.position

// name: has_lost_words
// Whether any of a transcript's messages was erased, as it was imported or as it was captured.
RETURN EXISTS { UNWIND $keys AS key MATCH (t:Tombstone {identity: $identity}) WHERE t.import_key STARTS WITH key }

// name: take_untold_lessons
MATCH (t:Task {identity: $identity, state: 'untold'}) USING INDEX t:Task(identity, state)
SET t.state = 'done'
WITH t UNWIND t.lessons AS id
MATCH (m:Memory {identity: $identity, id: id}) USING INDEX m:Memory(identity, id) WHERE m.status = 'active'
RETURN m.id AS id, m.content AS text, m.project AS project ORDER BY m.at DESC

// name: waiting_tasks
MATCH (t:Task {identity: $identity, state: 'waiting'}) USING INDEX t:Task(identity, state) WHERE t.kind = 'session'
RETURN coalesce(t.client, 'another client') AS client, count(*) AS tasks,
  count(CASE WHEN t.bad_answers >= $most_bad THEN 1 END) AS set_aside

// name: expire_tasks
// With capture off, words are kept no longer than a session's activity is.
MATCH (t:Task {identity: $identity, state: 'waiting'}) USING INDEX t:Task(identity, state) WHERE t.expires < $now
SET t.lines = [], t.expires = null

// name: model_calls
MATCH (c:ModelCall {identity: $identity}) WHERE c.at > $since RETURN properties(c) ORDER BY c.at

// name: lock_model_calls
MERGE (i:Identity {identity: $identity}) SET i.calling = true REMOVE i.calling

// name: begin_model_call
CREATE (c:ModelCall {identity: $identity}) SET c += $call

// name: end_model_call
MATCH (c:ModelCall {identity: $identity}) WHERE c.at > $since AND c.id = $id AND c.outcome IS NULL
SET c += $fields
RETURN c.task

// name: drop_old_model_calls
MATCH (c:ModelCall {identity: $identity}) WHERE c.at < $before DELETE c

// name: drop_words_of_tasks
// The task stays, so that the session is not queued again from its transcript.
MATCH (t:Task {identity: $identity}) WHERE t.session IN $sessions
SET t.lines = []

// name: drop_tasks
CALL () {
  MATCH (t:Task {identity: $identity, session: $session})
  SET t = t {.identity, .id, .kind, .session, .until, project: '', state: 'done'}
}
MATCH (t:Task {identity: $identity}) WHERE t.id IS NOT NULL AND ($everything OR t.project IN $projects)
DELETE t
