"""What every operation runs on, and the one path of a write. The service runs it."""
