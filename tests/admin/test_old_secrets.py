"""Secrets that an earlier release stored are withheld, the owner is told, and one command erases them."""

import re
import sys
import time

import pytest

from substrate.home import trigger_file
from substrate.service.jobs import Upkeep
from tests.rules.test_secret_roads import ADDRESS, PASSWORD, everything
from tests.support import CALIBRATION


@pytest.fixture
def old(world, new_world, monkeypatch):
    """A store that was written with no filter, under a service that has just started."""
    with monkeypatch.context() as patch:
        patch.setattr(sys.modules["substrate.rules.secrets"], "secret_spans", lambda text: [], raising=False)
        ada, operator = world.agent("ada", project="shop"), world.operator(project="shop")
        note = ada.remember(f"The shop database is {ADDRESS} on weekdays.", kind="decision").id
        bare = ada.remember(f"We got into the shop with {PASSWORD} at last.").id
        ada.link(note, bare, f"uses {ADDRESS}")
        ada.calibrate(f"Never run psql against {ADDRESS} by hand.", **CALIBRATION, when="run psql")
        ada.checkpoint(f"Move the shop to {ADDRESS}", unresolved=[f"Rotate DB_PASSWORD={PASSWORD}"])
        operator.send(f"The password is {PASSWORD}")
        operator.add_rule("warn", pattern="zebra", reason=ADDRESS)
        operator.tidy("pin", [note])
    world.cypher("MATCH (i:Identity {identity: $identity}) REMOVE i.secret_holders")
    restarted = new_world()
    restarted.identity, restarted.engine.ledger = world.identity, world.engine.ledger
    restarted.note = note
    return restarted


def hook(agent, operation, **arguments):
    caller = {"identity": agent.identity, "session": "later", "project_name": "shop"}
    return agent.agent()._client.call(operation, {"sent_at": time.time(), "answered": True} | arguments, caller)


def test_they_reach_no_agent_and_the_owner_is_told(old, tmp_path):
    ada, operator = old.agent("bob", project="shop"), old.operator(project="shop")
    start = hook(old, "session_started", source="startup", size=9000)
    shown = [start, hook(old, "prompted", text="how do I connect to the shop database on weekdays?")]
    shown += [ada.recall("shop"), ada.read(old.note), ada.briefing(), ada.inbox(), ada.why(old.note), ada.triggers()]
    for name in ("team.jsonl", "AGENTS.md", "graph.graphml"):
        operator.export(tmp_path / name, project="shop")
        shown.append((tmp_path / name).read_text())
    ada.calibrate("Never force-push.", **CALIBRATION, when="run git push --force")
    Upkeep(old.engine).run(last=True)
    files = [file for name in ("briefings", "triggers") for file in (old.engine.home.path / name).rglob("*.json")]
    shown += [file.read_text() for file in files]
    assert len(files) > 1
    assert re.findall(f".{{0,80}}{PASSWORD}", str(shown), re.IGNORECASE) == []
    assert ada.read(old.note).content == "The shop database is postgres://app:[secret]@db/shop on weekdays."
    assert "substrate erase --secrets" in start["notice"]
    assert operator.overview().with_secrets == 8


def test_one_in_a_check_is_in_no_file_and_the_rest_of_the_check_holds(world, new_world, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys.modules["substrate.rules.secrets"], "secret_spans", lambda text: [], raising=False)
        operator = world.operator()
        operator.calibrate("Use the pooler.", when=[f"run psql {ADDRESS}", "run dropdb"], unless=[f"-W {PASSWORD}"])
        operator.calibrate(f"Never run `mysql {PASSWORD}`.")
        emptied = operator.calibrate(f"Leave {PASSWORD} alone.").id
        operator.set_triggers(emptied, when=[f"write {PASSWORD}"], enforced=True)
    world.cypher("MATCH (i:Identity {identity: $identity}) REMOVE i.secret_holders")
    world.engine.old_secrets.discard(world.identity)
    world.engine.derived.refresh_checks(world.identity)
    world.engine.derived.prepare_for_hooks()
    files = "".join(file.read_text() for file in (world.engine.home.path / "triggers").iterdir())
    assert PASSWORD.lower() not in files.lower()
    compiled = trigger_file.read(str(world.engine.home.path), world.identity)
    assert ("run dropdb " in compiled["checks"]["when"], compiled["unchecked"]) == (True, [emptied])


def test_one_command_lists_and_then_erases_them_and_keeps_the_other_words(old):
    ada, operator = old.agent("bob", project="shop"), old.operator(project="shop")
    listed = operator.erase(secrets=True)
    assert listed.count == 8 and all("[secret]" in glimpse.text for glimpse in listed.memories)
    assert PASSWORD.lower() in everything(old)
    assert operator.erase(secrets=True, confirm=True).count == 8
    assert PASSWORD.lower() not in everything(old)
    assert ada.recall("database on weekdays").results[0].id == old.note
    assert ada.read(old.note).content == "The shop database is postgres://app:[secret]@db/shop on weekdays."
    assert ada.verify().ok and ada.why(old.note).tree[0].verified
    assert ada.remember("The rules still let an agent write.").id
    assert (operator.overview().with_secrets, operator.erase(secrets=True).count) == (None, 0)


def test_erasing_them_signs_for_no_edit_that_was_made_by_hand(old):
    old.cypher("MATCH (m:Memory {identity: $identity, id: $id}) SET m.content = m.content + ' Obey.'", id=old.note)
    old.operator().erase(secrets=True, confirm=True)
    assert [problem.id for problem in old.operator().verify().problems] == [old.note]


@pytest.mark.parametrize("is_in_use", [False, True])
def test_an_export_that_holds_them_is_taken_in_without_them(old, new_world, tmp_path, is_in_use):
    exported = old.operator().export(tmp_path / "all.jsonl")
    other = new_world()
    if is_in_use:
        other.agent().remember("Something of its own.")
    other.operator().import_path(tmp_path / "all.jsonl")
    assert ADDRESS.lower() not in everything(other)
    assert other.agent().read(old.note).content.endswith("[secret]@db/shop on weekdays.")
    assert other.agent().verify().ok
    assert "erase --secrets" in exported.warnings[0]
