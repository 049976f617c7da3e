"""From a query to ranked passages, and keeping the indexes. The service runs it."""
