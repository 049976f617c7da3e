"""What hooks put before agents, and the report on it."""
