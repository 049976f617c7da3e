"""A model writes the checks of orders that have none."""

import json
import os
from pathlib import Path

from tests.debrief.conftest import id_of, outcomes
from tests.debrief.test_sessions import pause

RULES = """# Working here
- Formatting goes through `make tidy` ahead of any commit.
- Never edit `dist/`, was the old advice that we dropped.
- Write clear commit messages.
"""
TIDY = {
    "checks": [{"when": ["run git commit"], "needs": ["run make tidy"], "since": ["**/*.py"]}],
    "breaks": "git commit -m x",
    "keeps": "make tidy && git commit -m x",
}


def with_rules(world, repository):
    (repository.path / "AGENTS.md").write_text(RULES)
    world.operator().import_path(repository.path / "AGENTS.md")


def states(world):
    return {order.text.split()[0]: order.state for order in world.agent().triggers().orders}


def test_a_rule_file_gets_its_checks_once_and_undo_takes_them_back(world, chats, repository, answer):
    with_rules(world, repository)
    before, operator = states(world), world.operator()
    reply = answer(
        lambda material: {
            "checked": [TIDY | {"id": id_of(material, "make tidy")}, TIDY | {"id": "abcdef01"}],
            "not_rules": [id_of(material, "old advice")],
        }
    )
    assert outcomes(reply) == {"checked 1": "stored", "checked 2": "dropped", "not_rules": "noted"}
    assert (states(world), operator.next_task()) == ({"Formatting": "pauses", "Write": "none"}, None)
    chat = chats()
    chat.use("Edit", "shop/cart.py")
    assert "`make tidy` has not run" in pause(chat, "git commit -m 'Round'")["permissionDecisionReason"]
    operator.undo(reply.event)
    assert (states(world), operator.next_task(), operator.verify().ok) == (before, None, True)


def test_what_the_operator_has_set_is_not_asked_about(world, chats):
    operator = world.operator()
    operator.set_triggers(operator.calibrate("Never force-push.").id, enforced=True)
    operator.calibrate("Leave the lock file alone.", when="edit uv.lock")
    assert operator.next_task() is None


def test_a_check_that_is_often_overridden_is_written_again(world, chats, answer):
    world.configure(evidence_gap=0)
    order = world.agent().calibrate("Do not drop tables.", when="run psql").id
    for _ in range(3):
        chat = chats()
        pause(chat, "psql -c 'select 1'")
        pause(chat, "psql -c 'select 1'")
        chat.run("psql -c 'select 1'")
    assert "run psql" in json.loads(world.operator().next_task().material)["orders"][0]["overridden_check"]
    checks = [{"when": ["run psql"], "containing": ["drop table"]}]
    answer(checked=[{"id": order, "checks": checks, "breaks": "psql -c 'drop table a'"}])
    later = chats()
    assert (pause(later, "psql -c 'select 2'"), bool(pause(later, "psql -c 'drop table b'"))) == (None, True)
    assert (world.agent().review().agenda, world.operator().next_task()) == ([], None)


def test_a_check_that_would_have_paused_much_of_the_past_waits_for_review(
    world, repository, answer, monkeypatch, tmp_path
):
    monkeypatch.setitem(os.environ, "CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    monkeypatch.setenv("_SUBSTRATE_HOOK_PATIENCE", "100")
    rows = []
    for n in range(210):
        about = {"sessionId": "s", "cwd": str(repository.path), "timestamp": "2026-03-01T10:00:00Z"}
        call = {"type": "tool_use", "id": f"c{n}", "name": "Bash", "input": {"command": f"psql -c 'select {n}'"}}
        rows.append({"type": "assistant", "uuid": f"a{n}", "message": {"content": [call]}} | about)
        result = {"type": "tool_result", "tool_use_id": f"c{n}", "content": "1"}
        rows.append({"type": "user", "uuid": f"u{n}", "message": {"content": [result]}} | about)
    transcript = Path(tmp_path, "claude/projects/shop/s.jsonl")
    transcript.parent.mkdir(parents=True)
    transcript.write_text("".join(json.dumps(row) + "\n" for row in rows))
    order = world.operator().calibrate("Mind the database.").id
    (entry,) = answer(checked=[{"id": order, "checks": [{"when": "run psql"}], "breaks": "psql"}]).entries
    assert (entry.outcome, "210 times" in entry.why, states(world)) == ("proposed", True, {"Mind": "quiet"})
    assert [item.kind for item in world.agent().review().agenda] == ["trigger"]
    world.operator().review(order, "keep")
    assert states(world) == {"Mind": "pauses"}
