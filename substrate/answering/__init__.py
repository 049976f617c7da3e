"""The caller's side of the debrief: asking a model, and queueing the sessions that clients keep."""
