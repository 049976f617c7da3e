"""Activity, checkpoints, the inbox and projects. The service runs it."""
