// What is known of subjects. Names are taken from the ties of memories in view, never from the subject itself.

// fragment: is_in_view
EXISTS { MATCH (_)<-[:ABOUT|MENTIONS]-(holder) WHERE #visible(holder) }

// name: subject_called
// All spellings of the subject with this key.
WITH #spellings_apart(d) AS apart, $name AS name
MATCH (named:Subject {identity: $identity, key: #key(name)}) USING INDEX SEEK named:Subject(identity, key, project)
WHERE named.project IN $projects
UNWIND #spellings(named) AS s
WITH DISTINCT s WHERE #is_in_view(s)
RETURN elementId(s)

// name: names_in_view
UNWIND $subjects AS node
MATCH (s) WHERE elementId(s) = node AND s.identity = $identity
CALL (s) { MATCH (s)<-[tie:ABOUT|MENTIONS]-(m) WHERE #visible(m) RETURN tie.name AS name LIMIT 1 }
RETURN DISTINCT name ORDER BY name

// name: memories_of_subject
// Present facts first, then those that are mainly about it, then the newest.
UNWIND $subjects AS node
MATCH (s)<-[tie:ABOUT|MENTIONS]-(m) WHERE elementId(s) = node AND #wanted(m)
WITH m, max(tie:ABOUT) AS main, collect(CASE WHEN tie:ABOUT OR tie.weak IS NULL THEN tie.name END) AS names
RETURN m.id AS id, names
ORDER BY #outdated_by(m) IS NULL DESC, m.kind <> 'message' DESC, main DESC, m.at DESC, m.id LIMIT $most

// name: subjects_beside
UNWIND $ids AS id
MATCH (:Memory {identity: $identity, id: id})-[tie:ABOUT|MENTIONS]->(s:Subject)
WHERE NOT elementId(s) IN $subjects AND (tie.weak IS NULL OR tie:ABOUT)
WITH coalesce(head([(s)-[:SAME_AS]->(full) | full.key]), s.key) AS key, tie, id ORDER BY size(tie.name) DESC, tie.name
WITH key, head(collect(tie.name)) AS name, count(DISTINCT id) AS memories
RETURN name, memories ORDER BY memories DESC, name LIMIT $limit

// name: busiest_subjects
// Degrees choose the few whose memories are then counted. A short spelling is counted with its full one.
// Past $sample ties, the count is the share of those that are in view, times all of them.
MATCH (s:Subject {identity: $identity}) USING INDEX SEEK s:Subject(identity, key, project)
WHERE s.key >= '' AND s.project IN $projects
  AND (s.key STARTS WITH $starting OR (s.key CONTAINS $starting AND (size($starting) > 2 OR s.last STARTS WITH $starting)))
  AND NOT EXISTS { (s)-[:SAME_AS]->() }
WITH s ORDER BY COUNT { (s)<-[:ABOUT|MENTIONS]-() } DESC, s.key, s.project
WITH s, #spellings(s) AS spellings WHERE any(spelling IN spellings WHERE #is_in_view(spelling))
WITH s, spellings SKIP $start LIMIT $counted
CALL (s, spellings) {
  UNWIND spellings AS spelling
  MATCH (spelling)<-[tie:ABOUT|MENTIONS]-(m)
  WITH tie, m LIMIT $sample
  WITH tie, m WHERE #visible(m)
  RETURN count(DISTINCT m) AS seen, max(tie.name = s.name) AS written, min(tie.name) AS other
}
WITH seen, reduce(n = 0, spelling IN spellings | n + COUNT { (spelling)<-[:ABOUT|MENTIONS]-() }) AS ties,
  CASE WHEN written THEN s.name WHEN seen > 0 THEN other ELSE head(COLLECT {
    UNWIND spellings AS spelling MATCH (spelling)<-[tie:ABOUT|MENTIONS]-(m) WHERE #visible(m) RETURN tie.name LIMIT 1
  }) END AS name
RETURN name, CASE WHEN ties > $sample THEN coll.max([1, seen * ties / $sample]) ELSE seen END AS memories,
  CASE WHEN ties > $sample THEN true END AS estimated

// name: opening_passages
UNWIND range(0, size($ids) - 1) AS n
MATCH (m:Memory {identity: $identity, id: $ids[n]})<-[:PART_OF]-(c) WHERE c.index = 0
RETURN #passage(m) AS passage ORDER BY n
