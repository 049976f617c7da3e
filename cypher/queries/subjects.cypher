// Subjects, and the ABOUT, MENTIONS and SAME_AS edges, are derived, and stand outside the ledger. An edge from a
// memory keeps the name as that memory wrote it, so no name is shown that only a hidden memory holds. A `weak` ABOUT
// is a guess from the order of the names, and a `weak` MENTIONS is not written as a name is.

// fragment: spellings_apart
// Spellings that would share a key with another, and that the operator has parted from it.
COLLECT { MATCH (_:Spelling {identity: $identity}) WHERE _.id IS NOT NULL AND _.apart RETURN _.name }

// fragment: key
// Of a list that starts with a key and the name as written.
CASE WHEN _[1] IN apart THEN '=' + _[1] ELSE _[0] END

// fragment: spellings
// A subject, and those that are joined to it.
CASE WHEN EXISTS { (_)-[:SAME_AS]-() }
  THEN COLLECT { MATCH (_)-[:SAME_AS*0..4]-(spelling) RETURN DISTINCT spelling } ELSE [_] END

// name: tie_to_subjects
// The names of a batch come first, so that its phrases find them.
WITH #spellings_apart(d) AS apart
CALL (apart) {
  UNWIND $memories AS memory
  MATCH (m:Memory {identity: $identity, id: memory.id})
  UNWIND memory.names AS name
  MERGE (s:Subject {identity: $identity, key: #key(name), project: name[4].project})
  ON CREATE SET s += name[4], s.name = name[1], s.new = true
  FOREACH (once IN CASE WHEN name[4].thing AND s.thing IS NULL THEN [1] ELSE [] END | SET s.thing = true, s.new = true)
  CREATE (m)-[:$(name[3]) {name: name[1], weak: name[2]}]->(s)
}
UNWIND $memories AS memory
MATCH (m:Memory {identity: $identity, id: memory.id})
UNWIND memory.phrases AS phrase
UNWIND memory.projects AS project
MATCH (s:Subject {identity: $identity, key: #key(phrase), project: project})
USING INDEX SEEK s:Subject(identity, key, project)
WHERE NOT EXISTS { (m)-[:ABOUT|MENTIONS]->(s) }
CREATE (m)-[:MENTIONS {name: phrase[1], weak: phrase[2]}]->(s)

// name: add_mentions
UNWIND $mentions AS mention
MATCH (m:Memory {identity: $identity, id: mention.memory})
MATCH (s) WHERE elementId(s) = mention.subject AND s.identity = $identity AND NOT EXISTS { (m)-[:ABOUT|MENTIONS]->(s) }
CREATE (m)-[:MENTIONS {name: mention.name, weak: mention.weak}]->(s)

// name: untie_from_subjects
UNWIND $ids AS id
MATCH (:Memory {identity: $identity, id: id})-[tie:ABOUT|MENTIONS]->(s:Subject)
DELETE tie
RETURN DISTINCT elementId(s)

// name: rename_or_drop_subjects
// After memories were untied: a subject takes a name that is still written somewhere, or goes.
UNWIND $subjects AS node
MATCH (s) WHERE elementId(s) = node AND s.identity = $identity
WITH s, s.key AS key, head(COLLECT { MATCH (s)<-[tie:ABOUT|MENTIONS]-() RETURN tie.name LIMIT 1 }) AS name
CALL (s, name) {
  WHEN name IS NULL THEN DETACH DELETE s
  WHEN NOT EXISTS { (s)<-[tie:ABOUT|MENTIONS]-() WHERE tie.name = s.name } THEN SET s.name = name
}
WITH key WHERE name IS NULL
RETURN key

// name: new_subjects
MATCH (s:Subject {identity: $identity, new: true}) USING INDEX s:Subject(identity, new)
RETURN s {node: elementId(s), .key, .name, .project, .first, .last, .thing} LIMIT $limit

// name: count_new_subjects
RETURN COUNT { (:Subject {identity: $identity, new: true}) }

// name: untied_chunks
// The chunks that hold a subject's words, of memories that are not tied to it.
UNWIND $subjects AS subject
MATCH (s) WHERE elementId(s) = subject.node
CALL db.index.fulltext.queryNodes('chunk_terms', subject.lucene, {limit: $most}) YIELD node AS c
MATCH (c)-[:PART_OF]->(m)
WHERE m.identity = $identity AND c.start < $read AND NOT EXISTS { (m)-[:ABOUT|MENTIONS]->(s) }
RETURN m.id AS memory, substring(m.content, c.start, c.end - c.start) AS text, collect(subject.node) AS subjects

// name: namesakes
// For each word, the subjects whose names begin or end with it.
UNWIND $words AS word
RETURN word, COLLECT {
  CALL (word) {
    MATCH (s:Subject {identity: $identity}) USING INDEX SEEK s:Subject(identity, key, project)
    WHERE s.key STARTS WITH word AND s.project IS NOT NULL AND (s.key = word OR s.first = word)
    RETURN s LIMIT $most
    UNION
    MATCH (s:Subject {identity: $identity, last: word}) USING INDEX s:Subject(identity, last) RETURN s LIMIT $most
  }
  RETURN s {node: elementId(s), .key, .name, .project, .first, .last, .thing}
} AS subjects

// name: join_spellings
// Each short name is joined to its full one, or to none.
UNWIND $joins AS pair
MATCH (short) WHERE elementId(short) = pair[0] AND short.identity = $identity
CALL (short) { MATCH (short)-[old:SAME_AS]->() WHERE old.decided IS NULL DELETE old }
MATCH (full) WHERE elementId(full) = pair[1] AND full.identity = $identity
CREATE (short)-[:SAME_AS]->(full)

// name: settle_subjects
UNWIND $subjects AS node
MATCH (s) WHERE elementId(s) = node AND s.identity = $identity
REMOVE s.new

// name: spelling_decisions
MATCH (d:Spelling {identity: $identity}) WHERE d.id IS NOT NULL RETURN properties(d) ORDER BY d.event

// fragment: decided_pair
// The subjects of two spellings.
WITH #spellings_apart(d) AS apart, $one AS first, $other AS second
MATCH (one:Subject {identity: $identity, key: #key(first)}) WHERE one.project IS NOT NULL
MATCH (other:Subject {identity: $identity, key: #key(second)})
WHERE other.project IS NOT NULL AND other <> one AND (one.project = other.project OR '*' IN [one.project, other.project])

// name: join_subjects
#decided_pair(_)
MERGE (one)-[:SAME_AS {decided: true}]->(other)

// name: part_subjects
#decided_pair(_)
MATCH (one)-[joined:SAME_AS]-()-[:SAME_AS*0..3]-(other)
DELETE joined

// name: set_spelling_apart
MATCH (shared:Subject {identity: $identity, key: $key}) WHERE shared.project IS NOT NULL
MATCH (shared)<-[tie:ABOUT|MENTIONS {name: $name}]-(m)
MERGE (own:Subject {identity: $identity, key: '=' + $name, project: shared.project}) ON CREATE SET own.name = $name
CREATE (m)-[:$(type(tie)) {name: tie.name, weak: tie.weak}]->(own)
DELETE tie
RETURN DISTINCT elementId(shared)
