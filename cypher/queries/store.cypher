// The only queries that are not scoped to one identity.

// name: server_version
CALL dbms.components() YIELD name, versions WHERE name = 'Neo4j Kernel' RETURN versions[0]

// name: schema_version
OPTIONAL MATCH (m:SubstrateMigration) RETURN coalesce(max(m.version), 0)

// name: record_migration
MERGE (m:SubstrateMigration {version: $version}) ON CREATE SET m.name = $name, m.at = $at

// name: await_indexes
CALL db.awaitIndexes(600)

// name: identities
MATCH (i:Identity) RETURN i.identity ORDER BY i.identity

// name: heads
MATCH (i:Identity) WHERE i.seq > 0 RETURN [i.identity, i.seq] ORDER BY i.identity

// name: first_write
MATCH (i:Identity) MATCH (e:Event {identity: i.identity, seq: 1}) RETURN min(e.at)

// name: every_node
MATCH (n) WHERE NOT n:SubstrateMigration
RETURN {key: elementId(n), labels: labels(n), properties: properties(n)}

// name: every_link
MATCH (a)-[l]->(b) RETURN {source: elementId(a), target: elementId(b), type: type(l), properties: properties(l)}

// name: copy_nodes
UNWIND $nodes AS node
CREATE (n:$(node.labels)) SET n = node.properties
WITH n, node
CALL (n, node) { WITH n, node WHERE node.vector IS NOT NULL CALL db.create.setNodeVectorProperty(n, 'embedding', node.vector) }
RETURN [node.key, elementId(n)]

// name: copy_links
UNWIND $links AS link
MATCH (a) WHERE elementId(a) = link.source
MATCH (b) WHERE elementId(b) = link.target
CREATE (a)-[l:$(link.type)]->(b) SET l = link.properties

// name: count_everything
RETURN [COUNT { (n) WHERE NOT n:SubstrateMigration }, COUNT { ()-->() }]
