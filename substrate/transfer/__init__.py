"""Memory coming in from files."""
