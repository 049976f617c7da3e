// name: team_memories
// The import key ends with the project of the folder, which the operator may have moved the memory out of.
MATCH (m:Memory {identity: $identity}) USING INDEX m:Memory(identity, import_key)
WHERE m.import_key STARTS WITH $document AND last(split(m.import_key, '/')) IN $projects
RETURN properties(m) ORDER BY m.status IN ['active', 'suspect'], m.event

// name: memories_with_ids
UNWIND $ids AS id
MATCH (m:Memory {identity: $identity, id: id})
RETURN properties(m)

// name: notes_with_texts
UNWIND $projects AS project
UNWIND $kinds AS kind
MATCH (m:Memory {identity: $identity, project: project, kind: kind}) USING INDEX m:Memory(identity, project, kind, at)
WHERE m.at > '' AND m.status IN ['active', 'suspect'] AND m.content IN $texts
RETURN properties(m)

// name: worth_sharing
// A lesson applies everywhere unless it is told otherwise, so those that were learned in the project count too.
UNWIND $kinds AS kind
CALL (kind) {
  UNWIND $projects + CASE kind WHEN 'calibration' THEN ['*'] ELSE [] END AS project
  MATCH (m:Memory {identity: $identity, project: project, kind: kind}) USING INDEX m:Memory(identity, project, kind, at)
  WHERE m.at > '' AND m.status = 'active' AND $now < m.valid_until AND (project <> '*' OR m.learned_in IN $projects)
    AND m.imported_from IS NULL AND NOT m.id IN $but
  RETURN m ORDER BY m.when IS NULL, m.importance DESC, m.at DESC LIMIT $limit
}
RETURN properties(m)
