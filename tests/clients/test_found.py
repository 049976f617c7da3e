import json
import re

import pytest

from substrate.cli.parser import run
from substrate.home.ignore_switch import set_ignored
from tests.clients.test_connect import as_user
from tests.import_samples import lines, turn, write
from tests.imports.test_agent_histories import HEADER, asked, claude_mem, gemini, rollout
from tests.imports.test_import import Terminal

LISTED = [
    ("*", "rules", "claude-code"),
    ("api", "rules", "repository"),
    ("api", "memory", "claude-code"),
    ("api", "memory", "claude-mem"),
    ("api", "transcripts", "claude-code"),
    ("api", "transcripts", "codex"),
    ("api", "transcripts", "gemini"),
    ("old", "transcripts", "codex"),
    ("web", "memory", "claude-mem"),
]


@pytest.fixture
def substrate(shell, tmp_path, monkeypatch, capsys):
    """The command in this process, for a user whose clients have worked in one repository and in one that is gone."""
    api = tmp_path / "code" / "api"
    kept = f".claude/projects/{re.sub(r'[^A-Za-z0-9]', '-', str(api))}"
    files = {
        "code/api/.git/config": '[remote "origin"]\nurl = git@example.org:a/api',
        "code/api/AGENTS.md": "Use make.",
        ".claude/CLAUDE.md": "Be terse.",
        f"{kept}/memory/db.md": "---\nname: db\ntype: project\n---\nThe database is Postgres.",
        f"{kept}/s1.jsonl": lines(turn(1, "user", "Said to Claude.", cwd=str(api))),
        ".claude/projects/-observer/s2.jsonl": lines(
            turn(2, "user", "Output.", cwd=f"{tmp_path}/.claude-mem/observer")
        ),
        ".codex/sessions/2026/rollout-1.jsonl": rollout(asked("Said to Codex."), cwd=str(api / "deleted-worktree")),
        ".codex/sessions/2026/rollout-2.jsonl": rollout(asked("Said long ago."), cwd=f"{tmp_path}/old", id="2" * 36),
        ".gemini/tmp/api/.project_root": str(api),
        ".gemini/tmp/api/chats/session-1.jsonl": lines(HEADER, gemini(1, "user", "Said to Gemini.")),
        ".gemini/tmp/api/chats/session-2.jsonl": "damaged",
    }
    write(tmp_path, files)
    with claude_mem(tmp_path / ".claude-mem" / "claude-mem.db"):
        pass
    for name, value in as_user(shell, tmp_path).variables.items():
        monkeypatch.setenv(name, value)

    def command(*arguments, code=0):
        assert run(list(arguments)) == code
        output = capsys.readouterr().out
        return json.loads(output) if "--json" in arguments else output

    return command


def listed(substrate):
    return [(f["project"], f["kind"], f["kept_by"]) for f in substrate("import", "--found", "--json")["found"]]


def test_all_that_is_found_goes_to_its_own_project_and_only_once(substrate, tmp_path, monkeypatch):
    assert listed(substrate) == LISTED
    assert "stored 1" in substrate("import", "--found", "1", "--dry-run")
    imported = substrate("import", "--found", "all", "--json")["imported"]
    assert [list(reply["projects"]) for reply in imported] == [[project] for project, *_ in LISTED]
    assert [r["place"][-15:] for reply in imported for r in reply.get("rejections", ())] == ["session-2.jsonl"]
    assert [reply["stored"] for reply in substrate("import", "--found", "all", "--json")["imported"]] == [0] * 9
    monkeypatch.chdir(tmp_path / "code" / "api")
    texts = {result["text"] for result in substrate("list", "--kind", "message", "--json")["results"]}
    assert texts == {"Said to Claude.", "Said to Codex.", "Said to Gemini.", "Which queue?"}


def test_only_what_the_person_picks_is_imported(substrate, monkeypatch):
    assert "   6  transcripts of codex: 1" in substrate("import", "--found")
    assert "not in the list" in substrate("import", "--found", "1", "10", "--json", code=1)["error"]["message"]
    monkeypatch.setattr("sys.stdin", Terminal("\n"))
    assert substrate("import", "--found") == "Nothing was imported.\n"
    assert substrate("list", "--project", "*", "--json")["results"] == []
    monkeypatch.setattr("sys.stdin", Terminal("2-3, Web\n"))
    assert re.findall(r"^(\d)\. ", substrate("import", "--found"), re.MULTILINE) == ["2", "3", "9"]


def test_a_project_that_hooks_ignore_is_not_offered(substrate, shell):
    set_ignored(str(shell.home.path), ["example.org/a/api"], ignored=True)
    try:
        assert listed(substrate) == [row for row in LISTED if row[0] != "api"]
    finally:
        set_ignored(str(shell.home.path), ["example.org/a/api"], ignored=False)
