"""Gemini CLI."""

import os

from substrate.clients.dialect import Dialect, config_folder, dig

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_BYTES_BETWEEN_COMPRESSIONS = 500_000


class Gemini(Dialect):
    name = "gemini"
    events = (
        ("SessionStart", "start"),
        ("BeforeAgent", "prompt"),
        ("BeforeTool", "before"),
        ("AfterTool", "tool"),
        ("AfterAgent", "stop"),
        ("PreCompress", "compact"),
        ("SessionEnd", "end"),
    )
    injects = ("start", "prompt", "tool")
    restarts_after_compaction = False
    unread_starts = ("clear",)
    # It refuses the prompt at any status above 1, such as the shell's for a missing program.
    command_ending = "; exit 0"
    condition = "It runs hooks and servers only in a folder that you trust: see /permissions there."

    def mcp_file(self, project: str | None) -> str:
        return os.path.join(config_folder(project or os.environ.get("GEMINI_CLI_HOME"), ".gemini"), "settings.json")

    hooks_file = mcp_file

    def hook_entry(self, command: str, moment: str) -> "dict[str, Any]":
        return {"hooks": [{"name": "substrate", "type": "command", "command": command, "timeout": 10_000}]}

    def denial(self, event: str, reason: str) -> "dict[str, Any]":
        return {"decision": "deny", "reason": reason}

    def question(self, event: str, reason: str) -> "dict[str, Any]":
        return {"decision": "ask", "reason": reason, "systemMessage": reason}

    def go_on(self, event: str, reason: str) -> "dict[str, Any]":
        return self.denial(event, reason)

    def failed(self, event: "dict[str, Any]") -> bool:
        """A command that ran is no error to it. Its exit code follows the output, unless it is 0."""
        ending = str(dig(event, "tool_response", "llmContent"))[-200:].split("\n")[-4:]
        exited = event.get("tool_name") == "run_shell_command" and any(
            line.startswith("Exit Code: ") and line[11:12] in tuple("123456789") for line in ending
        )
        return exited or bool(dig(event, "tool_response", "error"))

    def last_reply(self, event: "dict[str, Any]") -> str:
        return str(event.get("prompt_response") or "").removeprefix("[no response text]")

    def compacts(self, event: "dict[str, Any]", kept: "dict[str, Any]") -> "dict[str, Any] | None":
        """Gemini fires PreCompress before every model call, and only then decides whether to compress."""
        path = str(event.get("transcript_path"))
        size = os.path.getsize(path) if os.path.isfile(path) else 0
        if event.get("trigger") == "auto" and 0 < size < kept.get("transcript_bytes", 0) + _BYTES_BETWEEN_COMPRESSIONS:
            return None
        return {"compacted": True, "transcript_bytes": size}


DIALECT = Gemini()
