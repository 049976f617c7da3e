"""Stores that a client keeps away from their usual place."""

import json
import re
import subprocess

import pytest

from substrate.cli.parser import run
from substrate.clients.found import find_all, find_here
from tests.import_samples import write
from tests.imports.test_agent_histories import claude_mem


@pytest.fixture
def user(tmp_path, monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "CLAUDE_MEM_DATA_DIR", "SUBSTRATE_PROJECT"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("SUBSTRATE_HOME", str(tmp_path / "store"))
    git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", "-C", tmp_path / "api"]
    (tmp_path / "api").mkdir()
    for command in ("init", "commit --allow-empty -m Start", "worktree add ../spike"):
        subprocess.run([*git, *command.split()], check=True, capture_output=True)
    monkeypatch.chdir(tmp_path / "api")
    return tmp_path


def memory(found):
    return {(item.place.project, item.keeper, path) for item in found if item.kind == "memory" for path in item.paths}


def test_memory_is_found_where_the_settings_put_it(user):
    files = {
        ".gemini/tmp/api/.project_root": str(user / "api"),
        ".claude/settings.json": json.dumps({"autoMemoryDirectory": "~/general"}),
        "api/.claude/settings.local.json": json.dumps({"autoMemoryDirectory": str(user / "own")}),
        ".claude-mem/settings.json": "\ufeff" + json.dumps({"env": {"CLAUDE_MEM_DATA_DIR": "~/mem"}}),
    }
    write(user, files | {f"{folder}/MEMORY.md": "Use make." for folder in (".gemini/tmp/api/memory", "general", "own")})
    with claude_mem(user / "mem" / "claude-mem.db"):
        assert memory(find_all()) == {
            (None, "claude-code", user / "general"),
            ("api", "claude-code", user / "own"),
            ("api", "gemini", user / ".gemini/tmp/api/memory"),
            ("api", "claude-mem", user / "mem/claude-mem.db/api"),
            ("web", "claude-mem", user / "mem/claude-mem.db/web"),
        }


def test_a_worktree_is_offered_the_main_checkouts_memory(user):
    kept = f".claude/projects/{re.sub(r'[^A-Za-z0-9]', '-', str(user / 'api'))}/memory"
    write(user, {f"{kept}/MEMORY.md": "Use make."})
    assert [path for *_, path in memory(find_here("claude-code", user / "spike"))] == [user / kept]


def test_the_memory_of_a_plain_folder_is_offered_for_that_folder_alone(user):
    kept = f".claude/projects/{re.sub(r'[^A-Za-z0-9]', '-', str(user / 'letters'))}/memory"
    write(user, {f"{kept}/MEMORY.md": "The lawyer is Dana.", "letters/draft.txt": "Dear Dana"})
    assert memory(find_here("claude-code", user / "letters")) == {("letters", "claude-code", user / kept)}


def test_compressed_transcripts_are_counted(user, capsys):
    write(user, {".codex/sessions/2026/rollout-1.jsonl.zst": "packed"})
    assert run(["import", "--found"]) == 0
    assert "compressed them: 1." in capsys.readouterr().out
