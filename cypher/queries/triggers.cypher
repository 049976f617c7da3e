// fragment: setting
// The operator's last word on an order's triggers.
head(COLLECT {
  MATCH (e:Evidence {identity: $identity, subject: _.id}) WHERE e.outcome = 'triggers' AND e.status = 'active'
  RETURN properties(e) ORDER BY e.event DESC LIMIT 1
})

// fragment: doubted
// The label of the checks that were overridden too often, or would have paused too much, if nobody has looked at them
// since. Format 2 gave no label: it counted an obedient call as an override.
head(COLLECT {
  MATCH (said:Evidence {identity: $identity, subject: _.id})
  WHERE said.outcome IN ['quiet', 'keep', 'triggers', 'checked'] AND said.status = 'active'
  RETURN CASE WHEN said.outcome IN ['quiet', 'checked'] THEN said.of_checks END ORDER BY said.event DESC LIMIT 1
})

// fragment: at_home
// An order that names one repository's own files stays out of the others.
(_.only_there IS NULL OR _.learned_in IN $projects OR size($projects) = 1)

// name: standing_orders
// Those that are not true yet are among them, since a hook compares the time itself.
CALL () {
  MATCH (m:Memory {identity: $identity}) WHERE m.kind IN $kinds RETURN m
  UNION
  MATCH (m:Memory {identity: $identity}) USING INDEX SEEK m:Memory(identity, when)
  WHERE m.when IS NOT NULL AND m.kind <> 'mistake' RETURN m
}
WITH m WHERE m.status IN ['active', 'suspect', 'superseded'] AND $now < m.valid_until AND ($id IS NULL OR m.id = $id)
  // One that has been replaced does not come back when the clock is set back.
  AND (m.status <> 'superseded' OR m.valid_until > last(m.state_at))
WITH m, #setting(m) AS setting
ORDER BY setting IS NULL, NOT m.origin IN ['user', 'operator'], m.kind = 'instruction', m.event DESC, m.id
// One project's flood of rules must cost no other its orders, and the person none of theirs.
WITH m.project AS project, collect({m: m, setting: setting})[..$limit] AS rows
UNWIND rows AS row
WITH row.m AS m, row.setting AS setting
WITH m, setting, COLLECT {
  MATCH (e:Evidence {identity: $identity, subject: m.id})
  WHERE e.outcome IN ['checked', 'unchecked', 'describes', 'quiet'] RETURN e ORDER BY e.event DESC
} AS verdicts
// What a debrief wrote and was undone is not asked for again.
RETURN m {.*, content: left(m.content, 4000), metadata: null} AS memory, setting, #doubted(m) AS doubted,
  head([e IN verdicts WHERE e.outcome IN ['checked', 'describes'] AND e.status = 'active' | properties(e)]) AS written,
  coalesce(head(verdicts).outcome <> 'quiet', false) AS is_asked

// name: trigger_settings
UNWIND $ids AS id
MATCH (m:Memory {identity: $identity, id: id})
WITH #setting(m) AS setting WHERE setting IS NOT NULL
RETURN setting

// name: order_tallies
// In how many sessions each thing happened to an order.
UNWIND $ids AS id
MATCH (e:Evidence {identity: $identity, subject: id})
WHERE e.status = 'active' AND (e.outcome IN ['held', 'failed', 'heeded'] OR (e.outcome = 'overridden' AND e.of_checks IS NOT NULL))
WITH id, e, e.outcome IN ['held', 'heeded'] AND e.prompted AND e.observed IS NOT NULL AS heeded
WITH id, count(DISTINCT CASE WHEN heeded OR e.outcome = 'overridden' THEN e.session END) AS paused,
  count(DISTINCT CASE WHEN heeded THEN e.session END) AS heeded,
  count(DISTINCT CASE WHEN e.outcome = 'overridden' THEN e.session END) AS overridden,
  count(DISTINCT CASE WHEN e.outcome = 'held' AND NOT e.prompted THEN e.session END) AS held,
  count(DISTINCT CASE WHEN e.outcome = 'failed' THEN e.session END) AS failed
RETURN id, {paused: paused, heeded: heeded, overridden: overridden, held: held, failed: failed} AS tally
