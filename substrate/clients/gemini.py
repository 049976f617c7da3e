"""Gemini CLI."""

import os

from substrate.clients.dialect import Dialect, config_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Gemini(Dialect):
    name = "gemini"
    events = (
        ("SessionStart", "start"),
        ("BeforeAgent", "prompt"),
        ("AfterTool", "tool"),
        ("AfterAgent", "stop"),
        ("PreCompress", "compact"),
        ("SessionEnd", "end"),
    )
    injects = ("start", "prompt")
    restarts_after_compaction = False

    def mcp_file(self, project: str | None) -> str:
        return os.path.join(config_folder(project, ".gemini"), "settings.json")

    hooks_file = mcp_file

    def hook_entry(self, command: str, moment: str) -> "dict[str, Any]":
        return {"hooks": [{"name": "substrate", "type": "command", "command": command, "timeout": 10_000}]}


DIALECT = Gemini()
