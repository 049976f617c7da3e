"""The one table of a repository's rule files, and of the clients that load each by themselves."""

import re

NAMES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "GEMINI.md", ".cursorrules", "copilot-instructions.md")
FOLDERS = (".claude/rules", ".cursor/rules", ".github/instructions")
_LOADED = {
    "claude-code": r"CLAUDE(\.local)?\.md|\.claude/rules/.+\.md",
    "codex": r"AGENTS\.md",
    "gemini": r"GEMINI\.md",
    "opencode": r"AGENTS\.md",
    "cursor": r"AGENTS\.md|\.cursorrules|\.cursor/rules/.+\.mdc?",
    "copilot": r"\.github/copilot-instructions\.md|\.github/instructions/.+\.instructions\.md",
}
CLIENTS = tuple(_LOADED)


def loaded_by(path: str) -> list[str]:
    """Empty for a file that is no rule file."""
    return [client for client, pattern in _LOADED.items() if re.search(f"(^|/)({pattern})$", path)]


def client_of(agent: str) -> str | None:
    """Over MCP a client gives a longer name, such as `codex-mcp-client`."""
    return next((client for client in CLIENTS if f"{agent.casefold()}-".startswith(f"{client}-")), None)
