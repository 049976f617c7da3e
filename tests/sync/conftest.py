"""Several homes, each with its own keys and identity, and a real git remote or a folder between them."""

import json
import subprocess
from pathlib import Path

import pytest

from substrate.model.records import CURRENT
from substrate.sync.keys import SyncKey
from substrate.sync.parcels import Parcel


def git(folder, *arguments):
    return subprocess.run(["git", "-C", folder, *arguments], capture_output=True, check=True).stdout


def new_place(sort, folder):
    if sort == "folder":
        return folder / "shared"
    git(folder, "init", "--quiet", "--bare", "memory.git")
    return folder / "memory.git"


@pytest.fixture(params=["folder", "git"])
def place(request, tmp_path):
    return new_place(request.param, tmp_path)


@pytest.fixture
def folder(tmp_path):
    return new_place("folder", tmp_path)


@pytest.fixture
def remote(tmp_path):
    return new_place("git", tmp_path)


class Machine:
    def __init__(self, world, name):
        self.world, self.name, self.home = world, name, world.engine.home
        self.operator, self.agent = world.operator(), world.agent()

    @property
    def key(self):
        return self.home.sync_key.read_text()

    def sync(self):
        return self.operator.sync_now()

    def texts(self):
        query = "MATCH (m:Memory {identity: $identity}) WHERE m.status IN $current RETURN m.content"
        return sorted(self.world.cypher(query, current=list(CURRENT)))

    def everything(self):
        return json.dumps(self.world.cypher("MATCH (n {identity: $identity}) RETURN n {.*, embedding: null}"))

    def memories(self):
        rows = self.world.cypher(
            "MATCH (m:Memory {identity: $identity}) "
            "RETURN m {.id, .content, .status, .pinned, .importance, .project, .origin}"
        )
        return {row["id"]: row for row in rows}

    def conflicts(self):
        pairs = self.world.cypher(
            "MATCH (a:Memory {identity: $identity})-[:CONTRADICTS {status: 'active'}]->(b) "
            "WHERE a.status IN $current AND b.status IN $current RETURN [a.content, b.content]",
            current=list(CURRENT),
        )
        return sorted(map(sorted, pairs))


@pytest.fixture
def machine(new_world):
    return lambda name: Machine(new_world(), name)


@pytest.fixture
def joined(machine):
    def join(place, *names):
        first, *others = machines = [machine(name) for name in names or ("desk", "laptop")]
        first.operator.sync_set(place, name=first.name)
        for other in others:
            other.operator.sync_join(place, first.key, name=other.name)
        return machines

    return join


def settle(*machines):
    """Until nobody has anything to send or to take."""
    for _ in range(6):
        replies = [machine.sync() for machine in machines]
        if not any(reply.sent or reply.received for reply in replies):
            assert [problem for reply in replies for problem in reply.problems] == []
            return
    pytest.fail("the machines keep sending")


def files_of(place):
    """Of a git remote, those of its whole history."""
    if place.suffix != ".git":
        return [(file.relative_to(place).as_posix(), file.read_bytes()) for file in sorted(place.rglob("*.*"))]
    listed = (line.split() for line in git(place, "rev-list", "--objects", "--all").decode().splitlines())
    return [(row[1], git(place, "cat-file", "blob", row[0])) for row in listed if Path(row[-1]).suffix]


def readable_with(key, place):
    """All that a key opens there."""
    opened = (SyncKey.parse(key).open(name, content) for name, content in files_of(place))
    return "\n".join(Parcel.read(content).model_dump_json() for content in opened if content)
