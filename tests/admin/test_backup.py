"""A backup covers a whole database, so these have a managed one of their own."""

import io
import tarfile
import uuid
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pyrage
import pytest

from substrate.admin.backups import back_up_if_due, read_key
from substrate.graph import migrations
from substrate.graph.database import Database
from substrate.home import folder
from substrate.home.folder import Home
from substrate.home.settings import Settings
from substrate.transport import launch
from tests.support import Shell, refused, texts

pytestmark = pytest.mark.slow
WORD = "zanzibarite"
KEY = pyrage.x25519.Identity.generate()


@pytest.fixture(scope="module")
def owner(tmp_path_factory):
    shell = Shell(Home(tmp_path_factory.mktemp("owner")), {"SUBSTRATE_BACKUPS_KEPT": "2"})
    yield shell.but(SUBSTRATE_IDENTITY=uuid.uuid4().hex)
    launch.stop(shell.home)


@pytest.fixture(scope="module")
def backed_up(owner):
    owner.json("up")
    owner.json("remember", "The walrus sleeps on ice.")
    secret = owner.json("remember", f"The code is {WORD}.")["id"]
    owner.but(SUBSTRATE_IDENTITY=owner.variables["SUBSTRATE_IDENTITY"] + "2").json("remember", "Another's note.")
    return secret, [Path(owner.json("backup")["path"]) for _ in range(3)]


@pytest.fixture(scope="module")
def machine(new_world):
    """One for all restores: in the run's database, an identity belongs to the first home that restores it."""
    return new_world()


def test_a_backup_is_an_age_file_that_restores_from_the_key_alone(owner, backed_up, machine, tmp_path):
    files, key = backed_up[1], owner.home.backup_key.read_text()
    assert [file.exists() for file in files] == [False, True, True]
    sealed = files[-1].read_bytes()
    with tarfile.open(fileobj=io.BytesIO(pyrage.decrypt(sealed, [read_key(key)]))) as archive:
        assert WORD.encode() in archive.extractfile("identity-0.jsonl").read()
    machine.identity, operator = owner.variables["SUBSTRATE_IDENTITY"], machine.operator()

    with refused("WRONG_KEY"):
        operator.restore(files[-1], str(pyrage.x25519.Identity.generate()))
    for damaged in (sealed[:-20], sealed[:-40] + b"x" * 40, b"", b"text"):
        (tmp_path / "damaged").write_bytes(damaged)
        with refused("DAMAGED_FILE"):
            operator.restore(tmp_path / "damaged", key)
    assert machine.agent().verify().events == 0

    assert list(operator.restore(files[-1], key).identities.values()) == ["restored"] * 2
    assert texts(machine.agent().recall("arctic sea mammal"))[0] == "The walrus sleeps on ice."
    assert machine.agent().verify().ok
    assert list(operator.restore(files[-1], key).identities.values()) == ["already here"] * 2
    owner.json("remember", "Later.")
    later = owner.json("backup", tmp_path / "later.age")["path"]
    with refused("NOT_EMPTY"):
        operator.restore(later, key)
    assert operator.restore(later, key, merge=True).identities[machine.identity] == "merged"
    assert "Later." in texts(machine.agent().recall())


def sealed_export(world, path):
    """A backup of one identity. A real one would hold every identity of the run's database."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.add(world.operator().export(path.with_suffix(".jsonl")).path, "identity-0.jsonl")
    path.write_bytes(pyrage.encrypt(packed.getvalue(), [KEY.to_public()]))
    return path


def wipe(world):
    world.cypher("MATCH (n {identity: $identity}) DETACH DELETE n")


def test_a_backup_gives_a_ledger_back_to_an_owner_who_lost_the_home(world, new_world, tmp_path):
    stranger, successor = new_world(), new_world()
    stranger.identity = successor.identity = world.identity
    stranger.agent().remember("Another ledger of that name.")
    unrelated = sealed_export(stranger, tmp_path / "unrelated.age")
    wipe(world)
    world.agent().remember("Before.")
    with refused("FOREIGN_LEDGER", "no backup of it"):
        successor.operator().restore(unrelated, str(KEY), merge=True)

    backup = sealed_export(world, tmp_path / "own.age")
    later = world.agent().remember("After.").id
    assert "--merge" in successor.operator().restore(backup, str(KEY)).warnings[0]
    edit = "MATCH (m:Memory {identity: $identity, id: $id}) SET m.content = $text"
    world.cypher(edit, id=later, text="Forged.")
    with refused("LEDGER_BROKEN"):
        successor.operator().restore(backup, str(KEY), merge=True)
    world.cypher(edit, id=later, text="After.")
    successor.operator().restore(backup, str(KEY), merge=True)
    successor.agent().remember("Since.")
    assert (texts(successor.agent().recall()), successor.agent().verify().ok) == (["Since.", "After.", "Before."], True)


def test_a_backup_that_is_ahead_of_a_database_with_lost_keys_is_merged(world, new_world, tmp_path):
    lost, successor = new_world(), new_world()
    lost.identity = successor.identity = world.identity
    world.agent().remember("Early.")
    early = sealed_export(world, tmp_path / "early.age")
    world.agent().remember("Late.")
    late = sealed_export(world, tmp_path / "late.age")
    wipe(world)
    lost.operator().restore(early, str(KEY))
    assert successor.operator().restore(late, str(KEY), merge=True).identities == {world.identity: "merged"}
    assert (texts(successor.agent().recall()), successor.agent().verify().ok) == (["Late.", "Early."], True)


def test_backups_are_taken_nightly_and_before_a_migration(owner, backed_up, world, tmp_path, monkeypatch):
    neo4j = owner.json("status")["neo4j"]
    with closing(Database(neo4j["uri"], "neo4j", Path(neo4j["password_file"]).read_text())) as database:
        engine = replace(world.engine, database=database, settings=Settings())

        def if_due():
            return back_up_if_due(engine.home, engine.settings, database, engine.now())

        assert if_due() is None
        world.wait(25)
        assert if_due().identities == 2
        world.wait(25)
        assert (if_due(), len(folder.listed_backups(engine.home))) == (None, 1)

        known = migrations.migrations()
        migrations.migrate(database, before=lambda: 1 / 0)
        monkeypatch.setattr(migrations, "migrations", lambda: known | {max(known) + 1: tmp_path / "never read"})
        with pytest.raises(ZeroDivisionError):
            migrations.migrate(database, before=lambda: 1 / 0)


def test_after_a_purge_no_byte_of_the_home_holds_the_text(owner, backed_up):
    def holders():
        return [
            file for file in owner.home.path.rglob("*") if file.is_file() and WORD[:8].encode() in file.read_bytes()
        ]

    secret, files = backed_up
    asked = owner.run("erase", secret)
    assert (asked.returncode, str(files[-1]) in asked.stdout, bool(holders())) == (1, True, True)
    assert str(files[-1]) in owner.json("erase", secret, "--yes", "--purge")["backups"]
    assert holders() == []
    owner.json("up")
    assert owner.json("recall", "arctic sea mammal")["results"][0]["text"] == "The walrus sleeps on ice."
    checks = {check["name"]: check for check in owner.json("doctor")["checks"]}
    assert (checks["ledger"]["ok"], "hours old" in checks["backups"]["detail"]) == (True, True)


def test_one_damaged_identity_costs_the_others_nothing(owner, backed_up, machine, tmp_path):
    damaged, neo4j = owner.variables["SUBSTRATE_IDENTITY"] + "2", owner.json("up")["neo4j"]
    with closing(Database(neo4j["uri"], "neo4j", Path(neo4j["password_file"]).read_text())) as database:
        database.execute("MATCH (m:Memory {identity: $identity}) SET m.content = 'Forged.'", identity=damaged)
    third = uuid.uuid4().hex
    owner.but(SUBSTRATE_IDENTITY=third).json("remember", "A sound note.")
    taken = owner.json("backup", tmp_path / "backup.age", code=1)
    done = machine.operator().restore(taken["path"], owner.home.backup_key.read_text(), merge=True)
    assert (done.identities[damaged], damaged in done.warnings[0]) == ("left out", True)
    assert texts(machine.agent(identity=third).recall()) == ["A sound note."]
    assert "Forged." not in texts(machine.agent(identity=damaged).recall())
