"""Who is asking, and from where."""

from typing import Any

from pydantic import Field

from substrate.model.fields import Name, Request, Text, Texts
from substrate.model.records import Origin

OPERATOR, CURATOR = "operator", "curator"


class Caller(Request):
    identity: Name = "default"
    agent: Name = "anonymous"
    session: Name
    operator: bool = False
    project_key: Text | None = None
    project_name: Text | None = None
    other_keys: Texts = Field(default_factory=list)
    """The repository's root commit and path, and the keys that it had before."""
    passphrase: str | None = Field(default=None, repr=False)

    @property
    def author(self) -> str:
        if self.operator:
            return OPERATOR
        # An agent chooses its own name, so it must not be able to read as the person or the curator.
        return f"agent:{self.agent}" if self.agent.casefold() in (OPERATOR, CURATOR) else self.agent

    @property
    def origin(self) -> Origin:
        return "operator" if self.operator else "agent"

    def authorship(self, now: str, quote: str | None = None, *, heard: bool = False) -> dict[str, Any]:
        """The fields of a memory that this caller writes. `heard` says that the person typed its quote."""
        return {
            "agent": self.author,
            "agents": [self.author],
            "session": self.session,
            "origin": "user" if heard and not self.operator else self.origin,
            "quote": quote,
            "at": now,
            "valid_from": now,
        }


class Curator(Caller):
    """No request can ask to be this caller: only the service makes one. Its session is its run."""

    @property
    def author(self) -> str:
        return CURATOR

    @property
    def origin(self) -> Origin:
        return "curator"
