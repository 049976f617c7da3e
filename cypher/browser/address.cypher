// Where a Neo4j that is not ours serves its Browser.
SHOW SETTINGS YIELD name, value
WHERE name IN ['server.http.enabled', 'server.http.advertised_address', 'server.https.enabled', 'server.https.advertised_address']
RETURN [name, value]
