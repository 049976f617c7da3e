"""A new check is tried on the past before it is stored."""

import pytest

from tests.audit.transcripts import Claude, repository
from tests.support import refused, tool


@pytest.fixture
def app(tmp_path, monkeypatch):
    folder = repository(tmp_path / "app")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("_SUBSTRATE_HOOK_PATIENCE", "60")
    return folder


@pytest.fixture
def busy(app, clients):
    """200 calls: 4 forced pushes, 1 plain one, and 10 commits on main."""
    commands = [*["git push --force"] * 4, "git push", *["git commit -m x"] * 10, *["ls"] * 184]
    return Claude(app).run(*commands).edit("a.py").reply("Done.").save(clients)


def applied(caller):
    return [order.text for order in caller.triggers().orders]


def test_the_reply_says_what_it_would_have_paused(busy, world):
    ada = world.agent()
    reply = ada.calibrate("Do not force it.", when="run git push --force")
    assert (reply.tried, reply.held) == ("In your last 200 calls here it would have paused 4.", None)
    reply = ada.remember("Test at the end.", kind="preference", when="finish", needs="run make test")
    assert reply.tried == "In your last 200 calls here it would have paused none, and sent back 1 turn."
    assert ada.calibrate("Be brief.").tried is None
    assert ada.calibrate("There, do not list.", when="run ls", project="another").tried is None
    with refused("INVALID_ARGUMENT", "the check"):
        ada.calibrate("Push with care.", when="run git push", breaks="ls")


def test_an_agents_check_that_pauses_too_much_waits_and_the_operators_does_not(busy, world):
    ada, operator = world.agent(), world.operator()
    reply = ada.calibrate("Push with care.", when="run git push")
    assert "interrupted 5 times in the last 200 calls here, which is over 2%" in reply.held
    assert operator.calibrate("Commit with care.", when="run git commit").held is None
    assert applied(ada) == ["Commit with care."]


def test_a_revision_that_widens_a_check_is_tried_too(busy, world):
    ada = world.agent()
    narrow = ada.calibrate("Do not commit on a release.", when="run git commit", on="release")
    assert narrow.held is None
    wide = ada.revise(narrow.id, "Do not commit on main.", mode="supersede", on="main")
    assert (wide.tried, bool(wide.held)) == ("In your last 200 calls here it would have paused 10.", True)
    assert applied(ada) == ["Do not commit on a release."]


def test_with_few_calls_or_none_nothing_waits(app, clients, world):
    reply = world.agent().calibrate("Do not list.", when="run ls")
    assert (reply.tried, reply.held) == (None, None)
    Claude(app).run(*["pwd"] * 199).save(clients)
    reply = world.agent().calibrate("Do not ask where.", when="run pwd")
    assert (reply.tried, reply.held) == ("In your last 199 calls here it would have paused 199.", None)


@pytest.mark.anyio
async def test_it_is_tried_through_mcp(busy, shell):
    async with shell.mcp() as client:
        reply = await tool(client, "calibrate", principle="Commit with care.", when=["run git commit"])
    assert reply["tried"] == "In your last 200 calls here it would have paused 10."
    assert "substrate review" in reply["held"]
