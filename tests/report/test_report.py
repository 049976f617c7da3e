"""The report says what hooks saw, and its commands work."""

import json
import shlex

import pytest

from substrate.cli.parser import run
from substrate.model import clock
from tests.hooks.test_pauses import FORCE, PUSH
from tests.report.test_deliveries import CURES, HINTS
from tests.sessions.test_projects import repository
from tests.support import refused


@pytest.fixture
def command(world, shop, monkeypatch, capsys):
    """Runs a command line in this process, and gives what it printed."""
    monkeypatch.setenv("SUBSTRATE_HOME", str(world.engine.home.path))
    for module in ("report", "quiet", "triggers"):
        monkeypatch.setattr(f"substrate.cli.{module}.connect", world.operator)

    def typed(line, code=0):
        assert run(shlex.split(line)[1:]) == code
        printed = capsys.readouterr()
        return printed.out + printed.err

    return typed


def override(session, call):
    assert session.run(call) and not session.run(call)
    session.end_turn()


def follow_rules(owner, shop, *rules, file="AGENTS.md"):
    (shop / file).write_text("".join(f"- {rule}\n" for rule in rules))
    owner.import_path(shop / file)


def test_each_pause_is_counted_by_what_followed(owner, session, command):
    force = owner.calibrate(FORCE).id
    deploy = owner.calibrate("Check with me first.", when="run make deploy").id
    owner.set_triggers(deploy, enforced=True)
    heeding, stubborn, cut_off = session(), session(), session()
    assert heeding.run(PUSH) and heeding.run("git push -f origin topic") and heeding.run("make deploy")
    heeding.end_turn()
    override(stubborn, PUSH)
    assert cut_off.run(PUSH)
    cut_off.land()
    report = owner.report()
    counts = {name: number for name, number in report.pauses if number}
    assert (report.sessions, counts) == (3, {"total": 5, "changed": 2, "repeated": 1, "unknown": 1, "refused": 1})
    assert [(order.id, order.pauses.total) for order in report.orders] == [(force, 4), (deploy, 1)]
    page = command("substrate report")
    assert f"     4        2         1  {force[:8]}  {FORCE}" in page and "(enforced) Check with me first." in page
    assert "estimated from characters" in page and "sav" not in page


def test_a_call_that_is_made_again_in_a_later_turn_did_not_change(owner, session):
    owner.calibrate(FORCE)
    one = session()
    assert one.run(PUSH)
    one.end_turn()
    assert (owner.report().pauses.changed, owner.report().noisiest) == (1, None)
    assert not one.run(PUSH)
    one.end_turn()
    assert (owner.report().pauses.changed, owner.report().pauses.repeated) == (0, 1)


def test_what_was_learned_leaves_out_imports_what_is_retired_and_what_is_older(world, owner, shop, command):
    owner.remember("Deploy on Fridays.", kind="decision")
    world.wait(8 * 24)
    follow_rules(owner, shop, "Never edit `dist/`.")
    owner.forget(owner.remember("Use MySQL.", kind="decision").id)
    owner.remember("The sky is blue.", kind="fact")
    stored = {"lesson": owner.calibrate(FORCE).id}
    for kind, text in (("decision", "Use SQLite."), ("dead_end", "Threads did not help."), ("procedure", "Tag, push.")):
        stored[kind] = owner.remember(text, kind=kind).id
    assert {each.sort: each.id for each in owner.report().learned} == stored
    assert owner.report(since="30 days ago").learned_counts["decision"] == 2
    assert f"  1 dead end\n    {stored['dead_end'][:8]}  shop: Threads did not help." in command("substrate report")


def test_a_third_mistake_shows_as_a_directive_beside_its_cures(world, owner):
    for n in range(3):
        world.wait(2)
        world.agent().mistake(
            what_happened=f"Ran pip ({n}).", pattern="Uses pip", signal="No module", correction="Use uv"
        )
    assert owner.report().learned_counts == {"directive": 1, "cure": 3}


def test_what_was_brought_and_added_is_told_by_project(owner, session, says, tmp_path, command):
    decision = owner.remember("Use SQLite.", kind="decision").id
    hint = f"{HINTS[0]}\n- [{decision[:8]} decision] Use SQLite."
    says(hint)
    assert session().told("start") and session().told("prompt") and session().told("prompt")
    says(*CURES)
    assert session(repository(tmp_path / "blog")).told("prompt")
    report = owner.report(project="shop")
    assert [(each.id, each.times, each.briefings) for each in report.brought] == [(decision, 2, 1)]
    hints = next(each for each in report.added if each.source == "hints")
    assert (hints.times, hints.characters) == (2, 2 * len(hint)) and 0 <= 4 * hints.estimated_tokens - 2 * len(hint) < 4
    assert {each.source for each in owner.report().added} - {each.source for each in report.added} == {"cures"}
    assert f"2  decision   {decision[:8]}  Use SQLite." in command("substrate report")
    assert json.loads(command("substrate report --project shop --json"))["sessions"] == 3


@pytest.mark.parametrize("option", ["", " --project shop"])
def test_the_noisiest_sources_command_quiets_it_and_can_be_taken_back(
    owner, session, says, command, option, tmp_path, monkeypatch
):
    owner.remember("Use SQLite.")
    says(*HINTS, *HINTS[1:] * 3, *CURES)
    assert "SQLite" in session().told("prompt")
    # A folder of the project's name is not the project.
    (tmp_path / "elsewhere" / "shop").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "elsewhere")
    assert f"\n    substrate quiet hints{option}" in command(f"substrate report{option}")
    assert "Hints at a prompt are quiet" in command(f"substrate quiet hints{option}")
    assert session().told("prompt") == "\n".join(CURES)
    report = json.loads(command("substrate report --json"))
    (quieted,) = report["quieted"]
    assert report["noisiest"]["source"] == "cures" and quieted["undo"] in command("substrate report")
    assert "no longer quiet" in command(quieted["undo"])
    assert "SQLite" in session().told("prompt") and owner.report().quieted == []


def test_one_noisy_order_is_turned_off_by_its_id(owner, session, shop, command):
    follow_rules(owner, shop, "Never force-push.", "Never run `terraform destroy`.")
    for call in (PUSH, PUSH, "terraform destroy"):
        override(session(), call)
    noisiest = owner.report().noisiest
    assert (noisiest.command, noisiest.times) == (f"substrate trigger off {noisiest.order[:8]}", 2)
    command(noisiest.command)
    assert not session().run(PUSH) and owner.report().noisiest.times == 1
    assert "(now off) AGENTS.md: Never force-push." in command("substrate report")


@pytest.mark.parametrize(
    ("rules", "calls"),
    [
        (["Never force-push.", "Never run `terraform destroy`."], [PUSH, "terraform destroy"]),
        (["Never force-push.", "Do not force-push."], [PUSH]),
    ],
)
def test_where_one_order_off_would_not_do_the_rule_files_are_named(owner, session, shop, command, rules, calls):
    follow_rules(owner, shop, *rules)
    for call in calls:
        override(session(), call)
    assert owner.report().noisiest.command == "substrate quiet rule-pauses"
    command("substrate quiet rule-pauses")
    assert not any(session().run(call) for call in calls) and owner.report().noisiest is None


def test_the_debriefs_calls_are_counted_by_their_tasks_project(world, owner, command):
    owner.remember("Use SQLite.")
    (project,) = owner.projects().projects
    world.cypher("CREATE (:Task {identity: $identity, id: 'shop', project: $project})", project=project.id)
    calls = [("shop", 1, "answered", 900), ("shop", 2, "failed", None), ("blog", 1, "answered", 50)]
    for task, days, outcome, tokens in [*calls, ("shop", 9, "answered", 7)]:
        at = clock.shift(world.now(), -days * 86_400)
        call = {"id": at, "at": at, "deadline": at, "answerer": "codex", "kind": "session", "characters": 4000}
        call |= {"task": task, "outcome": outcome, "tokens": tokens}
        world.engine.database.scoped(world.identity).write("begin_model_call", call=call)
    assert (owner.report().debrief.calls, owner.report().debrief.tokens) == (3, 950)
    page = " ".join(command("substrate report --project shop").split())
    assert "2 calls to a model, of which 1 failed, and sent 8,000 characters" in page
    assert "900 tokens for 1 of the calls" in page
    assert "30 days for which calls are kept" in " ".join(command("substrate report --since '60 days ago'").split())


def test_an_empty_week_says_what_to_do(world, session, command):
    assert "`substrate doctor`" in command("substrate report --project shop")
    session().told("start")
    world.wait(8 * 24)
    assert "give an earlier --since" in command("substrate report")


def test_bad_input_is_refused_with_its_remedy(world, owner, command, monkeypatch):
    with refused("NOT_FOUND", "substrate project list"):
        owner.report(project="shpo")
    with refused("INVALID_ARGUMENT", "is not a time"):
        owner.report(since="whenever")
    with refused("INVALID_ARGUMENT", "in the future"):
        owner.report(since="2999-01-01")
    assert "give its folder" in command("substrate quiet hints --project shpo", 1)
    command("substrate quiet hints")
    assert "stay quiet for the whole home" in command("substrate quiet hints --project --undo")
    (world.engine.home.path / "quiet.json").write_text("{")
    assert "delete it" in command("substrate quiet cures", 1) and "is damaged" in owner.report().warnings[0]
    monkeypatch.setenv("SUBSTRATE_AGENT", "bot")
    assert "OPERATOR_ONLY" in command("substrate quiet hints", 1)
