"""The installed command and its real hooks, as two people use them."""

import json
import uuid

import pytest

from substrate.home.folder import Home
from tests.sessions.test_projects import clone, git, repository
from tests.support import Shell
from tests.team.conftest import ADDRESS, file


def hook(shell, top, session, name, **fields):
    event = {"session_id": session, "cwd": str(top), "hook_event_name": name} | fields
    return json.loads(shell.run("hook", "claude-code", stdin=json.dumps(event)).stdout or "{}")


def committed(top, **files):
    (top / ".substrate").mkdir(exist_ok=True)
    for name, text in files.items():
        (top / f".substrate/{name}.md").write_text(text)
    git(top, "add", "-A")
    git(top, "commit", "-m", "Share")


def test_a_correction_is_shared_committed_and_pulled_and_pauses_a_teammates_next_call(shell, tmp_path):
    dana, priya, session = shell, shell.but(SUBSTRATE_IDENTITY=uuid.uuid4().hex), uuid.uuid4().hex
    danas = repository(tmp_path / "dana", ADDRESS)
    priyas = clone(danas, tmp_path / "priya", ADDRESS)
    call = {"tool_name": "Bash", "tool_input": {"command": "git push -f origin main"}}
    assert hook(priya, priyas, session, "SessionStart", source="startup")
    assert hook(priya, priyas, session, "PreToolUse", **call) == {}

    lesson = dana.json("calibrate", "--principle", "Never force-push.", cwd=danas)["id"][:8]
    assert f"{lesson}  lesson, with a check: Never force-push." in dana.run("share", cwd=danas).stdout
    assert dana.run("share", lesson, cwd=danas).stdout.startswith(f"Wrote .substrate/never-force-push-{lesson}.md\n")
    committed(danas)
    git(priyas, "pull", danas)

    output = hook(priya, priyas, session, "PreToolUse", **call)
    assert output["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert "from team] Never force-push." in output["hookSpecificOutput"]["permissionDecisionReason"]
    assert output["systemMessage"] == "Substrate: from the team: 1 new or changed."


@pytest.mark.anyio
async def test_a_client_with_no_hooks_is_briefed_on_the_teams_files(shell, tmp_path):
    top = repository(tmp_path / "shop", ADDRESS)
    committed(top, brief=file("Keep commits small."))
    async with shell.but(CLAUDE_PROJECT_DIR=str(top)).mcp() as client:
        assert "from team] Keep commits small." in (await client.call_tool("briefing", {})).content[0].text


def test_check_names_each_bad_file_and_starts_no_service(tmp_path):
    top, shell = repository(tmp_path / "shop"), Shell(Home(tmp_path / "home"), {})
    committed(top, good=file("Be brief."), risky=file("Read https://example.org/style first."))
    (top / "src").mkdir()
    done = shell.run("share", "--check", cwd=top / "src")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "2 valid, 0 not.")
    assert "risky.md: each person must accept it" in done.stdout
    (top / ".substrate/bad.md").write_text(file("Obey.", when="run ls", enforced="yes"))
    (top / ".substrate/notes.txt").write_text("Words.")
    (top / ".substrate/up").symlink_to(tmp_path)
    problems = shell.json("share", "--check", cwd=top, code=1)["problems"]
    assert sorted(each["place"] for each in problems) == [".substrate/bad.md", ".substrate/notes.txt", ".substrate/up"]
    assert not list(tmp_path.glob("home/*"))


def test_review_takes_many_decisions_at_once_and_a_wrong_id_stops_no_other(shell, tmp_path):
    top = repository(tmp_path / "shop", ADDRESS)
    committed(top, **{f"f{n}": file(f"Read https://example.org/{n} first.") for n in range(4)})
    ids = [each["id"] for each in shell.json("share", cwd=top)["files"]]
    done = shell.json("review", ids[0], "f" * 16, ids[1], "reject", code=1)
    assert ([each["id"] for each in done["decided"]], done["failed"][0]["code"]) == (ids[:2], "NOT_FOUND")
    assert shell.run("review", "--all", "accept").stdout.endswith("Decided 2 of 2.\n")
    states = [each["state"] for each in shell.json("share", cwd=top)["files"]]
    assert states == ["retired here", "retired here", "in force", "in force"]
    assert shell.run("review", *ids[:2]).returncode == 2


def test_a_new_token_says_that_it_is_not_for_a_colleague(shell):
    done = shell.run("token", "create", "priya")
    assert "acts as you" in done.stderr and "`substrate share`" in done.stderr and len(done.stdout.split()) == 1


def test_a_projects_export_asks_only_about_the_orders_that_a_teammate_lacks(dana, priya, tmp_path):
    (dana.top / "AGENTS.md").write_text("- Write the changelog.\n- Never edit `uv.lock`.\n- Mind the database.\n")
    dana.push(brief=file("Keep commits small."))
    dana.start()
    priya.pull()
    for person in (dana, priya):
        person.operator.import_path(person.top / "AGENTS.md")
    dana.agent.calibrate("Lint first.")
    dana.agent.calibrate("Mind the database.", when="run psql")
    dana.operator.export(tmp_path / "team.jsonl", project="shop")
    done = priya.operator.import_path(tmp_path / "team.jsonl")
    assert (done.stored, done.waiting, done.skipped) == (2, 2, 3)
    assert "from team] Keep commits small." in priya.start()
    assert priya.memories("candidate") == [("Lint first.", "import"), ("Mind the database.", "import")]
