"""GitHub Copilot. Its command line and VS Code read the same files, and both run Claude Code's hooks too."""

import os

from substrate.clients.claude_code import ClaudeCode
from substrate.clients.dialect import Dialect, config_folder, names_our_hook
from substrate.home.files import from_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_TRANSCRIPT_BYTES = 1 << 20


class Copilot(Dialect):
    name = "copilot"
    events = ClaudeCode.events
    injects = ("start", "subagent", "tool")
    restarts_after_compaction = False
    # It denies the call when a hook's program is gone.
    command_ending = "; exit 0"
    condition = "Copilot's command line and VS Code read the same files, so this holds for both."

    def hooks_file(self, project: str | None) -> str:
        folder = os.path.join(project, ".github") if project else config_folder(None, ".copilot", "COPILOT_HOME")
        return os.path.join(folder, "hooks", "substrate.json")

    def mcp_file(self, project: str | None) -> str:
        if project:
            return os.path.join(project, ".mcp.json")
        return os.path.join(config_folder(None, ".copilot", "COPILOT_HOME"), "mcp-config.json")

    def hooks_skeleton(self) -> "dict[str, Any]":
        return {"version": 1}

    def hook_entry(self, command: str, moment: str) -> "dict[str, Any]":
        return {"type": "command", "command": command, "timeoutSec": 10}

    def server_entry(self, words: list[str]) -> "dict[str, Any]":
        return {"type": "stdio"} | super().server_entry(words)

    def has_our_hooks(self, event: "dict[str, Any]") -> bool:
        return any(names_our_hook(self.hooks_file(project), self.name) for project in (None, str(self.folder(event))))

    def session(self, event: "dict[str, Any]") -> object:
        return event.get("session_id") or event.get("sessionId")

    def last_reply(self, event: "dict[str, Any]") -> str:
        """Its events do not hold the reply, so it is read from the end of the transcript."""
        try:
            with open(str(event.get("transcript_path")), "rb") as file:
                file.seek(max(0, file.seek(0, os.SEEK_END) - _TRANSCRIPT_BYTES))
                lines = file.read(_TRANSCRIPT_BYTES).decode(errors="replace").split("\n")
        except (OSError, ValueError):
            return ""
        for line in reversed(lines):
            try:
                row = from_json(line)
                if row["type"] == "user.message":
                    break
                if row["type"] == "assistant.message" and row["data"]["content"]:
                    return str(row["data"]["content"])
            except (ValueError, TypeError, KeyError):
                continue
        return ""

    def denial(self, event: str, reason: str) -> "dict[str, Any]":
        return super().denial(event, reason) | {"permissionDecision": "deny", "permissionDecisionReason": reason}

    def output(self, event: str, moment: str, text: str | None, notice: str | None) -> "dict[str, Any]":
        output = super().output(event, moment, text, notice)
        if text:
            # VS Code reads the nested field, and the command line this one.
            output["additionalContext"] = text
        return output


DIALECT = Copilot()
