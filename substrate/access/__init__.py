"""Tokens and OAuth sign-ins. They are kept in Neo4j, as hashes, so that any service can answer any request."""
