"""Claude Code."""

import os

from substrate.clients.dialect import Dialect, config_folder


class ClaudeCode(Dialect):
    name = "claude-code"
    events = (
        ("SessionStart", "start"),
        ("SubagentStart", "subagent"),
        ("UserPromptSubmit", "prompt"),
        ("PostToolUse", "tool"),
        ("Stop", "stop"),
        ("PreCompact", "compact"),
        ("SessionEnd", "end"),
    )

    def hooks_file(self, project: str | None) -> str:
        return os.path.join(config_folder(project, ".claude", "CLAUDE_CONFIG_DIR"), "settings.json")

    def mcp_file(self, project: str | None) -> str:
        if project:
            return os.path.join(project, ".mcp.json")
        return os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~"), ".claude.json")


DIALECT = ClaudeCode()
