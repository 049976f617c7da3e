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
