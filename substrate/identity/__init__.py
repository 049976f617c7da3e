"""Who the agent is, and what it must not get wrong again."""
