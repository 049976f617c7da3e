"""The names that a client of release 0.1 still loads or starts, if it runs on through an upgrade."""
