"""Settings, the managed Neo4j, and starting and calling the service."""
