import pytest

from substrate.hooks.event import Hook
from substrate.model.errors import SubstrateError
from substrate.service.jobs import Upkeep
from tests.hooks.test_pauses import Session
from tests.sessions.test_projects import repository
from tests.support import InProcess


class Served(Session):
    """Its hooks reach the operations in this process."""

    def told(self, moment, **fields):
        output = self.fire(moment, **fields)
        self.land()
        return output.get("hookSpecificOutput", {}).get("additionalContext", "")

    def land(self):
        assert Upkeep(self.world.engine).land_spool(self.world.identity)


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.delenv("SUBSTRATE_PROJECT")
    monkeypatch.chdir(repository(tmp_path / "shop"))
    return tmp_path / "shop"


@pytest.fixture
def session(world, shop, monkeypatch):
    def ask(hook, message, seconds):
        if message["operation"] == "status":
            raise SubstrateError("STARTING", "no service runs")
        return InProcess(world.engine).call(message["operation"], message["arguments"], message["caller"])

    monkeypatch.setattr(Hook, "ask", ask)
    monkeypatch.setattr(Hook, "wake_service", lambda _: None)
    return lambda folder=shop, *client, **fields: Served(world, folder, *client, **fields)


@pytest.fixture
def owner(world, shop):
    return world.operator()


@pytest.fixture
def says(monkeypatch):
    """Has the next prompts bring a text."""
    return lambda *lines: monkeypatch.setattr("substrate.hooks.moments._prompt", lambda _: "\n".join(lines))
