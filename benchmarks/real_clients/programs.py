"""How each client is run headless, with no account, and with its telemetry and update checks off."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path

ROOT = Path(__file__).parents[2]
URL = "<url>"
"""Stands for the stand-in's address."""


@dataclass(frozen=True)
class Program:
    package: str
    command: list[str]
    """The prompt follows it."""
    set_up: list[list[str]]
    recall_tool: str
    shell_tool: str
    shell_field: str = "command"
    shell_arguments: dict[str, str] = field(default_factory=dict)
    takes_words: bool = False
    """It would put quotes around an argument with spaces."""
    namespace: str | None = None
    variables: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    """The user's settings from before we are connected."""
    transcripts: str | None = None
    """Where it keeps those that we can import."""


def _connect(client: str) -> list[list[str]]:
    return [["substrate", "connect", client]]


_PLUGIN = [
    ["claude", "plugin", "validate", str(ROOT / "plugin"), "--strict"],
    ["claude", "plugin", "marketplace", "add", str(ROOT)],
    ["claude", "plugin", "install", "substrate@identity-substrate"],
]
_CLAUDE_CODE = Program(
    "@anthropic-ai/claude-code",
    ["claude", "--allowedTools=Bash(git *),mcp__substrate,mcp__plugin_substrate_substrate", "--print"],
    _connect("claude-code"),
    "mcp__substrate__recall",
    "Bash",
    variables={
        "ANTHROPIC_BASE_URL": URL,
        "ANTHROPIC_API_KEY": "none",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_TELEMETRY": "1",
        "DISABLE_AUTOUPDATER": "1",
    },
    transcripts=".claude/projects",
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
        # These are its flags for scripts. A person trusts the hooks in /hooks, and a sandbox would forbid the tag.
        ["codex", "exec", "--dangerously-bypass-hook-trust", "--sandbox", "danger-full-access"],
        _connect("codex"),
        "recall",
        "exec_command",
        shell_field="cmd",
        namespace="mcp__substrate",
        files={".codex/config.toml": _CODEX_SETTINGS},
        transcripts=".codex/sessions",
    ),
    "gemini": Program(
        "@google/gemini-cli",
        ["gemini", "--model", "gemini-2.5-flash", "--approval-mode", "yolo", "--prompt"],
        _connect("gemini"),
        "mcp_substrate_recall",
        "run_shell_command",
        variables={"GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_API_KEY": "none", "GEMINI_CLI_TRUST_WORKSPACE": "true"},
        files={".gemini/settings.json": json.dumps(_GEMINI_SETTINGS)},
        transcripts=".gemini/tmp",
    ),
    "opencode": Program(
        "opencode-ai",
        ["opencode", "run"],
        _connect("opencode"),
        "substrate_recall",
        "bash",
        shell_arguments={"description": "Runs git"},
        takes_words=True,
        variables={
            f"OPENCODE_DISABLE_{name}": "true"
            for name in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        }
        # It would fetch the types for plugins' authors, which ours does without.
        | {"npm_config_offline": "true"},
        files={".config/opencode/opencode.json": json.dumps(_OPENCODE_SETTINGS)},
    ),
    "copilot": Program(
        "@github/copilot",
        ["copilot", "--allow-tool=shell(git:*)", "--allow-tool=substrate", "--prompt"],
        _connect("copilot"),
        "substrate-recall",
        "bash",
        shell_arguments={"description": "Runs git"},
        variables={
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_TYPE": "anthropic",
            "COPILOT_PROVIDER_BASE_URL": URL,
            "COPILOT_PROVIDER_API_KEY": "none",
            "COPILOT_MODEL": "claude-sonnet-4.5",
        },
    ),
}
