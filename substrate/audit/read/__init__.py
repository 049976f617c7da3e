"""From a transcript to its events, one client a file."""
