import shlex
import sys

import pytest

from tests.support import chat_file


def editor(replacement):
    script = f"import sys; open(sys.argv[1], 'w').write({replacement!r})"
    return shlex.join([sys.executable, "-c", script])


def test_a_person_lists_what_is_known_and_fixes_it_in_an_editor(shell):
    old = shell.json("remember", "-", "--kind", "profile", stdin="Mira lives in Gräz.")["id"]
    assert "Mira lives in Gräz." in shell.but(PYTHONIOENCODING="ascii").run("list").stdout
    new = shell.but(VISUAL="", EDITOR=editor("Mira lives in Linz.\n")).json("revise", old[:8])["id"]
    shown = shell.json("show", new)
    assert (shown["content"], shown["origin"], shell.json("show", old)["status"]) == (
        "Mira lives in Linz.",
        "operator",
        "corrected",
    )
    assert shell.but(VISUAL=editor("Mira lives in Linz.")).json("revise", new)["unchanged"]
    refusal = shell.but(VISUAL=editor("Too late.")).json("revise", old, code=1)["error"]
    with open(refusal["message"].partition("Your edit is in ")[2]) as kept:  # noqa: PTH123
        assert kept.read() == "Too late."
    assert [shell.json("forget", new, *flag)["status"] for flag in ([], ["--undo"])] == ["archived", "active"]


def test_the_other_commands_answer_in_text(shell, tmp_path):
    shell.json("tattoo", "set", "voice", "I speak \x1b[2Jplainly.", "--core")
    fields = [
        "--principle",
        "Test first.",
        "--domain",
        "d",
        "--generalization",
        "g",
        "--failure-mode",
        "f",
        "--source",
        "s",
    ]
    calibration = shell.json("calibrate", *fields)["id"]
    chat = chat_file(tmp_path / "chat.jsonl", [{"text": "We ship on Friday."}])
    assert shell.json("import", chat) == {"read": 1, "stored": 1, "skipped": 0, "rejected": 0, "projects": {"*": 1}}
    for command, expected in [
        (["tattoo", "list"], "voice: I speak \ufffd[2Jplainly."),
        (["briefing"], "Test first."),
        (["recall", "shipping"], "We ship on Friday."),
        (["show", calibration], "failure mode"),
        (["log"], "set_tattoo"),
        (["verify"], "OK: "),
        (["status"], "ready"),
        (["doctor"], "events verify"),
    ]:
        done = shell.run(*command)
        assert (done.returncode, expected in done.stdout) == (0, True), done


def test_exit_codes(shell, database):
    assert shell.run("no-such-command").returncode == shell.run("remember").returncode == 2
    assert shell.json("calibrate", "--domain", "alone", code=1)["error"]["message"].startswith("principle is required")
    note = shell.json("remember", "True.")["id"]
    database.execute("MATCH (m:Memory {id: $id}) SET m.content = 'False.'", id=note)
    assert shell.json("verify", code=1)["problems"][0]["id"] == note
    assert [check["name"] for check in shell.json("doctor", code=1)["checks"] if not check["ok"]] == ["ledger"]


@pytest.mark.slow
def test_the_demo_tells_its_story_and_ignores_the_users_settings(fresh_shell):
    done = fresh_shell.but(SUBSTRATE_NEO4J_URI="not-a-scheme://", SUBSTRATE_AGENT="someone").run("demo")
    assert done.returncode == 0, done.stdout + done.stderr
    assert all(text in done.stdout for text in ("REFLECTION_DEPTH_EXCEEDED", "ada, scout", "verify: OK"))
    told = " ".join(done.stdout.split())
    assert all(text in told for text in ("Never force-push", "has not run since `api.py` changed", "` is left alone."))
    assert not fresh_shell.home.path.exists()
