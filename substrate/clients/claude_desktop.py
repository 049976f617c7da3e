"""Claude Desktop, which has MCP and no hooks."""

import os
import sys

from substrate.clients.dialect import Dialect


class ClaudeDesktop(Dialect):
    name = "claude-desktop"

    def mcp_file(self, project: str | None) -> str | None:
        folders = {"darwin": "~/Library/Application Support", "win32": os.environ.get("APPDATA")}
        folder = folders.get(sys.platform) or os.environ.get("XDG_CONFIG_HOME") or "~/.config"
        return None if project else os.path.join(os.path.expanduser(folder), "Claude", "claude_desktop_config.json")


DIALECT = ClaudeDesktop()
