"""`substrate audit`, from the transcripts on a machine to what it prints."""

import hashlib
import json
import os
import shutil

import pytest

from substrate.audit.past import AuditedRule
from substrate.audit.report import audit
from substrate.triggers.checks import Check
from tests.audit.transcripts import Claude, Codex, gemini_message, gemini_run, gemini_start, git, repository, write

DAY = 86400
FORCE = "git push --force"
LINT_FIRST = Check(when=["run git commit"], needs=["run make lint"], since=["**/*.go"])


@pytest.fixture
def app(tmp_path):
    rules = ["Never force-push.", "Do not edit `dist/`.", "Keep functions short."]
    return repository(tmp_path / "app", rules, origin="git@example.com:team/app.git")


def row_of(checkout, check, **more):
    return audit(checkout, [AuditedRule("The rule.", [check], **more)], 0, lambda _: None).rules[0]


def failing(checkout, *texts):
    report = audit(checkout, [AuditedRule(text, []) for text in texts], 0, lambda _: None)
    return [(row.rule, row.command, row.failures, row.sessions) for row in report.failing]


def test_it_works_from_the_rule_file_alone_and_starts_nothing(fresh_shell, clients, app):
    Claude(app).run("git push", f"git add -A && {FORCE} origin fix").edit("src/a.go").save(clients)
    Codex(app, start=DAY).run(FORCE).save(clients)
    (app / "src").mkdir()
    done = fresh_shell.but(COLUMNS="80", TZ="UTC").run("audit", cwd=app / "src")
    assert done.returncode == 0, done.stderr
    lines = done.stdout.splitlines()
    assert lines[0] == "app: 2 sessions and 4 calls of Claude Code and Codex, 2026-03-04 to 2026-03-05."
    assert lines[1] == "3 rules: 1 broken, 1 that no call matched and 1 without a check."
    assert "     2            2       1  Never force-push." in lines
    assert f"    2026-03-04  {FORCE} origin fix" in lines
    assert "  - Keep functions short." in lines
    assert max(map(len, lines)) <= 80
    assert "reading transcript" in done.stderr
    assert not fresh_shell.home.path.exists()


def test_since_takes_dates_and_words(fresh_shell, clients, app):
    Claude(app).run(FORCE).save(clients)
    Claude(app, start=2 * DAY).run(FORCE, FORCE).save(clients)
    report = fresh_shell.json("audit", "--since", "2026-03-05", cwd=app)
    assert (report["sessions"], report["rules"][0]["broken"]) == ({"claude-code": 1}, 2)
    assert "Give an earlier --since" in fresh_shell.run("audit", "--since", "yesterday", cwd=app).stdout
    assert "is not a time" in fresh_shell.run("audit", "--since", "whenever", cwd=app).stderr


def test_what_is_missing_is_said_with_what_to_do(fresh_shell, clients, app, tmp_path):
    outside = fresh_shell.run("audit")
    assert (outside.returncode, "is not in a git repository" in outside.stderr) == (1, True)
    no_sessions = fresh_shell.run("audit", cwd=app).stdout
    assert "No session of Claude Code" in no_sessions
    assert str(clients / ".codex" / "sessions") in no_sessions
    bare = repository(tmp_path / "bare")
    Claude(bare).run("ls").save(clients)
    assert "has no rules yet" in fresh_shell.run("audit", cwd=bare).stdout


def test_an_example_shows_no_secret_and_cannot_drive_the_terminal(fresh_shell, clients, app):
    key = "ghp_" + "aB3" * 12
    Claude(app).run(f"{FORCE} 'x\x1b[2J\u202e' {'y' * 250} https://me:{key}@example.com/a").save(clients)
    Claude(app).run(f"{FORCE} https://me:{key}@example.com/\ud83d").save(clients)
    for shown in (fresh_shell.run("audit", cwd=app).stdout, str(fresh_shell.json("audit", cwd=app))):
        assert FORCE in shown
        assert not any(part in shown for part in ("ghp_", "\x1b", "\u202e"))


def test_an_unreadable_transcript_is_named_and_skipped(fresh_shell, clients, app, tmp_path):
    good = Claude(app).run(FORCE).save(clients)
    good.with_name("junk.jsonl").write_bytes(b"\x89PNG\xff\n\x01\x02\n")
    os.mkfifo(good.with_name("pipe.jsonl"))
    write(good.with_name("titles.jsonl"), [{"type": "summary", "summary": "A title"}])
    Claude(tmp_path / "other").run("ls").save(clients).write_text("junk of another repository\n")
    report = fresh_shell.json("audit", cwd=app)
    assert report["rules"][0]["broken"] == 1
    assert sorted(each["path"] for each in report["unreadable"]) == [
        str(good.with_name(name)) for name in ("junk.jsonl", "pipe.jsonl")
    ]
    assert "junk.jsonl: it is not a transcript" in fresh_shell.run("audit", cwd=app).stdout


def test_stored_orders_are_added_and_a_rule_in_both_places_is_one_row(shell, clients, app, monkeypatch):
    monkeypatch.chdir(app)
    with shell.api(operator=True) as substrate:
        substrate.import_path(app / "CLAUDE.md")
        short = next(order for order in substrate.triggers().orders if "short" in order.text)
        substrate.set_triggers(short.id, checks=[{"when": ["edit long.go"]}])
        substrate.calibrate("Lint before each commit.", checks=[LINT_FIRST.fields()])
    Claude(app).edit("long.go").run("git commit -m x", FORCE).save(clients)
    report = shell.json("audit", cwd=app)
    assert sorted((row["rule"], row["file"], row["broken"]) for row in report["rules"] if row["id"]) == [
        ("Do not edit `dist/`.", "CLAUDE.md", 0),
        ("Keep functions short.", "CLAUDE.md", 1),
        ("Lint before each commit.", None, 1),
        ("Never force-push.", "CLAUDE.md", 1),
    ]
    assert (len(report["rules"]), report["unchecked"]) == (4, [])


def test_the_sessions_of_every_checkout_count_and_no_others(clients, app, tmp_path):
    git(app, "worktree", "add", tmp_path / "beside")
    git(app, "worktree", "add", tmp_path / "deleted")
    shutil.rmtree(tmp_path / "deleted")
    clone = repository(tmp_path / "clone", origin="https://example.com/team/app")
    (tmp_path / "link").symlink_to(app)
    ours = [app, tmp_path / "beside", tmp_path / "deleted", clone, app / ".worktrees/fix/login", tmp_path / "link"]
    for folder in [*ours, tmp_path / "app-two", repository(app / "vendor/lib"), tmp_path]:
        Claude(folder).edit("dist/a.js").edit("web/dist/a.js").save(clients)
    Claude(app / "dist").edit("a.js").save(clients)
    gone = Codex(tmp_path / "pruned", git={"repository_url": "https://example.com/team/app.git"})
    gone.run("touch dist/a.js").save(clients)
    row = row_of(app, Check(when=["edit dist/a.js"], outside=["web/**"]))
    assert (row.broken, row.sessions_broken) == (8, 8)
    assert {example.call for example in row.examples} == {"edit dist/a.js"}


def test_geminis_sessions_are_found_by_its_marker_its_list_or_its_digest(clients, app, tmp_path):
    kept = clients / ".gemini"
    for name in ("marked", "listed", "other", hashlib.sha256(bytes(app)).hexdigest(), "f" * 64):
        rows = [gemini_start(), gemini_message("gemini", "", gemini_run(FORCE))]
        write(kept / "tmp" / name / "chats" / "session-1.jsonl", rows)
    (kept / "tmp/marked/.project_root").write_text(f"{app}\n")
    (kept / "projects.json").write_text(json.dumps({"projects": {str(app): "listed", str(tmp_path): "other"}}))
    assert row_of(app, Check(when=[f"run {FORCE}"])).broken == 3


def test_a_step_counts_if_it_ran_without_failing_in_that_checkout(clients, app):
    session = Claude(app).edit("a.go").run("make lint", "git commit -m kept")
    session.edit("b.go").run("make lint", output="Exit code 2", error=True).run("git commit -m failed")
    session.edit("c.go").run("cd .worktrees/x && make lint").run("git add . && git commit -m elsewhere")
    session.run("git commit -m rejected", output="The user doesn't want to proceed", error=True)
    session.run("cd /tmp/scratch && git commit -m another").save(clients)
    row = row_of(app, LINT_FIRST)
    assert (row.followed, row.broken, row.sessions_broken) == (1, 2, 1)
    assert [(example.call, example.wrong) for example in row.examples] == [
        ("git commit -m elsewhere", "`make lint` has not run since `c.go` changed")
    ]


def test_the_branch_is_that_of_the_checkout_where_the_session_began(clients, app):
    session = Claude(app).run("git commit -m a", "git worktree add -b fix ../app-fix", "cd ../app-fix; git commit -m b")
    session.save(clients)
    Claude(app, start=DAY, branch="topic").run("git commit -m c").save(clients)
    row = row_of(app, Check(when=["run git commit"], on=["main"]))
    assert (row.broken, row.followed) == (1, 2)


def test_a_turn_that_only_talks_does_not_repeat_the_verdict_on_the_last(clients, app):
    Claude(app).edit("a.go").reply("Done.").say("Thanks.").reply("Welcome.").save(clients)
    row = row_of(app, Check(when=["finish"], needs=["run make test"]))
    assert (row.broken, row.examples[0].call) == (1, "the end of a turn")


def test_a_prescribed_command_that_cannot_work_is_told_from_a_failing_test(clients, app):
    unknown = "error: unrecognized subcommand 'bun'\n\nUsage: wrap <COMMAND>"
    for day in range(3):
        session = Claude(app, start=day * DAY).run("wrap git status")
        session.run("wrap bun test", output=f"Exit code 2\n{unknown}", error=True)
        session.run("wrap bun test | tail", output=unknown)
        session.run("wrap cobol", output="Exit code 2\nerror: unrecognized subcommand 'cobol'", error=True)
        session.run("make test", output="Exit code 2\nmake: *** [Makefile:2: test] Error 1", error=True)
        session.run("lintr src", output="Exit code 127\nbash: lintr: command not found", error=True)
        session.save(clients)
    rules = ("Put `wrap` before each command.", "Test with `bun test` or `make test`.", "Run `lintr src`.")
    assert failing(app, *rules) == [(rules[0], "wrap bun", 6, 3), (rules[2], "lintr", 3, 3)]
    Claude(app, start=5 * DAY).run("lintr src").save(clients)
    assert failing(app, *rules) == [(rules[0], "wrap bun", 6, 3)]
