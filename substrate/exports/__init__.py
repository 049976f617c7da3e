"""One format a file, and taking an export in. The service runs it."""
