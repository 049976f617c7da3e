"""From entries to memories. The service runs it."""
