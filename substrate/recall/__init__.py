"""Chunks, the embedder, candidates and ranking."""
