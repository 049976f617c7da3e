"""What a release has promised: its public surface, and that what was stored with it still opens."""

import tarfile

import pyrage
import pytest

from tests.support import ROOT, eventually, refused, texts
from tests.surface import PINNED, surface

FORMATS = sorted((ROOT / "tests" / "fixtures").glob("format-*"))
NOW, THEN = "The API allows 100 requests a second.", "The API allows 10 requests a second."


def test_the_public_surface_is_the_pinned_one():
    pinned = PINNED.read_text(encoding="utf-8").splitlines()
    assert surface() == pinned, "if the change is meant, run python -m tests.surface"
    assert FORMATS


def check_what_format_2_added(agent):
    (cited,) = agent.recall(file="shop/net/retry.py").results
    ((code,),) = (memory["citations"] for memory in agent._ask("citations", {"ids": [cited.id]})["memories"])
    assert (code["path"], code["symbol"]) == ("shop/net/retry.py", "backoff_delay")
    eventually(lambda: len(agent.recall(about="Night Owl").results) == 2)
    assert texts(agent.list_memories({"only": "pinned"})) == ["Parcels leave at noon."]
    assert texts(agent.recall(kind="todo")) == ["Write the changelog entry"]
    assert texts(agent.recall(kind="proposed_order")) == ["From now on use British spelling in docstrings."]
    assert "Noted." in texts(agent.recall(kind="message"))


def check_whole(agent, folder):
    assert agent.verify().ok
    if folder.name != "format-1":
        check_what_format_2_added(agent)
    assert [texts(agent.recall("rate limit of the API", as_of=at))[0] for at in (None, "2024-06-01")] == [NOW, THEN]
    assert texts(agent.recall("arctic sea mammal"))[0] == "The walrus sleeps on ice. 東京"
    assert all(text in agent.briefing() for text in ("I find the cause first.", "Raise the limit", "a load test"))
    with refused("RULE_REFUSED"):
        agent.remember("A forbidden word.")
    agent.remember("A later note.")
    assert agent.verify().ok


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_its_exports_open(folder, new_world):
    adopter, teammate = new_world(), new_world()
    adopter.operator().import_path(folder / "identity.jsonl")
    check_whole(adopter.agent(project="shop"), folder)
    teammate.operator().import_path(folder / "project.jsonl")
    assert texts(teammate.agent(project="shop").recall("rate limit of the API"))[0] == NOW


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_its_backup_opens_with_its_key_alone(folder, world, tmp_path):
    with tarfile.open(folder / "home.tar.xz") as archive:
        key = archive.extractfile(next(m for m in archive if m.name.endswith("backup.key"))).read().decode()
    backup, operator = folder / "backup.tar.gz.age", world.operator()
    (tmp_path / "cut").write_bytes(backup.read_bytes()[:-20])
    with refused("WRONG_KEY"):
        operator.restore(backup, str(pyrage.x25519.Identity.generate()))
    with refused("DAMAGED_FILE"):
        operator.restore(tmp_path / "cut", key)
    try:
        assert operator.restore(backup, key).identities == {"default": "restored"}
        check_whole(world.agent(identity="default", project="shop"), folder)
    finally:
        world.cypher("MATCH (n {identity: 'default'}) DETACH DELETE n")


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
@pytest.mark.slow
def test_its_store_and_its_backup_open(folder, fresh_shell):
    fresh_shell.home.create()
    with tarfile.open(folder / "home.tar.xz") as archive:
        archive.extractall(fresh_shell.home.path, filter="data")
    fresh_shell.json("up")
    with fresh_shell.api(project="shop") as agent:
        check_whole(agent, folder)
        assert (agent.reindex().embedded, agent.verify().ok) == (0, True)
        assert texts(agent.recall("arctic sea mammal"))[0] == "The walrus sleeps on ice. 東京"
    assert fresh_shell.json("restore", folder / "backup.tar.gz.age")["identities"] == {"default": "already here"}
