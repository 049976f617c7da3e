"""Tidies an identity, and loses nothing. One pass a file; curate.py lists them."""
