"""One person's two machines, which sync and each follow a clone of the team's repository."""

import pytest

from tests.team.conftest import file
from tests.team.test_following import FROZEN, LOCKED, RISKY, WITH_FROZEN, WITH_LOCKED


@pytest.fixture
def machines(join, tmp_path):
    desk, laptop = join("Desk"), join("Laptop")
    desk.operator.sync_set(tmp_path / "shared", name="desk")
    laptop.operator.sync_join(tmp_path / "shared", desk.world.engine.home.sync_key.read_text(), name="laptop")
    return desk, laptop


def start_and_sync(*machines):
    for machine in (*machines, *machines):
        machine.start()
        assert machine.operator.sync_now().problems == []


def test_both_end_with_one_memory_and_one_decision_and_a_clone_that_is_behind_takes_nothing_away(machines):
    desk, laptop = machines
    desk.push(uv=WITH_FROZEN, setup=file(RISKY))
    start_and_sync(desk, laptop)
    assert FROZEN in desk.run("uv sync")
    laptop.pull()
    start_and_sync(laptop, desk)
    assert desk.memories() == laptop.memories() == [(FROZEN, "team")]

    for machine in machines:
        machine.commit(uv=WITH_LOCKED, other=file(f"Then {RISKY}"))
        machine.start()
    start_and_sync(desk, laptop)
    for item in desk.operator.waiting().waiting:
        desk.operator.decide(item.id, accept=True)
    start_and_sync(desk, laptop)
    assert desk.memories() == laptop.memories() == [(LOCKED, "team"), (RISKY, "team"), (f"Then {RISKY}", "team")]
    assert laptop.operator.waiting().waiting == [] and desk.operator.verify().ok and laptop.operator.verify().ok


def test_each_machine_keeps_the_version_of_its_own_clone(machines):
    desk, laptop = machines
    desk.push(uv=WITH_FROZEN)
    laptop.pull()
    start_and_sync(desk, laptop)
    desk.push(uv=WITH_LOCKED)
    start_and_sync(desk, laptop)
    assert (desk.run("uv sync --locked"), laptop.run("uv sync --frozen")) == ("", "")
    assert LOCKED in desk.run("uv sync") and FROZEN in laptop.run("uv sync")
    laptop.pull()
    start_and_sync(laptop, desk)
    assert desk.memories() == laptop.memories() == [(LOCKED, "team")]


def test_a_file_that_arrives_before_the_memory_that_i_shared_gives_way_to_it(machines):
    desk, laptop = machines
    desk.operator.share(desk.agent.calibrate(FROZEN, when="run uv sync", unless="--frozen").id)
    desk.push()
    laptop.pull()
    assert "from team" in laptop.run("uv sync")
    start_and_sync(desk, laptop)
    assert [machine.run("uv sync").count("from agent") for machine in machines] == [1, 1]
    assert desk.memories() == laptop.memories() == [(FROZEN, "agent")]
