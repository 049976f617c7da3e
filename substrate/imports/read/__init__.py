"""From files to entries, with no database. The thin client runs it."""
