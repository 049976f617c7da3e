import json

import pytest

from substrate.clients.dialect import NAMES

THEIRS = {
    ".claude/settings.json": '{\n    "model": "x",\n    "hooks": {"Stop": [{"hooks": [{"command": "say é"}]}]}\n}',
    ".claude.json": '{"mcpServers": {"other": {"command": "other", "env": {"KEY": "hunter2"}}}}',
    ".codex/config.toml": '# mine\nmodel = "x"  # keep\n\n[mcp_servers.other]\ncommand = "other"\n',
    ".gemini/settings.json": '\ufeff{\r\n\t"theme": "dark", "mcpServers": {}\r\n}\r\n',
    ".cursor/hooks.json": '{"version": 1, "hooks": {"stop": [{"command": "mine"}]}}',
}


@pytest.fixture
def user(tmp_path):
    for name, text in THEIRS.items():
        (tmp_path / "user" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "user" / name).write_bytes(text.encode())
    return tmp_path / "user"


def as_user(shell, user):
    return shell.but(HOME=str(user), APPDATA=str(user), XDG_CONFIG_HOME="", CLAUDE_CONFIG_DIR="", CODEX_HOME="")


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
    (user / ".claude.json").write_text('{"a": 1, // comment\n}')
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
    shell.json("connect", "gemini")
    try:
        assert "its start hook gives the briefing" in str(shell.json("doctor"))
        (user / ".gemini/settings.json").write_text("{}")
        (failed,) = [check for check in shell.json("doctor", code=1)["checks"] if not check["ok"]]
        assert failed["remedy"] == "run `substrate connect gemini`"
    finally:
        shell.json("disconnect", "gemini")
