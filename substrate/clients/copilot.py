"""GitHub Copilot, in VS Code or its command line. It is never connected, but it runs Claude Code's hooks."""

from substrate.clients.claude_code import ClaudeCode
from substrate.clients.dialect import Dialect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Copilot(Dialect):
    name = "copilot"
    events = ClaudeCode.events
    injects = ("start", "subagent", "tool")
    restarts_after_compaction = False

    def session(self, event: "dict[str, Any]") -> object:
        return event.get("session_id") or event.get("sessionId")

    def denial(self, event: str, reason: str) -> "dict[str, Any]":
        return super().denial(event, reason) | {"permissionDecision": "deny", "permissionDecisionReason": reason}

    def output(self, event: str, moment: str, text: str | None, notice: str | None) -> "dict[str, Any]":
        output = super().output(event, moment, text, notice)
        if text:
            # VS Code reads the nested field, and the command line this one.
            output["additionalContext"] = text
        return output


DIALECT = Copilot()
