"""The debrief: tasks for a model to read, and what the code makes of its answers."""
