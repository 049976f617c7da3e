"""Hooks and set-up, one client a file."""
