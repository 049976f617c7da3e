"""What happened in a session, whichever client wrote it down."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

Kind = Literal["call", "prompt", "finish", "compaction"]
Outcome = Literal["ok", "failed", "stopped", "dropped"]
"""A stopped call was denied, rejected or interrupted. A dropped one was turned down by the client before any hook."""

OUTPUT_KEPT = 1000


class Transcript(NamedTuple):
    """What its first lines say. A subagent has its parent's session, where the client tells which that is."""

    path: Path
    client: str
    session: str
    folder: str
    """Where the session began. Gemini CLI does not write that in the file, so there it may be empty."""
    started: float
    origin: str = ""
    """The address of the repository, which only Codex gives."""


@dataclass(slots=True)
class Event:
    kind: Kind
    at: float
    """Seconds since 1970."""
    key: str
    """The same in each copy that a resumed or forked session makes, and empty where the client gives no id."""
    folder: str
    branch: str | None = None
    """That of the checkout in which the session began, even after it has moved to another."""
    subagent: str = ""
    tool: str = ""
    input: object = None
    outcome: Outcome = "ok"
    text: str = ""
    """The prompt, the turn's last reply, or the start of what a call printed."""

    @property
    def ran(self) -> bool:
        return self.outcome in ("ok", "failed")

    @property
    def command(self) -> str:
        """The command line of a shell's call, and nothing for any other."""
        fields = self.input if isinstance(self.input, dict) and self.tool != "apply_patch" else {}
        command = fields.get("command")
        return command if isinstance(command, str) else ""
