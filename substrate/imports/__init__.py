"""Bringing files in: read/ runs in the caller, store/ in the service."""
