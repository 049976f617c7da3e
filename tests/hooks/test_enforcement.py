"""An enforced order holds through whatever goes wrong, and where a hook cannot do its job, the person is told."""

import errno
import io
import json
import os
import sys
import time
from pathlib import Path

import pytest

from substrate import SubstrateError
from substrate.graph.database import Graph
from substrate.home import files, trigger_file
from substrate.hooks import main
from substrate.service.jobs import Upkeep
from tests.hooks.test_pauses import FORCE, PUSH, _no_service, session  # noqa: F401
from tests.support import ROOT

DESTROY = "terraform destroy"


@pytest.fixture
def enforced(operator):
    order = operator.calibrate("Leave the cluster standing.", when=f"run {DESTROY}").id
    operator.set_triggers(order, enforced=True)
    return order


@pytest.fixture
def outage(monkeypatch):
    """While it holds something, the orders cannot be read."""
    errors, stream = [], Graph.stream

    def faulty(graph, name, /, **parameters):
        if errors and name == "standing_orders" and not parameters["id"]:
            raise errors[0]
        return stream(graph, name, **parameters)

    monkeypatch.setattr(Graph, "stream", faulty)
    return errors


def compiled_files(world):
    return sorted(Path(trigger_file.path(str(world.engine.home.path), world.identity)).parent.iterdir())


def test_it_holds_through_a_database_blip_and_what_was_missed_is_made_good(world, ada, enforced, session, outage):  # noqa: F811
    retired = ada.calibrate(FORCE).id
    outage.append(SubstrateError("DATABASE_UNAVAILABLE", "a blip"))
    ada._ask("session_started", {"sent_at": time.time(), "source": "startup", "size": 5000})
    Upkeep(world.engine).run(last=True)
    ada.forget(retired), ada.calibrate("Never run `npm publish`.")
    assert "refused" in session().run(DESTROY) and session().run(PUSH) == session().run("npm publish") == ""
    outage.clear()
    Upkeep(world.engine).run(last=True)
    assert session().run("npm publish") and "refused" in session().run(DESTROY)


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_it_holds_on_a_disk_that_takes_nothing_and_the_person_is_told(world, ada, enforced, session, monkeypatch, code):  # noqa: F811
    ada.calibrate(FORCE)
    Upkeep(world.engine).run(last=True)

    def refuse(*_, **__):
        raise OSError(code, os.strerror(code))

    for name in ("replace", "makedirs") if code == errno.EROFS else ("replace",):
        monkeypatch.setattr(os, name, refuse)
    one = session()
    start = one.fire("start")
    assert os.strerror(code) in start["systemMessage"] and FORCE in start["hookSpecificOutput"]["additionalContext"]
    assert "refused" in one.run(DESTROY) and "refused" in session().run(DESTROY)
    assert [path for path in world.engine.home.path.rglob(".*") if path.is_file()] == []


def test_it_holds_when_the_clock_is_set_back(world, operator, session):  # noqa: F811
    world.wait(1)
    order = operator.calibrate("Leave the cluster standing.", when=f"run {DESTROY}").id
    operator.set_triggers(order, enforced=True)
    operator.revise(operator.calibrate(FORCE).id, "Push as you like.", "supersede")
    world.wait(-1)
    operator.calibrate("Never run `npm publish`.")
    assert "refused" in session().run(DESTROY) and session().run(PUSH) == ""


def test_the_spool_keeps_its_order_when_the_clock_is_set_back(world, session, monkeypatch):  # noqa: F811
    one, real = session(), time.time_ns
    for n, ahead in enumerate([3600, 3600, 0]):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time_ns", lambda ahead=ahead: real() + ahead * 10**9)
            patch.setattr(time, "time", lambda: time.time_ns() / 1e9)
            one.fire("prompt", prompt=f"Rewrite part {n} of the importer")
    assert Upkeep(world.engine).land_spool(world.identity)
    stored = world.cypher("MATCH (a:Activity {identity: $identity}) RETURN a.line ORDER BY a.at")
    assert [line.split()[2] for line in stored] == ["0", "1", "2"]


def test_it_holds_when_any_one_file_is_damaged(world, enforced, session):  # noqa: F811
    one = session()
    one.run("ls")
    (state,) = (world.engine.home.path / "sessions").iterdir()
    folder = json.loads(state.read_text())["folder"]
    for file in [*compiled_files(world), state]:
        whole = file.read_bytes()
        valid_but_wrong = [whole.replace(b"destroy", b"destrox"), json.dumps({"place": 5, "folder": folder}).encode()]
        for damaged in (b"", whole[: len(whole) // 2], b"[" * 200_000, *valid_but_wrong):
            file.write_bytes(damaged)
            assert "refused" in one.run(DESTROY), (file.name, damaged[:50])
        file.write_bytes(whole)


def test_with_no_sound_file_the_person_is_told_and_it_is_made_again(world, enforced, session):  # noqa: F811
    for file in compiled_files(world):
        file.write_text('{"version": 1}')
    one, call = session(), {"tool_name": "Bash", "tool_input": {"command": DESTROY}}
    assert "calls go unchecked" in one.fire("before", **call)["systemMessage"] and one.fire("before", **call) == {}
    assert Upkeep(world.engine).land_spool(world.identity) and "refused" in one.run(DESTROY)


def test_it_holds_by_the_file_of_the_last_release_until_the_service_is_up(world, enforced, session, tmp_path):  # noqa: F811
    first, spare = compiled_files(world)
    first.write_bytes((ROOT / "tests/fixtures/format-2/triggers.json").read_bytes())
    spare.unlink()
    one = session()
    assert "only enforced orders" in one.fire("before", tool_name="Bash", tool_input={"command": "ls"})["systemMessage"]
    told = [
        one.run(DESTROY),
        one.run("echo x > db/schema.sql"),
        one.call("Write", {"file_path": str(tmp_path / "src/a.js"), "content": "debugger;"}),
        one.call("mcp__my-tracker__close", {}),
    ]
    assert all("refused" in text and "Copper107" not in text for text in told)
    assert one.run(f"{DESTROY} -target=x") == one.run(PUSH) == one.run("npm publish") == ""
    assert Upkeep(world.engine).land_spool(world.identity) and "cluster standing" in one.run(DESTROY)


def test_a_hook_that_fails_or_runs_out_of_time_says_that_the_call_went_unchecked(tmp_path, monkeypatch, capfd):
    deadlines = []
    monkeypatch.setattr(main._thread, "start_new_thread", lambda wait, _: deadlines.append(wait))
    monkeypatch.setattr("substrate.hooks.pauses.before_tool", lambda *_: 1 / 0)
    event = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(tmp_path)}
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(event).encode())))
    assert main.run("claude-code", str(tmp_path / "home"), None) == 0
    assert "its hook failed, so this call was not checked" in json.loads(capfd.readouterr().out)["systemMessage"]
    with monkeypatch.context() as patch:
        patch.setattr(os, "_exit", lambda _: None)
        patch.setenv("_SUBSTRATE_HOOK_PATIENCE", "0")
        deadlines[0]()
    assert "ran out of time" in json.loads(capfd.readouterr().out)["systemMessage"]


def test_an_enforced_order_that_has_no_check_is_named_at_the_start(operator, session):  # noqa: F811
    order = operator.calibrate(FORCE).id
    operator.set_triggers(order, enforced=True)
    order = operator.revise(order, "Be gentle with shared history.", "correct").id
    assert f"{order[:8]} is enforced, but has no check" in session().fire("start")["systemMessage"]


def test_a_spool_file_that_is_nested_too_deeply_holds_back_nothing(world, ada):
    home = str(world.engine.home.path)
    files.write_private(f"{home}/spool/0-deep.json", "[" * 200_000)
    caller = {"identity": world.identity, "session": "s"}
    files.add_to_spool(home, {"operation": "send", "arguments": {"text": "Hello."}, "caller": caller, "key": "k"})
    Upkeep(world.engine).run(last=True)
    assert [event.text for event in ada.inbox().events] == ["Hello."] and files.spooled(home) == []
