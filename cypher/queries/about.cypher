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

// name: ties_of_subject
UNWIND $subjects AS node
MATCH (s) WHERE elementId(s) = node AND s.identity = $identity
RETURN sum(COUNT { (s)<-[:ABOUT|MENTIONS]-() })

// name: sample_of_subject
// Every $step-th tie. Following a tie is cheap, and reading its memory is not.
UNWIND $subjects AS node
MATCH (s)<-[tie:ABOUT|MENTIONS]-() WHERE elementId(s) = node
WITH collect(tie) AS ties
UNWIND range(0, size(ties) - 1, $step) AS n
WITH ties[n] AS tie, startNode(ties[n]) AS m WHERE #wanted(m)
RETURN CASE WHEN tie:ABOUT OR tie.weak IS NULL THEN tie.name END

// fragment: leading
// How memories_of_subject begins, among the ties of one type. SKIP keeps the dear tests behind the sort.
UNWIND $subjects AS node
MATCH (s)<-[:_]-(m) WHERE elementId(s) = node AND CASE WHEN m.kind <> 'message' THEN m.project IN $projects END
WITH DISTINCT m ORDER BY m.at DESC, m.id SKIP 0
WITH m WHERE #wanted(m) AND #outdated_by(m) IS NULL
RETURN m.id LIMIT $most

// name: leading_about
#leading(ABOUT)

// name: leading_mentions
#leading(MENTIONS)

// name: newest_mentions
// The same as leading_mentions, for a subject that so many memories name that the newest soon hold enough of them.
MATCH (m:Memory {identity: $identity}) USING INDEX m:Memory(identity, at)
WHERE m.at >= '' AND CASE WHEN m.kind <> 'message' THEN m.project IN $projects END
WITH m ORDER BY m.identity DESC, m.at DESC, m.id LIMIT $read
WITH m WHERE CASE WHEN EXISTS { (m)-[:MENTIONS]->(s) WHERE elementId(s) IN $subjects }
  THEN #wanted(m) AND #outdated_by(m) IS NULL END
RETURN m.id LIMIT $most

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
  AND CASE WHEN $starting = '' OR s.key STARTS WITH $starting THEN true
    ELSE s.key CONTAINS $starting AND (size($starting) > 2 OR s.last STARTS WITH $starting) END
  AND NOT EXISTS { (s)-[:SAME_AS]->() }
WITH s ORDER BY COUNT { (s)<-[:ABOUT|MENTIONS]-() } DESC, s.key, s.project
WITH s, #spellings(s) AS spellings WHERE any(spelling IN spellings WHERE #is_in_view(spelling))
WITH s, spellings SKIP $start LIMIT $counted
WITH s, spellings, reduce(n = 0, spelling IN spellings | n + COUNT { (spelling)<-[:ABOUT|MENTIONS]-() }) AS ties
CALL (spellings, ties) {
  UNWIND spellings AS spelling
  MATCH (spelling)<-[:ABOUT|MENTIONS]-(m)
  WITH m LIMIT $sample
  WITH m WHERE CASE WHEN NOT m.project IN $projects THEN false
    WHEN ties > $sample THEN m.status IN ['active', 'suspect'] ELSE #visible(m) END
  RETURN count(DISTINCT m) AS seen
}
WITH seen, ties, CASE WHEN EXISTS {
  UNWIND spellings AS spelling MATCH (spelling)<-[tie:ABOUT|MENTIONS {name: s.name}]-(m) WHERE #visible(m)
} THEN s.name ELSE head(COLLECT {
  UNWIND spellings AS spelling MATCH (spelling)<-[tie:ABOUT|MENTIONS]-(m) WHERE #visible(m)
  WITH tie LIMIT $sample RETURN min(tie.name)
}) END AS name
RETURN name, CASE WHEN ties > $sample THEN coll.max([1, seen * ties / $sample]) ELSE seen END AS memories,
  CASE WHEN ties > $sample THEN true END AS estimated

// name: opening_passages
UNWIND range(0, size($ids) - 1) AS n
MATCH (m:Memory {identity: $identity, id: $ids[n]})<-[:PART_OF]-(c) WHERE c.index = 0
RETURN #passage(m) AS passage ORDER BY n
