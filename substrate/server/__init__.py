"""The managed Neo4j: its jars, its process and its watchdog. The service runs it."""
