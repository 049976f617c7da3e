// What goes to other machines, and what comes from them.

// name: events_to_send
// What came from other machines is not sent on, unless their own files may be missing. Nor are edits made by hand.
MATCH (e:Event {identity: $identity}) USING INDEX e:Event(identity, seq)
WHERE e.seq > $after AND e.seq <= $until AND e.operation <> 'accept' AND (e.operation <> 'sync' OR e.seq <= $whole_until)
RETURN e.seq AS seq, e.entries AS entries ORDER BY e.identity, e.seq LIMIT $limit

// name: entries_of_erasures
MATCH (e:Event {identity: $identity}) USING INDEX e:Event(identity, seq)
WHERE e.seq > $after AND e.operation = 'erase'
RETURN e.entries

// name: links_from_sources
UNWIND $links AS link
MATCH (:Memory {identity: $identity, id: link.source})-[l:#relations(any) {id: link.id}]->(:Memory)
RETURN #link(l)

// name: sync_marks
UNWIND $ids AS id
MATCH (mark:SyncMark {identity: $identity, id: id})
RETURN mark {.id, .stamps, .erased, .redacted}

// name: set_sync_marks
UNWIND $marks AS given
MERGE (mark:SyncMark {identity: $identity, id: given.id})
SET mark += given

// name: settings_in_order
UNWIND $ids AS id
MATCH (e:Evidence {identity: $identity, subject: id}) WHERE e.outcome = 'triggers'
RETURN properties(e) ORDER BY e.event

// name: successors_of
// `undone` says that a succession to or from it was taken back.
UNWIND $ids AS id
MATCH (m:Memory {identity: $identity, id: id})
RETURN properties(m) AS memory, COLLECT {
  MATCH (m)<-[l:#relations(succession) {status: 'active'}]-(new:Memory) RETURN [toLower(type(l)), new.valid_from]
} AS successors, EXISTS { (m)-[:#relations(succession) {status: 'archived'}]-(:Memory) } AS undone

// name: heads_of_forks
// For each earlier version of these that has several successors: what now stands of it.
UNWIND $ids AS id
MATCH (m:Memory {identity: $identity, id: id}) WHERE m.kind <> 'checkpoint'
MATCH (m)-[:#relations(succession)*0.. {status: 'active'}]->(fork:Memory)
WITH DISTINCT fork WHERE COUNT { (fork)<-[:#relations(succession) {status: 'active'}]-() } > 1
RETURN COLLECT {
  MATCH (fork)<-[:#relations(succession)*1.. {status: 'active'}]-(head:Memory) WHERE head.status IN ['active', 'suspect']
  WITH DISTINCT head RETURN properties(head)
}

// name: lineage_between
MATCH (a:Memory {identity: $identity, id: $id}), (b:Memory {identity: $identity, id: $ancestor})
MATCH path = shortestPath((a)-[:#relations(lineage)*]->(b))
UNWIND relationships(path) AS l
RETURN #link(l)

// name: project_is_used
RETURN EXISTS { MATCH (m:Memory {identity: $identity, project: $id}) WHERE m.kind > '' AND m.at > '' }

// name: note_late_handoffs
// For the sessions that were briefed without them.
MATCH (s:Session {identity: $identity}) WHERE s.briefed_at > $since
SET s.late_handoffs = (coalesce(s.late_handoffs, []) + $ids)[-50..]
