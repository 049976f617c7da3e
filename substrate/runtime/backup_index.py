"""The backups that this home has made: where each is, and how far into each ledger it reaches."""

import json
from pathlib import Path
from typing import NamedTuple

from substrate.runtime.home import Home
from substrate.runtime.home_path import read_state, write_private


class Entry(NamedTuple):
    path: str
    at: str
    heads: dict[str, int]
    rotates: bool
    """Whether a newer one may push it out."""


def entries(home: Home) -> list[Entry]:
    """Oldest first."""
    return [Entry(**saved) for saved in read_state(home.backup_index).get("backups", [])]


def save(home: Home, kept: list[Entry]) -> None:
    write_private(home.backup_index, json.dumps({"backups": [entry._asdict() for entry in kept]}, indent=2))


def holding(home: Home, identity: str, event: int) -> list[str]:
    """One that is no longer where it was written may have been moved, so it is named too."""
    return [
        entry.path + ("" if Path(entry.path).exists() else " (moved or deleted since)")
        for entry in entries(home)
        if entry.heads.get(identity, 0) >= event
    ]
