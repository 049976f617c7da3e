"""Backups, erasure, verifying and reindexing. The service runs it."""
