"""Remember, revise, link, recall and read. The service runs it."""
