"""What an agent reads before it starts work: its sections, gathered and then rendered."""
