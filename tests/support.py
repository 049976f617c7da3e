import json
import os
import subprocess
import sys
import time
import uuid
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import mcp
import pytest

from substrate import Substrate, SubstrateError
from substrate.engine.call import Call
from substrate.model import clock
from substrate.model.requests import Caller
from substrate.operations import perform

ROOT = Path(__file__).parent.parent
COMMAND = str(Path(sys.executable).with_name("substrate"))
CALIBRATION = {"domain": "testing", "generalization": "any check", "failure_mode": "it breaks", "source": "a review"}
RUNBOOK = """# Runbook
## Deploying
Push the tag and wait for the pipeline.
```sh
# not a heading
make release
```
## Rolling back
Restore the previous image, then flush the cache.
"""


class InProcess:
    """Stands where the client does, and performs each call in this process."""

    def __init__(self, engine):
        self.engine = engine

    def call(self, operation, arguments, caller, key=None):
        return perform(Call(self.engine, Caller.read(caller), operation, key or uuid.uuid4().hex), arguments).as_json()

    def close(self):
        pass


class World:
    def __init__(self, engine):
        self.engine = engine
        self.identity = uuid.uuid4().hex
        self._ahead = 0.0
        engine.ledger.now = self.now

    def now(self):
        return clock.shift(clock.now(), self._ahead)

    def wait(self, hours):
        self._ahead += hours * 3600

    def configure(self, **settings):
        self.engine.settings = self.engine.settings.model_copy(update=settings)

    def agent(self, name="ada", **options):
        substrate = Substrate(**{"identity": self.identity, "agent": name, "home": self.engine.home.path} | options)
        substrate._client = InProcess(self.engine)
        return substrate

    def operator(self, **options):
        return self.agent(operator=True, **options)

    def cypher(self, statement, **parameters):
        return self.engine.database.execute(statement, **{"identity": self.identity} | parameters)


class Shell:
    def __init__(self, home, variables):
        self.home = home
        self.variables = {"SUBSTRATE_HOME": str(home.path)} | variables

    def but(self, **variables):
        return Shell(self.home, self.variables | variables)

    @property
    def environment(self):
        return os.environ | self.variables

    def run(self, *arguments, stdin="", cwd=None):
        return subprocess.run(
            [COMMAND, *map(str, arguments)],
            env=self.environment,
            input=stdin,
            cwd=cwd,
            capture_output=True,
            encoding="utf-8",
            timeout=900,
        )

    def json(self, *arguments, code=0, **options):
        done = self.run(*arguments, "--json", **options)
        assert done.returncode == code, done.stderr + done.stdout
        return json.loads(done.stdout)

    def api(self, **options):
        return Substrate(home=self.home.path, identity=self.variables.get("SUBSTRATE_IDENTITY"), **options)

    @asynccontextmanager
    async def mcp(self, name="test-client", **options):
        command = mcp.StdioServerParameters(command=COMMAND, args=["mcp"], env=self.environment)
        async with mcp.Client(
            command, client_info=mcp.types.Implementation(name=name, version="1"), **options
        ) as client:
            yield client


async def tool(client, name, /, **arguments):
    result = await client.call_tool(name, arguments)
    assert not result.is_error, result.content[0].text
    return json.loads(result.content[0].text)


@contextmanager
def refused(code, match=""):
    with pytest.raises(SubstrateError, match=match or None) as caught:
        yield
    assert caught.value.code == code, caught.value


def ids(reply):
    return [result.id for result in reply.results]


def texts(reply):
    return [result.text for result in reply.results]


def eventually(condition, seconds=120):
    """The deadline only keeps a broken run from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def chat_file(path, messages):
    path.write_text("".join(json.dumps(message) + "\n" for message in messages), encoding="utf-8")
    return path
