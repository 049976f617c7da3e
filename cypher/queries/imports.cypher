// An import key starts with the key of its record, and that with the key of its document.

// name: imported
// Every version of each record, oldest first. A copy that gave way to another machine's is never the latest.
UNWIND $keys AS key
MATCH (m:Memory {identity: $identity}) USING INDEX m:Memory(identity, import_key)
WHERE m.import_key STARTS WITH key
RETURN properties(m)
ORDER BY NOT (m.status = 'superseded' AND EXISTS { MATCH (m)<-[l:SUPERSEDES]-() WHERE l.id STARTS WITH 't' }),
  m.event, m.status <> 'superseded'

// name: imported_from_file
MATCH (m:Memory {identity: $identity}) USING INDEX m:Memory(identity, import_key)
WHERE m.import_key STARTS WITH $document AND m.imported_from = $source
RETURN properties(m) ORDER BY m.event DESC LIMIT $limit

// name: erased_imports
UNWIND $keys AS key
MATCH (t:Tombstone {identity: $identity}) WHERE t.import_key STARTS WITH key
RETURN t.import_key

// name: links_of_pairs
UNWIND $pairs AS pair
MATCH (a:Memory {identity: $identity, id: pair[0]}), (b:Memory {identity: $identity, id: pair[1]})
MATCH (a)-[l:#relations(any)]->(b)
RETURN #link(l)

// name: imported_from_documents
// What is still current of each document, from any file whose path has that ending, with the open links that imports made from it.
UNWIND range(0, size($documents) - 1) AS n
WITH n, $documents[n][0] AS document, $documents[n][1] AS ending
MATCH (m:Memory {identity: $identity}) USING INDEX m:Memory(identity, import_key)
WHERE m.import_key STARTS WITH document AND m.imported_from ENDS WITH ending AND m.status IN ['active', 'suspect']
RETURN n, properties(m) AS properties, COLLECT {
  MATCH (m)-[l:RELATES_TO]->(other:Memory)
  WHERE l.id STARTS WITH $made AND l.status = 'active' AND other.import_key IS NOT NULL
  RETURN [#link(l), other.import_key]
} AS links

// name: thread_projects
MATCH (m:Note {identity: $identity, position: 0}) WHERE m.thread_id IS NOT NULL
RETURN DISTINCT m.thread_id AS thread, m.project AS project

// name: erased_threads
MATCH (t:Tombstone {identity: $identity}) WHERE t.subject > '' AND t.thread_id IS NOT NULL
RETURN DISTINCT t.thread_id

// name: rule_files
// For each path that gave these projects rules, or sections of one of these documents. Rules that have ended count,
// since their file may come back, and so do those that were moved elsewhere from one of these projects' repositories.
// Those of an import that was undone do not, and one rule that the operator moved does not stand for its file.
CALL () {
  MATCH (m:Memory {identity: $identity, kind: 'instruction'})
  WHERE m.import_key IS NOT NULL AND (m.project IN $projects OR split(substring(m.import_key, $key), '/')[0] IN $projects)
  RETURN m
  UNION
  UNWIND $documents AS document
  MATCH (m:Memory {identity: $identity}) USING INDEX m:Memory(identity, import_key)
  WHERE m.import_key STARTS WITH document AND m.project IN $projects AND m.status IN ['active', 'suspect']
  RETURN m
}
WITH m WHERE m.status <> 'archived' OR NOT EXISTS {
  MATCH (r:Reason {identity: $identity, subject: m.id}) WHERE r.undoes IS NOT NULL AND r.recorded_at = last(m.state_at)
}
WITH m ORDER BY m.amendments IS NOT NULL, m.event DESC, m.id
WITH m.imported_from AS path, head(collect(m)) AS m, sum(coalesce(size(m.state_at), 1)) AS changes,
  collect(DISTINCT CASE WHEN m.kind = 'instruction' THEN m.metadata END) AS metadata
RETURN m {.*, content: '', metadata: null} AS newest, changes, metadata
