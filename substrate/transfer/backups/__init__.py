"""Encrypted copies of every identity: an age file that holds a tar of exports."""
