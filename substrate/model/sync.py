"""What can be asked about sync, and its answers."""

import re

from pydantic import BaseModel, Field

from substrate.model.fields import Name, Request, Text
from substrate.model.replies import Reply

SYNC = "sync"
"""The operation and the session of the events that hold what other machines wrote."""


class SyncNow(Request):
    ssh_agent: Text | None = None
    """The caller's SSH_AUTH_SOCK, since the service may be older than the person's login."""


class SetSync(SyncNow):
    where: Text
    """A git remote, or the full path of a folder."""
    name: Name | None = None
    """Of this machine."""
    key: Text | None = Field(default=None, repr=False)
    """The text of another machine's key file. With it this machine joins, and without it starts afresh."""


class ShutOut(SyncNow):
    machine: Name
    """Its name or its id."""


class Machine(BaseModel):
    id: str
    name: str
    this: bool = False
    synced_at: str | None = None
    """Of another machine, when it last sent something. A sync with nothing new leaves no trace."""


class SyncStatus(Reply):
    where: str | None = None
    """None while sync is off."""
    key_file: str | None = None
    machines: list[Machine] = Field(default_factory=list)
    """This one first."""
    problems: list[str] = Field(default_factory=list)
    """Of the last attempt, each with its remedy."""


class Synced(SyncStatus):
    sent: int = 0
    received: int = 0
    """Records that were new here, or changed."""


def is_a_remote(where: str) -> bool:
    """A URL, or host:path as ssh writes it."""
    return bool(re.fullmatch(r"[a-z][a-z0-9+]*://.+|\w[\w.@-]+:(?!:).+", where, re.IGNORECASE))
