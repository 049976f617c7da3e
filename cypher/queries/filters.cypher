// fragment: asked_for
// Of $kinds and $tags, and within the filters in $only, if there are any. A merged memory counts for all its authors.
// An older store may hold a tag with its hash.
(($kinds IS NULL OR _.kind IN $kinds)
  AND all(tag IN $tags WHERE any(own IN _.tags WHERE tag IN [own, ltrim(own, '# ')])) AND ($only IS NULL OR (
  _.at >= $only.start AND _.at < $only.end
  AND ($only.session IS NULL OR _.session = $only.session)
  AND ($only.agents IS NULL OR _.agent IN $only.agents
    OR (_.merged IS NOT NULL AND any(author IN _.agents WHERE author IN $only.agents)))
  AND ($only.ids IS NULL OR _.id IN $only.ids))))

// name: ids_in_session
MATCH (m:Memory {identity: $identity, session: $only.session}) USING INDEX m:Memory(identity, session)
WHERE m.project IN $projects AND #asked_for(m)
RETURN m.id LIMIT $most

// name: ids_by_agents
CALL () {
  MATCH (m:Memory {identity: $identity}) USING INDEX m:Memory(identity, agent, at)
  WHERE m.agent IN $only.agents AND m.at >= $only.start AND m.at < $only.end
  RETURN m
  UNION
  MATCH (m:Memory {identity: $identity}) USING INDEX m:Memory(identity, merged) WHERE m.merged = true
  RETURN m
}
WITH m WHERE m.project IN $projects AND #asked_for(m)
RETURN m.id LIMIT $most

// name: ids_in_window
MATCH (m:Memory {identity: $identity}) USING INDEX m:Memory(identity, at)
WHERE m.at >= $only.start AND m.at < $only.end AND m.project IN $projects AND #asked_for(m)
RETURN m.id LIMIT $most

// name: ids_naming_files
// The index finds the words of a file's name, and the pattern tells that file from a namesake in another folder.
CALL db.index.fulltext.queryNodes('chunk_terms', $lucene) YIELD node AS c
MATCH (c)-[:PART_OF]->(m:Memory {identity: $identity})
WITH DISTINCT m
WHERE #asked_for(m)
  AND any(text IN [m.content, m.title] + coalesce(m.files, []) + coalesce(m.changed_files, []) WHERE text =~ $pattern)
RETURN m.id ORDER BY m.at DESC LIMIT $most
