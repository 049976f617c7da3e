"""Trying a call gives the hook's answer, and an order that pauses nothing says why."""

import json

import pytest

from substrate.home.ignore_switch import set_ignored
from substrate.home.quiet_switch import set_quiet
from substrate.model import clock
from substrate.triggers.faults import as_a_call
from tests.hooks.test_pauses import Session, _no_service  # noqa: F401
from tests.sessions.test_projects import repository


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.delenv("SUBSTRATE_PROJECT")
    monkeypatch.chdir(repository(tmp_path / "shop"))
    return tmp_path / "shop"


def test_try_agrees_with_the_hook_under_every_switch(world, shop):
    operator, home = world.operator(), str(world.engine.home.path)
    (shop / "AGENTS.md").write_text("- Never run `terraform destroy`.\n")
    (shop / "old.py").write_text("print(1)\n")
    operator.import_path(shop / "AGENTS.md")
    operator.remember("No prints.", when="write print( in *.py")
    operator.remember("No deploys.", when="run make deploy", valid_from=clock.shift(clock.now(), 30 * 86400))
    calls = ["cd .\nterraform destroy", "write print(1) in old.py", "write print(1) in new.py", "make deploy"]

    def paused():
        answers = []
        for tool, given in map(as_a_call, calls):
            answers.append(any(order.breach for order in operator.try_call(given, tool=tool).orders))
            assert bool(Session(world, shop).call(tool, given)) == answers[-1]
        return answers, sorted(order.idle or "" for order in operator.triggers().orders)

    assert paused() == ([True, False, True, False], ["", "", "not_yet"])
    set_quiet(home, "rule-pauses", ["*"], quiet=True)
    assert paused() == ([False, False, True, False], ["", "not_yet", "quieted"])
    set_ignored(home, [operator._caller["project_key"]], ignored=True)
    assert paused() == ([False] * 4, ["ignored", "ignored", "not_yet"])
    assert operator.try_call({"command": "terraform destroy"}).note == (
        "It breaks an order, but hooks ignore this project."
    )


def test_a_project_that_is_named_by_its_id_is_tried_by_its_own_orders(world):
    own = world.operator(project="shop").remember("Say what you tested.", when="finish", unless="tested").id
    world.operator(project="blog").remember("Sign off.", when="finish", unless="Regards")
    ids = {name: project for project, name in world.operator().overview().projects.items()}
    tool, given = as_a_call("finish All done.")
    assert [order.id for order in world.operator(project=ids["shop"]).try_call(given, tool=tool).orders] == [own]


def test_an_order_with_no_check_says_why_and_turning_one_off_says_that_enforcement_ends(world):
    operator = world.operator()
    vague, firm = operator.calibrate("Be kind.").id, operator.calibrate("Ask first.", when="run make deploy").id
    operator.set_triggers(firm, enforced=True)
    assert operator.set_triggers(firm, when=[]).note == "With no check, it is no longer enforced."
    assert {order.id: order.idle for order in operator.triggers().orders} == {vague: "unwritten", firm: "off"}
    world.agent(project="shop")._ask(
        "queue_past", {"client": "codex", "lines": [{"kind": "prompt", "text": "Add a cart page", "at": clock.now()}]}
    )
    while task := operator.next_task():
        operator.debrief(json.dumps({"checked": [{"id": vague}]} if task.kind == "orders" else {}))
    assert {order.id: order.idle for order in operator.triggers().orders}[vague] == "uncheckable"
