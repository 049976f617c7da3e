import json
import subprocess
import sys

import anyio
import mcp
import pytest

from substrate.clients.claude_code_plugin import PLUGIN
from substrate.clients.connections import Connection
from substrate.clients.dialect import NAMES, dialect
from substrate.home.capture_switch import is_capturing
from tests.import_samples import write
from tests.support import COMMAND

THEIRS = {
    ".claude/settings.json": '{\n    "model": "x",\n    "hooks": {"Stop": [{"hooks": [{"command": "say é"}]}]}\n}',
    ".claude.json": '{"mcpServers": {"other": {"command": "other", "env": {"KEY": "hunter2"}}}}',
    ".codex/config.toml": '# mine\nmodel = "x"  # keep\n\n[mcp_servers.other]\ncommand = "other"\n',
    ".gemini/settings.json": '\ufeff{\r\n\t"theme": "dark", "mcpServers": {}\r\n}\r\n',
    ".config/opencode/opencode.jsonc": '{\n  // mine\n  "mcp": {"other": {"type": "local", "command": ["other"]}},\n}',
    ".copilot/mcp-config.json": '{"mcpServers": {"other": {"command": "other"}}}',
    ".cursor/hooks.json": '{"version": 1, "hooks": {"stop": [{"command": "mine"}]}}',
}


@pytest.fixture
def user(tmp_path):
    for name, text in THEIRS.items():
        (tmp_path / "user" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "user" / name).write_bytes(text.encode())
    return tmp_path / "user"


def as_user(shell, user):
    unset = dict.fromkeys(("XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"), "")
    unset |= dict.fromkeys(("COPILOT_HOME", "CLAUDE_MEM_DATA_DIR"), "")
    return shell.but(HOME=str(user), APPDATA=str(user), **unset)


def files(user):
    return {str(f.relative_to(user)): f.read_bytes().decode() for f in user.rglob("*") if f.is_file()}


@pytest.mark.parametrize("client", NAMES)
def test_connecting_shows_its_changes_is_safe_to_repeat_and_is_undone_to_the_byte(fresh_shell, user, client):
    shell = as_user(fresh_shell, user)
    preview = shell.json("connect", client, "--dry-run")["changes"]
    assert (files(user), "hunter2" in str(preview)) == (THEIRS, False)
    assert shell.json("connect", client)["changes"] == preview != []
    assert all(word in str(files(user)) for word in ("say é", "hunter2", "# keep", "dark", "mine"))
    assert shell.json("connect", client)["changes"] == []
    shell.json("disconnect", client)
    assert files(user) == THEIRS


def test_a_file_that_cannot_be_parsed_stops_all_changes(fresh_shell, user):
    (user / ".claude.json").write_text('{"a": 1 "b": 2}')
    before = files(user)
    assert (
        ".claude.json cannot be parsed"
        in as_user(fresh_shell, user).json("connect", "claude-code", code=1)["error"]["message"]
    )
    assert files(user) == before


def test_uninstall_disconnects_everywhere_and_keeps_later_edits_and_links(fresh_shell, user, tmp_path):
    shell, settings = as_user(fresh_shell, user), user / ".claude/settings.json"
    settings.rename(tmp_path / "dotfile.json")
    settings.symlink_to(tmp_path / "dotfile.json")
    (tmp_path / "project").mkdir()
    shell.json("connect", "claude-code")
    shell.json("connect", "codex", "--project", tmp_path / "project")
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"added": True}))
    assert str(shell.home.path) in shell.json("uninstall")["remains"]
    assert json.loads(settings.read_text()) == json.loads(THEIRS[".claude/settings.json"]) | {"added": True}
    assert (settings.is_symlink(), files(tmp_path / "project")) == (True, {})


def test_doctor_tries_each_connection_end_to_end(shell, user):
    shell = as_user(shell, user)
    shell.json("connect", "gemini", "--no-capture")
    try:
        assert "the briefing, and its BeforeTool hook stops a call. It runs hooks and servers only in" in str(
            shell.json("doctor")
        )
        (user / ".gemini/settings.json").write_text("{}")
        (failed,) = [check for check in shell.json("doctor", code=1)["checks"] if not check["ok"]]
        assert failed["remedy"] == "run `substrate connect gemini`"
    finally:
        shell.json("disconnect", "gemini")


COMMENTED = """\
// My settings.
{
  "url": "https://example.com/*", /* not a comment, that */
  "hooks": {
    "AfterTool": [
      {"hooks": [{"command": "lint"}]}, // keep linting
    ],
  },
  "mcpServers": {
    "other": {"command": "other"} // the last one
  },
}
"""


def test_comments_and_trailing_commas_outlast_connecting_and_its_undo(fresh_shell, user):
    shell, settings = as_user(fresh_shell, user), user / ".gemini/settings.json"
    settings.write_text(COMMENTED)
    shell.json("connect", "gemini")
    connected = settings.read_text()
    lines = COMMENTED.replace('"other"} //', '"other"}, //').splitlines()
    assert [line for line in lines if line not in connected.splitlines()] == []
    assert (connected.count(" hook gemini"), shell.json("connect", "gemini")["changes"]) == (7, [])
    settings.write_text(connected + "// Added later.\n")
    shell.json("disconnect", "gemini")
    assert settings.read_text() == COMMENTED + "// Added later.\n"


def test_a_comment_added_to_toml_after_connecting_outlasts_the_undo(fresh_shell, user):
    shell, settings = as_user(fresh_shell, user), user / ".codex/config.toml"
    shell.json("connect", "codex")
    settings.write_text("# later\n" + settings.read_text())
    shell.json("disconnect", "codex")
    assert settings.read_text().strip() == "# later\n" + THEIRS[".codex/config.toml"].strip()


def test_gemini_refuses_no_prompt_once_our_program_is_gone(fresh_shell, user, tmp_path):
    as_user(fresh_shell, user).json("connect", "gemini")
    hooks = json.loads((user / ".gemini/settings.json").read_text(encoding="utf-8-sig"))["hooks"]
    commands = {entry["hooks"][0]["command"].replace(COMMAND, str(tmp_path / "gone")) for (entry,) in hooks.values()}
    runs = [subprocess.run(["bash", "-c", command], input=b"{}", capture_output=True) for command in commands]
    assert [(run.returncode, b"gone" in run.stderr) for run in runs] == [(0, True)]


def test_geminis_own_home_is_used_and_its_need_for_trust_is_told(fresh_shell, user, tmp_path):
    shell = as_user(fresh_shell, user)
    said = shell.but(GEMINI_CLI_HOME=str(tmp_path / "elsewhere")).run("connect", "gemini").stdout
    assert (list(files(tmp_path / "elsewhere")), files(user)) == ([".gemini/settings.json"], THEIRS)
    assert "only in a folder that you trust" in said
    shell.json("disconnect", "gemini")
    assert files(tmp_path / "elsewhere") == {}


def test_codex_gets_only_events_that_it_has_and_all_its_time_to_end(fresh_shell, user):
    as_user(fresh_shell, user).json("connect", "codex")
    hooks = json.loads(files(user)[".codex/hooks.json"])["hooks"]
    assert (hooks["SessionEnd"][0]["hooks"][0]["timeout"], "PostToolUseFailure" in hooks) == (3, False)


def test_claude_code_is_connected_to_a_project_in_private_files(fresh_shell, user, tmp_path):
    shell, project = as_user(fresh_shell, user), tmp_path / "shop" / "api"
    project.mkdir(parents=True)
    subprocess.run(["git", "init", "-q", project.parent], check=True)
    shell.json("connect", "claude-code", "--project", project)
    assert list(files(project)) == [".claude/settings.local.json"]
    own = json.loads(files(user)[".claude.json"])
    assert (list(own["projects"][str(project.parent)]["mcpServers"]), list(own["mcpServers"])) == (
        ["substrate"],
        ["other"],
    )
    shell.json("disconnect", "claude-code", "--project", project)
    assert (files(project), files(user)) == ({}, THEIRS)


@pytest.mark.parametrize(
    ("client", "python", "expected"),
    [
        ("claude-code", r"C:\env\python.exe", ("C:/env/python.exe -P -m substrate hook claude-code", None)),
        ("claude-code", r"C:\O'Neil\py.exe", ("& 'C:/O''Neil/py.exe' -P -m substrate hook claude-code", "powershell")),
        ("gemini", r"C:\Ann Lee\py.exe", ("& 'C:/Ann Lee/py.exe' -P -m substrate hook gemini; exit 0", None)),
    ],
)
def test_on_windows_a_hook_is_written_for_the_shell_that_runs_it(
    fresh_shell, tmp_path, monkeypatch, client, python, expected
):
    connection = Connection(fresh_shell.home, dialect(client), str(tmp_path))
    with monkeypatch.context() as windows:
        windows.setattr(sys, "platform", "win32")
        windows.setattr(sys, "executable", python)
        windows.delenv("SUBSTRATE_HOME")
        windows.delenv("XDG_DATA_HOME", raising=False)
        hook = connection.connect(dry_run=True)[0].data["hooks"]["SessionStart"][0]["hooks"][0]
    assert (hook["command"], hook.get("shell")) == expected


FIRST_RELEASE = {
    "claude-code": (
        ".claude/settings.json",
        ".mcp.json",
        "SessionStart SubagentStart UserPromptSubmit PostToolUse Stop PreCompact SessionEnd",
    ),
    "gemini": (
        ".gemini/settings.json",
        ".gemini/settings.json",
        "SessionStart BeforeAgent AfterTool AfterAgent PreCompress SessionEnd",
    ),
    "cursor": (
        ".cursor/hooks.json",
        ".cursor/mcp.json",
        "sessionStart beforeSubmitPrompt postToolUse stop preCompact sessionEnd",
    ),
}


def connect_as_the_first_release_did(shell, client, folder, *, for_user=False):
    hooks_file, mcp_file, events = FIRST_RELEASE[client]
    command = f"{COMMAND} hook {client} --home '{shell.home.path}'"
    entry = {"command": command} if client == "cursor" else {"hooks": [{"type": "command", "command": command}]}
    variables = {"SUBSTRATE_AGENT": client, "SUBSTRATE_HOME": str(shell.home.path), "MINE": "kept"}
    written = {folder / hooks_file: {"hooks": {event: [entry] for event in events.split()}}}
    servers = {"substrate": {"command": COMMAND, "args": ["mcp"], "env": variables}}
    written.setdefault(folder / (".claude.json" if for_user else mcp_file), {})["mcpServers"] = servers
    for path, data in written.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(data, indent=2))
    project = None if for_user else str(folder)
    known = {"client": client, "project": project, "originals": dict.fromkeys(map(str, written))}
    shell.home.create()
    shell.home.connections.write_text(json.dumps({f"{client} {project or ''}".strip(): known}))


def check_of(shell, code):
    (check,) = [check for check in shell.json("doctor", code=code)["checks"] if check["name"].startswith("client")]
    return check


@pytest.mark.parametrize(
    ("client", "harm"),
    [
        ("claude-code", "files that the project shares"),
        ("gemini", "refuse every prompt"),
        ("cursor", "not told the project"),
    ],
)
def test_a_harmful_set_up_of_the_first_release_is_named_and_upgraded_in_place(fresh_shell, tmp_path, client, harm):
    user, project = tmp_path / "user", tmp_path / "project"
    shell = as_user(fresh_shell, user)
    connect_as_the_first_release_did(shell, client, project)
    check = check_of(shell, 1)
    assert (harm in check["detail"], check["remedy"]) == (True, f"run `substrate connect {client} --project {project}`")
    shell.json("connect", client, "--project", project)
    written = str(files(project) | files(user))
    assert (written.count(f" hook {client}"), written.count("MINE")) == (len(dialect(client).events), 1)
    assert Connection(shell.home, dialect(client), str(project)).harm() is None
    shell.json("disconnect", client, "--project", project)
    assert files(project) | files(user) == {}


@pytest.mark.parametrize("client", FIRST_RELEASE)
def test_what_the_first_release_wrote_is_taken_out_again(fresh_shell, tmp_path, client):
    shell = as_user(fresh_shell, tmp_path / "user")
    connect_as_the_first_release_did(shell, client, tmp_path / "project")
    shell.json("disconnect", client, "--project", tmp_path / "project")
    assert files(tmp_path / "project") == {}


def test_a_set_up_that_lacks_the_hook_before_a_tool_is_named_and_then_proved(shell, tmp_path):
    shell = as_user(shell, tmp_path)
    connect_as_the_first_release_did(shell, "claude-code", tmp_path, for_user=True)
    try:
        assert "lack PreToolUse" in check_of(shell, 1)["detail"]
        shell.json("connect", "claude-code", "--no-capture")
        assert "its PreToolUse hook stops a call" in check_of(shell, 0)["detail"]
    finally:
        shell.json("disconnect", "claude-code")


def test_connecting_turns_capture_on_and_says_so_but_never_undoes_a_no(fresh_shell, user):
    shell, home = as_user(fresh_shell, user), str(fresh_shell.home.path)
    assert (shell.json("connect", "codex", "--dry-run")["capture"], is_capturing(home, [])) == (True, False)
    assert ("Capture is on" in shell.run("connect", "codex").stdout, is_capturing(home, [])) == (True, True)
    assert shell.json("connect", "gemini", "--no-capture")["capture"] is False
    assert ("Capture is off" in shell.run("connect", "codex").stdout, is_capturing(home, [])) == (True, False)


def test_connecting_a_project_turns_capture_on_for_that_project_alone(fresh_shell, user, tmp_path):
    write(tmp_path, {"api/.git/config": '[remote "origin"]\nurl = git@example.org:a/api'})
    as_user(fresh_shell, user).json("connect", "opencode", "--project", tmp_path / "api")
    home = str(fresh_shell.home.path)
    assert (is_capturing(home, ["example.org/a/api"]), is_capturing(home, ["another"])) == (True, False)


def test_uninstall_finds_what_the_home_has_forgotten_and_switches_the_plugin_off(fresh_shell, user, tmp_path):
    shell, settings = as_user(fresh_shell, user), user / ".claude/settings.json"
    settings.write_text(json.dumps({"enabledPlugins": {PLUGIN: True, "other@market": True}}))
    shell.json("connect", "opencode")
    shell.home.connections.unlink()
    shell.but(SUBSTRATE_HOME=str(tmp_path / "another home")).json("connect", "cursor")
    said = shell.run("uninstall").stdout
    assert {name for name, text in files(user).items() if COMMAND in text} == {".cursor/hooks.json", ".cursor/mcp.json"}
    assert json.loads(settings.read_text())["enabledPlugins"] == {PLUGIN: False, "other@market": True}
    assert f"{shell.home.path}: your memories and keys" in said


def test_doctor_tries_the_hook_that_opencodes_plugin_runs(shell, user):
    shell = as_user(shell, user)
    shell.json("connect", "opencode", "--no-capture")
    try:
        assert "its PreToolUse hook stops a call" in check_of(shell, 0)["detail"]
    finally:
        shell.json("disconnect", "opencode")


def test_the_plugins_server_offers_no_tool_while_claude_code_is_connected(shell, user):
    shell = as_user(shell, user)

    async def offered():
        server = mcp.StdioServerParameters(command=COMMAND, args=["plugin-server"], env=shell.environment, cwd=user)
        async with mcp.Client(server, mode="legacy") as client:
            return [tool.name for tool in (await client.list_tools()).tools]

    assert "recall" in anyio.run(offered)
    shell.json("connect", "claude-code", "--no-capture")
    try:
        assert anyio.run(offered) == []
    finally:
        shell.json("disconnect", "claude-code")
