// name: imported
UNWIND $keys AS key
MATCH (m:Memory {identity: $identity, import_key: key})
RETURN properties(m) ORDER BY m.event
