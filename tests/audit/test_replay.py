"""The benchmark that plays published sessions through the hook."""

import json
import subprocess
import sys

import pytest

from tests.audit.transcripts import Claude, Codex, git, repository, write
from tests.support import ROOT


@pytest.mark.slow
def test_each_person_has_a_checkout_and_a_branch_of_their_own(tmp_path):
    clone = repository(tmp_path / "clone", ["Never force-push."])
    git(clone, "checkout", "-b", "entire/checkpoints/v1")
    ann = Claude("/Users/ann/app").say("Ship it.").edit("a.go").run("cd /tmp/x && git commit -m scratch")
    ann.run("cd /Users/ann/app && git commit -m unlinted", "git push --force").reply("Shipped.")
    bob = Claude("/Users/bob/app", start=15, branch="fix").run("make lint", "git commit -m fine").reply("Done.")
    cyd = Codex("/home/cyd/app", git={"branch": "fix"}).run("touch b.go").run("make lint", code=2).run("git commit")
    for number, (session, rows) in enumerate([(ann, ann.rows[:3]), (ann, ann.rows), (bob, bob.rows), (cyd, cyd.rows)]):
        folder = write(clone / "ab" / "cd" / str(number) / "full.jsonl", rows).parent
        (folder / "metadata.json").write_text(json.dumps({"session_id": session.id}))
    git(clone, "add", "-A")
    git(clone, "commit", "-m", "Publish")
    checks = [
        {"rule": "Lint first.", "when": ["run git commit"], "needs": ["run make lint"], "since": ["**/*.go"]},
        {"rule": "Not on main.", "checks": [{"when": ["run git commit"], "on": ["main"]}]},
        {"rule": "Test last.", "when": ["finish"], "needs": ["run make test"]},
    ]
    (tmp_path / "checks.json").write_text(json.dumps(checks))
    files = ["--checks", tmp_path / "checks.json", "--pauses", tmp_path / "out.jsonl", "--dump", tmp_path / "dump"]
    command = [sys.executable, "-m", "benchmarks.replay", clone, "--rules", "main:CLAUDE.md", *files]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert "| 3 | 9 | 3 | 33.33% | 2 | 1 | 2 |" in done.stdout, done.stderr
    pauses = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert {(pause["session"], pause["call_number"], pause["rule"]) for pause in pauses} == {
        (ann.id, 3, "Lint first."),
        (ann.id, 3, "Not on main."),
        (ann.id, 4, "Never force-push."),
        (ann.id, 4, "Test last."),
        (cyd.id, 3, "Lint first."),
    }
    assert "\n4 Bash: git push --force\n" in (tmp_path / "dump" / f"{ann.id}.txt").read_text()
