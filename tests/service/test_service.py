"""The service and its Neo4j as processes."""

import functools
import hashlib
import http.server
import os
import signal
import socket
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from substrate.graph.migrations import migrate, require_supported
from substrate.home.files import read_state
from substrate.home.folder import Home
from substrate.server import jars, processes
from substrate.transport import channel, launch
from substrate.transport.client import Client
from substrate.transport.spawn import spawn
from tests.support import Shell, eventually, refused

ONE_OF_EACH = ["Neo4jCommunity", "substrate.service.daemon", "watchdog.py"]
WITH_THE_JUDGE = sorted([*ONE_OF_EACH, "model_worker"])


def processes_of(home):
    """Every live process that runs in the home's folders."""
    found = [p for p in psutil.process_iter(["cwd", "cmdline"]) if (p.info["cwd"] or "").startswith(str(home.path))]
    roles = ("substrate.service.daemon", "Neo4jCommunity", "watchdog.py", "model_worker")
    return sorted(
        next((r for r in roles if r in " ".join(p.info["cmdline"])), "other") for p in found if p.info["cmdline"]
    )


@pytest.fixture(scope="module")
def managed(tmp_path_factory):
    """A home with its own Neo4j, started by many callers at once."""
    shell = Shell(Home(tmp_path_factory.mktemp("managed") / "a hôme"), {})
    try:
        with ThreadPoolExecutor(10) as pool:
            list(pool.map(lambda n: shell.json("remember", f"Racer {n}."), range(10)))
        yield shell
    finally:
        launch.stop(shell.home)


def test_stopping_reaches_services_that_hooks_have_only_just_woken(external, tmp_path, monkeypatch):
    for name, value in external.items():
        monkeypatch.setenv(name, value)
    woken = [spawn(str(tmp_path)) for _ in range(2)]
    try:
        assert launch.stop(Home(tmp_path))
        assert processes_of(Home(tmp_path)) == []
    finally:
        for service in woken:
            service.kill()
            service.wait()


@pytest.mark.slow
def test_racing_callers_get_one_service_and_one_neo4j_on_loopback_only(managed):
    status = managed.json("up")
    assert processes_of(managed.home) in (ONE_OF_EACH, WITH_THE_JUDGE)
    assert len(managed.json("list")["results"]) == 10
    assert stat.S_IMODE(managed.home.path.stat().st_mode) == 0o700
    for pid in (status["service"]["pid"], status["neo4j"]["pid"]):
        sockets = psutil.Process(pid).net_connections("inet")
        assert {s.laddr.ip.removeprefix("::ffff:") for s in sockets} == {"127.0.0.1"}
    assert all(status["neo4j"][name] for name in ("uri", "user", "password_file", "browser_url"))
    assert managed.json("doctor")["ok"]


@pytest.mark.parametrize("victim", ["service", "neo4j"])
@pytest.mark.slow
def test_kill_9_amid_writes_loses_and_doubles_nothing(managed, victim):
    acknowledged, enough = [], threading.Event()

    def write(n):
        with managed.api(agent=f"writer{n}", project=victim) as agent:
            while not enough.is_set():
                acknowledged.append(agent.remember(f"Author {n} at {len(acknowledged)}, {os.urandom(4).hex()}").id)

    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(write, n) for n in range(4)]
        try:
            eventually(lambda: len(acknowledged) > 20)
            os.kill(managed.json("status")[victim]["pid"], signal.SIGKILL)
            goal = len(acknowledged) + 20
            eventually(lambda: len(acknowledged) > goal or any(writer.done() for writer in writers), 300)
        finally:
            enough.set()
    for writer in writers:
        writer.result()
    stored, cursor = [], None
    with managed.api(project=victim) as reader:
        while not stored or cursor:
            page = reader.recall(limit=100, cursor=cursor)
            stored, cursor = stored + [r.id for r in page.results if r.text.startswith("Author")], page.cursor
        assert sorted(stored) == sorted(acknowledged)
        assert reader.verify().ok
    assert processes_of(managed.home) in (ONE_OF_EACH, WITH_THE_JUDGE)


@pytest.mark.slow
def test_a_killed_service_leaves_no_orphan_even_if_nobody_calls_again(managed):
    os.kill(managed.json("up")["service"]["pid"], signal.SIGKILL)
    eventually(lambda: processes_of(managed.home) == [])
    assert managed.json("status")["service"]["running"] is False
    assert managed.json("down") == {"stopped": False}


@pytest.mark.slow
def test_the_service_curates_and_backs_up_unasked(managed):
    managed.json("down")
    eager = managed.but(SUBSTRATE_CURATE_MINUTES="0.02", SUBSTRATE_BACKUP_HOURS="0.0001", SUBSTRATE_JUDGE="off")
    eager.json("up")
    twins = [eager.json("remember", "The walrus sleeps on ice.")["id"] for _ in range(2)]
    with managed.api() as reader:
        eventually(lambda: {reader.read(twin).status for twin in twins} == {"superseded"})
        assert (list(managed.home.path.glob("backups/*.age")) != [], reader.verify().ok) == (True, True)


@pytest.fixture
def light(fresh_shell, external):
    """A home of its own on the run's Neo4j, which starts in a second."""
    return fresh_shell.but(**external, SUBSTRATE_EMBEDDER="off", SUBSTRATE_IDENTITY=os.urandom(8).hex())


def test_settings_are_saved_and_a_conflict_is_refused_by_name(light):
    light.json("remember", "The walrus is grey.")
    light.json("down")
    bare = Shell(light.home, {"SUBSTRATE_IDENTITY": light.variables["SUBSTRATE_IDENTITY"]})
    assert "Full text only" in bare.json("recall", "walrus")["note"]
    other = bare.but(SUBSTRATE_EMBEDDER="")
    assert other.json("list", code=1)["error"]["message"].startswith("SUBSTRATE_EMBEDDER differs")
    assert [check["name"] for check in other.json("doctor", code=1)["checks"] if not check["ok"]] == ["settings"]
    other.json("down")
    assert other.json("up")["embedder"]["state"] == "ready"
    eventually(lambda: bare.json("recall", "colour of the tusked sea mammal")["results"])


def test_a_start_that_fails_says_why_and_does_not_stick(light):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        closed = f"bolt://127.0.0.1:{unused.getsockname()[1]}"
    for variables, code in [
        ({"SUBSTRATE_NEO4J_PASSWORD": "wrong"}, "DATABASE_REFUSED"),
        ({"SUBSTRATE_NEO4J_URI": closed}, "DATABASE_UNAVAILABLE"),
        ({"SUBSTRATE_NEO4J_URI": "gopher://127.0.0.1"}, "BAD_SETTING"),
        ({"SUBSTRATE_IDLE_SECONDS": "soon"}, "BAD_SETTING"),
    ]:
        assert light.but(**variables).json("up", code=1)["error"]["code"] == code
    assert light.json("up")["service"]["phase"] == "ready"


def test_an_idle_service_stops(light):
    light.but(SUBSTRATE_IDLE_SECONDS="2").json("up")
    eventually(lambda: processes_of(light.home) == [])


def test_a_newer_client_restarts_an_older_service(light):
    light.json("up")
    before = read_state(light.home.address)
    with pytest.MonkeyPatch.context() as patch, refused("SERVICE_UNAVAILABLE"):
        patch.setattr(channel, "__version__", "999.0.0")
        channel.Channel(light.home.address, 30)
    with closing(Client(light.home)) as client:
        client.send({"operation": "ready"})
    assert processes.find(before) is None


def test_the_service_needs_its_token(shell):
    with socket.create_connection(("127.0.0.1", read_state(shell.home.address)["port"])) as connection:
        connection.sendall(b'{"token": "guess"}\n{"operation": "status"}\n')
        with connection.makefile() as answers:
            assert ["UNAUTHORIZED" in line for line in answers][1:] == [True]


@pytest.mark.parametrize("version", ["4.4.30", "5.26.0", "2026.07.2"])
def test_a_server_that_is_too_old_is_refused_by_name(version):
    with refused("NEO4J_TOO_OLD", f"Neo4j {version}"):
        require_supported(version)


def test_migrations_run_twice_and_a_newer_store_is_left_untouched(database):
    def schema():
        return database.execute("SHOW INDEXES YIELD id RETURN id ORDER BY id")

    before = schema()
    database.execute("MATCH (m:SubstrateMigration) DELETE m")
    migrate(database)
    database.execute("CREATE (:SubstrateMigration {version: 999})")
    try:
        with refused("STORE_TOO_NEW", "999"):
            migrate(database)
    finally:
        database.execute("MATCH (m:SubstrateMigration {version: 999}) DELETE m")
    assert schema() == before


def test_a_jar_is_kept_only_if_it_matches_its_checksum(tmp_path, monkeypatch):
    served = tmp_path / "mirror" / "org" / "demo" / "1"
    served.mkdir(parents=True)
    jar = jars.Jar("org:demo:1", 4, hashlib.sha256(b"good").hexdigest())
    monkeypatch.setenv("SUBSTRATE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(jars, "manifest", lambda: [jar])
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "mirror")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as mirror:
        threading.Thread(target=mirror.serve_forever, daemon=True).start()
        address, reports = f"http://127.0.0.1:{mirror.server_port}", []
        (served / "demo-1.jar").write_bytes(b"evil")
        with refused("DOWNLOAD_FAILED", "SHA-256"):
            jars.fetch(address, reports.append)
        assert not jar.path.exists()
        (served / "demo-1.jar").write_bytes(b"good")
        jars.fetch(address, reports.append)
        mirror.shutdown()
    assert (jar.path.read_bytes(), reports[-1]) == (b"good", "downloading Neo4j: 0 of 0 MB")
