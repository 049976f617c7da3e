// fragment: hit
// A chunk `c` with a score. Its card holds all that ranking needs, since one property is read much faster
// than twelve. A settled chunk's memory has never changed state and has no end, so a search of the present need
// not even visit it.
[c.card, _] + CASE WHEN $plain AND c.settled THEN [] ELSE
  head(COLLECT { MATCH (c)-[:PART_OF]->(m) RETURN [#wanted(m), m.status, m.tier] }) END

// fragment: neighbour
// A hit that came through the graph, and is known to be wanted.
[c.card, 0.0, true, _.status, _.tier]

// fragment: shown_links
// At most four of each sort. Contradictions are fetched on their own, so that other links cannot crowd them out.
COLLECT {
  CALL (_) {
    MATCH (_)-[l:CONTRADICTS]-(other) WHERE #visible(other) AND #shown(l) RETURN l, other LIMIT 4
    UNION ALL
    MATCH (_)-[l:DISPUTES]-(other) WHERE #visible(other) AND NOT EXISTS { (_)-[:CONTRADICTS]-(other) } RETURN l, other LIMIT 4
    UNION ALL
    MATCH (_)-[l:#relations(agreeing)]-(other) WHERE #visible(other) AND #shown(l) RETURN l, other LIMIT 4
  }
  RETURN [CASE WHEN l:DISPUTES THEN 'contradicts' ELSE coalesce(l.label, toLower(type(l))) END, other.id,
    startNode(l) = other, CASE WHEN NOT l:RELATES_TO THEN left(other.content, 300) END]
}

// fragment: text_of_chunk
// The chunk `c` of a memory, or the memory's opening if that chunk lies beyond its content.
CASE WHEN c.start < size(_.content) THEN substring(_.content, c.start, c.end - c.start) ELSE left(_.content, 800) END

// fragment: passage
// What a result shows of the memory `m`, at the chunk `c`. It is given `m` or its properties, which are faster to read.
_ {.id, .kind, .title, .name, .author, .ref, .at, .tier, .status, .state_at, .state_status, .project, .agent,
  heading: c.heading, length: size(_.content),
  links: CASE WHEN EXISTS { (m)-[:#relations(recalled)|DISPUTES]-() } THEN #shown_links(m) END,
  outdated_by: CASE WHEN EXISTS { (m)<-[:OUTDATES]-() } THEN #outdated_by(m) END,
  text: #text_of_chunk(_),
  aside: CASE WHEN c.start >= size(_.content) AND _.kind IN ['checkpoint', 'mistake'] THEN [properties(_), c.start, c.end] END}

// name: match_terms
// All that a search asks before it ranks, since a further query would cost as much as any part of this one.
// One collected row travels faster than many.
OPTIONAL MATCH (i:Identity {identity: $identity})
RETURN #versions(i) AS versions, COLLECT {
  UNWIND $sought.searches AS lucene
  RETURN COLLECT {
    CALL db.index.fulltext.queryNodes('chunk_terms', lucene, {limit: $k}) YIELD node AS c, score
    WITH c, score, c.identity AS identity, c.card AS card, c.settled AS settled, c.terms AS terms
    WHERE identity = $identity
    RETURN #hit(score) + terms
  }
} AS matches, COLLECT { #about_named_subjects(m) } AS named

// name: match_terms_among
// Hits stream best first, so the limit ends the search.
CALL db.index.fulltext.queryNodes('chunk_terms', $lucene) YIELD node AS c, score
MATCH (c)-[:PART_OF]->(m) WHERE m.id IN $only.ids AND c.identity = $identity
WITH c, score LIMIT $k
RETURN collect(#hit(score) + c.terms)

// name: match_vector_among
UNWIND $only.ids AS id
MATCH (:Memory {identity: $identity, id: id})<-[:PART_OF]-(c) WHERE c.space IN $spaces AND c.at >= $start AND c.at < $end
WITH c, vector.similarity.cosine(c.embedding, $vector) AS score ORDER BY score DESC LIMIT $k
RETURN collect(#hit(score))

// name: match_vector
MATCH (c:Chunk) SEARCH c IN (VECTOR INDEX chunk_vectors FOR $vector WHERE c.space IN $spaces LIMIT $k) SCORE AS score
WITH c, score WHERE c.identity = $identity
RETURN collect(#hit(score))

// name: match_vector_of_kinds
MATCH (c:Chunk)
SEARCH c IN (VECTOR INDEX chunk_vectors FOR $vector WHERE c.space IN $spaces AND c.kind IN $kinds LIMIT $k) SCORE AS score
WITH c, score WHERE c.identity = $identity
RETURN collect(#hit(score))

// name: match_vector_in_period
MATCH (c:Chunk)
SEARCH c IN (VECTOR INDEX chunk_vectors FOR $vector WHERE c.space IN $spaces AND c.at >= $start AND c.at < $end LIMIT $k)
SCORE AS score
WITH c, score WHERE c.identity = $identity
RETURN collect(#hit(score))

// name: match_vector_with_tags
// A vector index cannot filter on a list, so the full-text index picks the chunks and each is compared.
// A tag that has more than $most is common enough to be found among the nearest of all.
WITH COLLECT {
  CALL db.index.fulltext.queryNodes('chunk_terms', $lucene) YIELD node AS c
  WHERE c.space IN $spaces RETURN c LIMIT $most
} AS tagged
UNWIND tagged + COLLECT {
  UNWIND range(1, size(tagged) / $most) AS once
  CALL (once) {
    MATCH (c:Chunk) SEARCH c IN (VECTOR INDEX chunk_vectors FOR $vector WHERE c.space IN $spaces LIMIT $most)
    MATCH (c)-[:PART_OF]->(m) WHERE #wanted(m) RETURN c
  }
  RETURN c
} AS c
WITH DISTINCT c
WITH c, vector.similarity.cosine(c.embedding, $vector) AS score ORDER BY score DESC LIMIT $k
WITH c, score WHERE c.identity = $identity
RETURN collect(#hit(score))

// name: latest_of_kinds
// A checkpoint is offered at the chunk that tells what happened, and not at all if its $field is empty.
// One that made open items of what it left unresolved no longer speaks for them.
UNWIND $of_kinds AS kind
CALL (kind) {
  MATCH (m:Memory {identity: $identity, kind: kind}) USING INDEX m:Memory(identity, kind, at)
  WHERE m.at >= $start AND m.at < $end AND #wanted(m) AND (kind <> 'checkpoint' OR $field IS NULL
    OR (m[$field] <> [] AND ($field <> 'unresolved' OR m.itemised IS NULL)))
  RETURN m ORDER BY m.identity DESC, m.kind DESC, m.at DESC LIMIT $k
}
WITH m, head(COLLECT {
  MATCH (m)<-[:PART_OF]-(c:Chunk) WHERE c.index = 0 OR (m.kind = 'checkpoint' AND c.start >= size(m.content))
  RETURN c ORDER BY c.index = 0, c.index LIMIT 1
}) AS c
WHERE c IS NOT NULL
RETURN collect(#neighbour(m))

// name: states_of_hits
RETURN COLLECT { UNWIND $ids AS id MATCH (m:Memory {identity: $identity, id: id}) RETURN [id, #wanted(m), m.status, m.tier] }

// name: successors
// For each retired memory, the version that the lens shows.
UNWIND $ids AS id
MATCH (old:Memory {identity: $identity, id: id})
CALL (old) {
  MATCH (old)<-[:#relations(succession)*1..]-(m:Memory) WHERE #wanted(m)
  RETURN m LIMIT 1
}
MATCH (m)<-[:PART_OF]-(c:Chunk {index: 0})
RETURN id, #neighbour(m) AS hit

// name: shortlist
// All that a search asks once it has ranked. Each of $hits is an id, a chunk, and whether its links are followed.
// Each LIMIT ends its expansion early, so a hub costs no more than any other memory.
WITH COLLECT {
  UNWIND $hits AS wanted
  MATCH (m:Memory {identity: $identity, id: wanted[0]})<-[:PART_OF]-(c) USING INDEX m:Memory(identity, id)
  WHERE c.index = wanted[1]
  WITH m, c, wanted, properties(m) AS fields WHERE #wanted(fields)
  RETURN [m, c, wanted, EXISTS { (m)<-[:OUTDATES|LIKELY_OUTDATES]-() }, fields]
} AS hits
WITH hits, [hit IN hits WHERE hit[3] | hit[0]] AS with_a_later
RETURN COLLECT {
  CALL (hits, with_a_later) {
    UNWIND hits AS hit
    RETURN 'hit' AS role, hit[2][1] AS source, hit[0] AS m, hit[1] AS c, hit[4] AS fields
    UNION ALL
    CALL (hits, with_a_later) {
      UNWIND $turns AS turn
      MATCH (m:Note {identity: $identity, thread_id: turn[0], position: turn[1]})
      USING INDEX m:Note(identity, thread_id, position)
      WHERE #wanted(m)
      RETURN 'turn' AS role, null AS source, m
      UNION ALL
      UNWIND [hit IN hits WHERE hit[2][2] | hit[0]] AS seed
      CALL (seed) {
        MATCH (seed)-[l:#relations(recalled)|DISPUTES]-(m) WHERE #wanted(m) AND (l:DISPUTES OR #shown(l))
        RETURN m LIMIT $fan_out
      }
      RETURN 'linked' AS role, seed.id AS source, m
      UNION ALL
      UNWIND with_a_later AS old
      RETURN 'newer' AS role, old.id AS source, #newest_value(old) AS m
    }
    MATCH (m)<-[:PART_OF]-(c) WHERE c.index = 0
    RETURN role, source, m, c, properties(m) AS fields
  }
  RETURN [role, source, CASE WHEN role <> 'hit' THEN #neighbour(fields) END, #passage(fields),
    // An imported or captured message cites nothing, so only its branch could matter.
    CASE WHEN $with_citations AND (fields.kind <> 'message' OR fields.branch IS NOT NULL OR fields.import_key IS NULL)
      THEN #cited(fields) END]
} AS found, COLLECT {
  UNWIND with_a_later AS old
  RETURN [old.id, COLLECT { MATCH (old)<-[:LIKELY_OUTDATES]-(later) RETURN later.id }]
} AS likely, COLLECT { #hops(m) } AS ways

// name: near_notes
RETURN COLLECT {
  UNWIND $chunks AS chunk
  MATCH (m:Memory {identity: $identity, id: chunk[0]})<-[:PART_OF]-(c) USING INDEX m:Memory(identity, id)
  WHERE c.index = chunk[1]
  WITH c, properties(m) AS fields WHERE #wanted(fields)
  RETURN fields {.id, .kind, .title, .project, length: size(fields.content), text: #text_of_chunk(fields),
    opening: left(fields.content, 300)}
}

// fragment: listed_after
// Wanted, and past the cursor.
((_.at < $at OR (_.at = $at AND (_.event < $event OR (_.event = $event AND _.id < $id)))) AND #wanted(_))

// name: newest_among
UNWIND $only.ids AS id
MATCH (m:Memory {identity: $identity, id: id}) WHERE #listed_after(m)
WITH m ORDER BY m.at DESC, m.event DESC, m.id DESC LIMIT $limit
MATCH (m)<-[:PART_OF]-(c) WHERE c.index = 0
RETURN #passage(m) AS passage, m.event AS event
ORDER BY m.at DESC, m.event DESC, m.id DESC

// name: newest
MATCH (m:Memory {identity: $identity}) USING INDEX m:Memory(identity, at)
WHERE m.at >= $start AND m.at <= $at AND #listed_after(m)
WITH m ORDER BY m.identity DESC, m.at DESC, m.event DESC, m.id DESC LIMIT $limit
MATCH (m)<-[:PART_OF]-(c) WHERE c.index = 0
RETURN #passage(m) AS passage, m.event AS event
ORDER BY m.at DESC, m.event DESC, m.id DESC
