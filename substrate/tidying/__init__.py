"""What the owner looks through and changes: listings, changes to many memories, and undoing. The service runs it."""
