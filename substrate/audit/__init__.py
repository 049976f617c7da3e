"""Trying checks on the past: the clients' transcripts, read on the caller's side. Nothing of them is stored."""
