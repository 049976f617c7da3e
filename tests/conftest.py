"""One real Neo4j for the run, and an identity for each test."""

import os
import shutil
import subprocess
import threading
import uuid
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

from substrate.graph.database import Database
from substrate.graph.migrations import migrate
from substrate.home.folder import Home
from substrate.home.settings import DEFAULT_EMBEDDER, DEFAULT_JUDGE, Settings
from substrate.language.embedder import Embedder
from substrate.language.models import Judge, fetch
from substrate.server import jars
from substrate.server.neo4j import ManagedNeo4j
from substrate.service.assembly import assemble
from substrate.transport import launch
from tests.support import Shell, World

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# No test may reach the store of whoever runs it.
for name in [name for name in os.environ if name.startswith("SUBSTRATE_")]:
    if name not in ("SUBSTRATE_CACHE", "SUBSTRATE_MAVEN_MIRROR"):
        del os.environ[name]
os.environ["_SUBSTRATE_JUDGE_PATIENCE"] = "600"

# The run's database is shared, so a service must not curate or back up other tests' identities.
ONLY_WHEN_ASKED = {"SUBSTRATE_CURATE_MINUTES": "0", "SUBSTRATE_BACKUP_HOURS": "0"}


class SteadyNeo4j(ManagedNeo4j):
    """The run's store keeps doubling, and planning every query again each time would take minutes."""

    def _configure(self, ports):
        super()._configure(ports)
        settings = self._folder / "conf" / "neo4j.conf"
        settings.write_text(settings.read_text().replace("min_replan_interval=1m", "min_replan_interval=1h"))


def docker_answers():
    return shutil.which("docker") and subprocess.run(["docker", "info"], capture_output=True).returncode == 0


@pytest.fixture(scope="session", autouse=True)
def _no_default_home(tmp_path_factory):
    os.environ["SUBSTRATE_HOME"] = str(tmp_path_factory.mktemp("unused-home"))
    os.environ["SUBSTRATE_PROJECT"] = ""
    # Connecting a project to Claude Code writes to the user's own file.
    os.environ["CLAUDE_CONFIG_DIR"] = str(tmp_path_factory.mktemp("claude"))
    # A new check is tried on the clients' transcripts.
    os.environ["CODEX_HOME"] = str(tmp_path_factory.mktemp("codex"))
    os.environ["GEMINI_CLI_HOME"] = str(tmp_path_factory.mktemp("gemini"))
    os.chdir(tmp_path_factory.mktemp("outside-any-repository"))


@pytest.fixture(scope="session")
def neo4j(tmp_path_factory):
    """Its address and password."""
    if docker_answers():
        from testcontainers.community.neo4j import Neo4jContainer

        container = Neo4jContainer(f"neo4j:{jars.NEO4J_VERSION}", password=uuid.uuid4().hex)
        for key in (
            "dbms_usage__report_enabled",
            "client_allow__telemetry",
            "dbms_fleet__manager_enabled",
            "server_fleet__discovery_enabled",
        ):
            container.with_env(f"NEO4J_{key}", "false")
        with container:
            yield container.get_connection_url(), container.password
        return
    home = Home(tmp_path_factory.mktemp("neo4j"))
    server = SteadyNeo4j(home, Settings(neo4j_page_cache_mb=128).overlaid(os.environ))
    # By then it has loaded most classes, and every Neo4j that a test starts afterwards is the quicker.
    archiving = threading.Timer(60, server.archive_classes)
    try:
        uri = server.start(print)
        archiving.start()
        yield uri, server.password
    finally:
        archiving.cancel()
        server.stop()


@pytest.fixture(scope="session")
def database(neo4j):
    with closing(Database(neo4j[0], "neo4j", neo4j[1])) as database:
        migrate(database)
        yield database


@pytest.fixture(scope="session")
def embedder():
    embedder = Embedder(DEFAULT_EMBEDDER)
    embedder.load()
    assert embedder.ready, embedder.detail
    return embedder


@pytest.fixture(scope="session")
def judge():
    """One for the run. It loads when it is first asked."""
    fetch(DEFAULT_JUDGE, "model.safetensors", print)
    with closing(Judge(DEFAULT_JUDGE)) as judge:
        yield judge


@pytest.fixture(scope="session")
def new_world(database, embedder, judge, tmp_path_factory):
    """The operations in this process, on the real database, with a clock that a test can move."""

    def make():
        home = Home(tmp_path_factory.mktemp("home"))
        engine = assemble(home, Settings(), database, embedder)
        engine.judge = judge
        return World(engine)

    return make


@pytest.fixture
def world(new_world):
    return new_world()


@pytest.fixture
def ada(world):
    return world.agent("ada")


@pytest.fixture
def operator(world):
    return world.operator()


@pytest.fixture(scope="session")
def external(neo4j, database):
    """The variables that point a service at the run's Neo4j."""
    return {"SUBSTRATE_NEO4J_URI": neo4j[0], "SUBSTRATE_NEO4J_PASSWORD": neo4j[1]} | ONLY_WHEN_ASKED


@pytest.fixture(scope="session")
def served_home(external, judge, tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("served"))
    try:
        Shell(home, external).json("up")
        yield home
    finally:
        launch.stop(home)


@pytest.fixture
def shell(served_home):
    """The installed command, with a running service."""
    return Shell(served_home, {"SUBSTRATE_IDENTITY": uuid.uuid4().hex, "_SUBSTRATE_HOOK_PATIENCE": "10"})


@pytest.fixture
def fresh_shell(tmp_path):
    """The installed command, in a home where nothing has run."""
    shell = Shell(Home(tmp_path / "a new hôme"), {})
    yield shell
    launch.stop(shell.home)


@pytest.fixture
def anyio_backend():
    return "asyncio"
