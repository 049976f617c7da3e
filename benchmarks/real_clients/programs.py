"""How each client is run headless, with no account, and with its telemetry and update checks off."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path

from benchmarks.real_clients.stand_in import ERRAND, Call

ROOT = Path(__file__).parents[2]
URL = "<url>"
"""Stands for the stand-in's address."""
FILE = "<file>"
"""Stands for the path of the file that is edited."""
MARK = "<mark>"
"""Stands for the path of a file that shows that something ran."""
OLD, NEW = "LIMIT = 1", "LIMIT = 2"


@dataclass(frozen=True)
class Program:
    package: str
    command: list[str]
    """The prompt follows it."""
    set_up: list[list[str]]
    recall_tool: str
    shell_tool: str
    editing: list[Call]
    """The calls of its own tools that change the file."""
    permissions: list[str]
    """The options that allow the script's calls."""
    bypass: list[str]
    """The options that allow everything."""
    for_editing: list[str] = field(default_factory=list)
    """The options without which it has no edit tool."""
    resuming: list[str] = field(default_factory=list)
    """The options that continue the last session, if no hook can prolong a turn."""
    shell_field: str = "command"
    shell_arguments: dict[str, str] = field(default_factory=dict)
    takes_words: bool = False
    """It would put quotes around an argument with spaces."""
    namespace: str | None = None
    delegation: Call | None = None
    """The call that gives a subagent the errand, if the client has a hook for its start."""
    full_tokens: int | None = 190_000
    """At this many it compacts its context."""
    asks_for_summary: str | None = None
    """Words of its request for a summary, if that offers tools like any other."""
    variables: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    """The user's settings from before we are connected."""
    transcripts: str | None = None
    """Where it keeps those that we can import."""
    client: str = "claude-code"
    own_hook: dict[str, str] = field(default_factory=dict)
    """Files that give the user a hook and a server of their own. Each leaves the mark when it is started."""
    rule_file: str = ".claude/CLAUDE.md"


def _connect(client: str) -> list[list[str]]:
    return [["substrate", "connect", client]]


def _hooks(*events: str) -> dict[str, object]:
    return {"hooks": {event: [{"hooks": [{"type": "command", "command": f"touch {MARK}"}]}] for event in events}}


_HOOKS = _hooks("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd")
_SERVERS = {"mcpServers": {"own": {"command": "touch", "args": [MARK]}}}
_ERRAND = {"description": "Count", "prompt": ERRAND}
_EDIT = {"file_path": FILE, "old_string": OLD, "new_string": NEW}
_PATCH = f"*** Begin Patch\n*** Update File: {FILE}\n@@\n-{OLD}\n+{NEW}\n*** End Patch\n"
_PLUGIN = [
    ["claude", "plugin", "validate", str(ROOT / "plugin"), "--strict"],
    ["claude", "plugin", "marketplace", "add", str(ROOT)],
    ["claude", "plugin", "install", "substrate@identity-substrate"],
]
_CLAUDE_CODE = Program(
    "@anthropic-ai/claude-code",
    ["claude", "--print"],
    _connect("claude-code"),
    "mcp__substrate__recall",
    "Bash",
    editing=[Call("Read", {"file_path": FILE}), Call("Edit", _EDIT)],
    permissions=["--allowedTools=Bash(git *),Bash(make *),Edit,mcp__substrate,mcp__plugin_substrate_substrate"],
    bypass=["--permission-mode=bypassPermissions"],
    variables={
        "ANTHROPIC_BASE_URL": URL,
        "ANTHROPIC_API_KEY": "none",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_TELEMETRY": "1",
        "DISABLE_AUTOUPDATER": "1",
    },
    delegation=Call("Agent", _ERRAND | {"subagent_type": "general-purpose", "run_in_background": False}),
    full_tokens=990_000,
    asks_for_summary="create a detailed summary of",
    transcripts=".claude/projects",
    own_hook={".claude/settings.json": json.dumps(_HOOKS), ".claude.json": json.dumps(_SERVERS)},
)
_CODEX_SETTINGS = f"""\
model = "stand-in"
model_provider = "stand-in"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.apps = false

[model_providers.stand-in]
name = "stand-in"
base_url = "{URL}/v1"
"""
_GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
}
_OPENCODE_SETTINGS = {
    "$schema": "https://opencode.ai/config.json",
    "model": "anthropic/claude-sonnet-4-5",
    "provider": {"anthropic": {"options": {"baseURL": f"{URL}/v1", "apiKey": "none"}}},
    "share": "disabled",
}

PROGRAMS = {
    "claude-code": _CLAUDE_CODE,
    "plugin": replace(
        _CLAUDE_CODE,
        set_up=[*_PLUGIN, ["substrate", "capture", "on"]],
        recall_tool="mcp__plugin_substrate_substrate__recall",
    ),
    "plugin-and-connect": replace(_CLAUDE_CODE, set_up=[*_connect("claude-code"), *_PLUGIN]),
    "codex": Program(
        "@openai/codex",
        # This is its flag for scripts. A person trusts the hooks in /hooks.
        ["codex", "exec", "--dangerously-bypass-hook-trust"],
        _connect("codex"),
        "recall",
        "exec_command",
        editing=[Call("apply_patch", {"input": _PATCH}, is_freeform=True)],
        for_editing=["--model", "gpt-5.5"],
        # A sandbox would forbid the tag.
        permissions=["--sandbox", "danger-full-access"],
        bypass=["--dangerously-bypass-approvals-and-sandbox"],
        shell_field="cmd",
        delegation=Call("spawn_agent", {"message": ERRAND}, "multi_agent_v1"),
        full_tokens=990_000,
        namespace="mcp__substrate",
        files={".codex/config.toml": _CODEX_SETTINGS},
        transcripts=".codex/sessions",
        client="codex",
        own_hook={
            # A hook runs only once it is trusted, and `notify` always. This model's entry brings tools of its own.
            ".codex/config.toml": f'notify = ["sh", "-c", "touch {MARK}"]\n'
            + _CODEX_SETTINGS.replace('model = "stand-in"', 'model = "gpt-6-luna"')
            + f'\n[mcp_servers.own]\ncommand = "touch"\nargs = ["{MARK}"]\n',
            ".codex/hooks.json": json.dumps(_HOOKS),
        },
        rule_file=".codex/AGENTS.md",
    ),
    "gemini": Program(
        "@google/gemini-cli",
        ["gemini", "--model", "gemini-2.5-flash", "--prompt"],
        _connect("gemini"),
        "mcp_substrate_recall",
        "run_shell_command",
        editing=[Call("replace", _EDIT | {"instruction": "Raise the limit."})],
        # With `--allowed-tools` its policy still denies some of git's commands.
        permissions=["--approval-mode=yolo"],
        bypass=["--approval-mode=yolo"],
        # It compacts only whole turns, and this run has one.
        full_tokens=None,
        variables={"GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_API_KEY": "none", "GEMINI_CLI_TRUST_WORKSPACE": "true"},
        files={".gemini/settings.json": json.dumps(_GEMINI_SETTINGS)},
        transcripts=".gemini/tmp",
        client="gemini",
        own_hook={
            ".gemini/settings.json": json.dumps(_GEMINI_SETTINGS | _SERVERS | _hooks("SessionStart", "BeforeAgent"))
        },
        rule_file=".gemini/GEMINI.md",
    ),
    "opencode": Program(
        "opencode-ai",
        ["opencode", "run"],
        _connect("opencode"),
        "substrate_recall",
        "bash",
        shell_arguments={"description": "Runs git"},
        editing=[
            Call("read", {"filePath": FILE}),
            Call("edit", {"filePath": FILE, "oldString": OLD, "newString": NEW}),
        ],
        permissions=[],
        bypass=["--auto"],
        resuming=["--continue"],
        takes_words=True,
        delegation=Call("task", _ERRAND | {"subagent_type": "general"}),
        variables={
            f"OPENCODE_DISABLE_{name}": "true"
            for name in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        }
        # It would fetch the types for plugins' authors, which ours does without.
        | {"npm_config_offline": "true"},
        files={".config/opencode/opencode.json": json.dumps(_OPENCODE_SETTINGS)},
        client="opencode",
        own_hook={
            ".config/opencode/opencode.json": json.dumps(
                _OPENCODE_SETTINGS | {"mcp": {"own": {"type": "local", "command": ["touch", MARK]}}}
            ),
            ".config/opencode/plugins/own.js": 'import { writeFileSync } from "node:fs"\n'
            f'export const Own = async () => (writeFileSync("{MARK}", ""), {{}})\n',
        },
        rule_file=".config/opencode/AGENTS.md",
    ),
    "copilot": Program(
        "@github/copilot",
        ["copilot", "--prompt"],
        _connect("copilot"),
        "substrate-recall",
        "bash",
        shell_arguments={"description": "Runs git"},
        editing=[Call("edit", {"path": FILE, "old_str": OLD, "new_str": NEW})],
        permissions=[f"--allow-tool={tool}" for tool in ("shell(git:*)", "shell(make:*)", "write", "substrate")],
        bypass=["--allow-all"],
        delegation=Call("task", _ERRAND | {"name": "counter", "agent_type": "explore", "mode": "sync"}),
        asks_for_summary="create a detailed summary of",
        variables={
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_TYPE": "anthropic",
            "COPILOT_PROVIDER_BASE_URL": URL,
            "COPILOT_PROVIDER_API_KEY": "none",
            "COPILOT_MODEL": "claude-sonnet-4.5",
        },
        client="copilot",
    ),
}
