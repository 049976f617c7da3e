"""Two services, 32 clients and 8 identities, while processes are killed: python -m benchmarks.faults

It exits 1 if an acknowledged write is lost or doubled, anything crosses identities, a ledger does not verify, or a
call that finds the database down is not given a retryable error in time.
"""

import argparse
import random
import re
import shutil
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import psutil

from benchmarks.harness import forget_settings, table
from benchmarks.serving import Line, Serving
from substrate import Substrate, SubstrateError
from substrate.home.files import read_state
from substrate.home.folder import Home
from substrate.home.settings import Settings
from substrate.server.neo4j import ManagedNeo4j
from substrate.transport import launch

_CLIENTS, _IDENTITIES = 32, 8
_REFUSAL_SECONDS, _RECOVERY_SECONDS = 10, 180
_WRITES_BETWEEN_FAULTS = 100


class Deployment:
    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        self.neo4j = ManagedNeo4j(Home(folder / "database"), Settings())
        cleanup.callback(self.neo4j.stop)
        uri = self.neo4j.start(lambda _: None)
        self.homes = [Home(folder / name) for name in "ab"]
        self.servings: list[Serving] = []
        cleanup.callback(self._stop)
        for home, address in zip(self.homes, (uri, uri.replace("bolt:", "neo4j:")), strict=True):
            if self.servings:
                shutil.copytree(self.homes[0].keys, home.keys)
            variables = {"SUBSTRATE_NEO4J_URI": address, "SUBSTRATE_NEO4J_PASSWORD": self.neo4j.password}
            self.servings.append(Serving(home, "--rate", 0, port=0, SUBSTRATE_CURATE_MINUTES="0", **variables))
        self.ports = [serving.port for serving in self.servings]

    def kill_service(self, n: int, *, door_too: bool) -> None:
        psutil.Process(read_state(self.homes[n].address)["pid"]).kill()
        if door_too:
            self.servings[n].process.kill()
            self.servings[n].stop()
            self.servings[n] = Serving(self.homes[n], "--rate", 0, port=self.ports[n])

    def kill_neo4j(self, token: str) -> Iterator[tuple[bool, float]]:
        """While it is down: whether each service's refusal is retryable, and how long that took."""
        psutil.Process(self.neo4j.status()["pid"]).kill()
        for port in self.ports:
            started, retryable = time.monotonic(), False
            try:
                with closing(Line(port, token)) as line:
                    line.tool("recall", limit=1)
            except SubstrateError as error:
                retryable = error.retryable
            yield retryable, time.monotonic() - started
        self.neo4j.start(lambda _: None)

    def _stop(self) -> None:
        for serving in self.servings:
            serving.stop()
        for home in self.homes:
            launch.stop(home)


class Writer:
    """Even ones speak MCP and simply send a broken call again. Odd ones send a key, as `substrate mcp` does."""

    def __init__(self, number: int, deployment: Deployment) -> None:
        self.number, self.identity = number, f"tenant{number % _IDENTITIES}"
        with Substrate(home=deployment.homes[number % 2].path, identity=self.identity, operator=True) as operator:
            self.token = operator.create_token(f"client{number}").token
        self._lines = [Line(port, self.token) for port in deployment.ports]
        self._random = random.Random(number)
        self.acknowledged: dict[str, str] = {}
        self.errors: Counter[str] = Counter()
        self.crossed = 0

    def run(self, done: threading.Event) -> None:
        while not done.is_set():
            text = f"{self.identity} client {self.number} wrote entry {len(self.acknowledged)}."
            self.acknowledged[self._insist("remember", {"content": text})["id"]] = text
            if self._random.random() < 0.2:
                found = self._insist("recall", {"query": "client wrote entry"})
                self.crossed += len(set(re.findall(r"tenant\d+", str(found))) - {self.identity})
        for line in self._lines:
            line.close()

    def _insist(self, name: str, arguments: dict[str, Any]) -> Any:
        deadline, key = time.monotonic() + _RECOVERY_SECONDS, f"write {len(self.acknowledged)}"
        while time.monotonic() < deadline:
            line = self._random.choice(self._lines)
            try:
                keyed = self.number // _IDENTITIES % 2
                return line.call(name, arguments, key=key) if keyed else line.tool(name, **arguments)
            except OSError:
                self.errors["connection broke"] += 1
            except SubstrateError as error:
                self.errors[error.code] += 1
                if not error.retryable:
                    raise
            time.sleep(0.2)
        raise TimeoutError(f"client {self.number} got no answer in {_RECOVERY_SECONDS} s")


def _await_progress(writers: list[Writer]) -> None:
    goal = sum(len(writer.acknowledged) for writer in writers) + _WRITES_BETWEEN_FAULTS
    deadline = time.monotonic() + _RECOVERY_SECONDS
    while sum(len(writer.acknowledged) for writer in writers) < goal:
        if time.monotonic() > deadline:
            raise TimeoutError("the writes did not resume")
        time.sleep(0.05)
    retries = dict(sum((writer.errors.copy() for writer in writers), Counter()))
    print(f"{time.strftime('%X')} {goal} writes; retries: {retries}", file=sys.stderr)


def _stored(substrate: Substrate) -> dict[str, str]:
    stored, cursor = dict[str, str](), None
    while True:
        page = substrate.recall(limit=100, cursor=cursor, project="*")
        stored |= {result.id: result.text for result in page.results}
        if not (cursor := page.cursor):
            return stored


def _audit(deployment: Deployment, writers: list[Writer]) -> Counter[str]:
    faults = Counter({"lost": 0, "doubled": 0, "crossed": sum(writer.crossed for writer in writers)})
    for identity in {writer.identity for writer in writers}:
        sent = {id: text for w in writers if w.identity == identity for id, text in w.acknowledged.items()}
        for home in deployment.homes:
            with Substrate(home=home.path, identity=identity) as substrate:
                faults["ledgers that fail"] += not substrate.verify().ok
                stored = _stored(substrate)
        faults["lost"] += len(sent.items() - stored.items())
        faults["doubled"] += len(stored) - len(set(stored.values()))
        faults["crossed"] += sum(not text.startswith(f"{identity} ") for text in stored.values())
    return faults


def run(deployment: Deployment, rounds: int) -> bool:
    writers = [Writer(number, deployment) for number in range(_CLIENTS)]
    done, refusals = threading.Event(), list[tuple[bool, float]]()
    with ThreadPoolExecutor(_CLIENTS) as pool:
        running = [pool.submit(writer.run, done) for writer in writers]
        try:
            for turn in range(rounds):
                for n in (0, 1):
                    _await_progress(writers)
                    deployment.kill_service(n, door_too=n == turn % 2)
                _await_progress(writers)
                refusals += deployment.kill_neo4j(writers[0].token)
            _await_progress(writers)
        finally:
            done.set()
    failures = [error for future in running if (error := future.exception())]
    faults = _audit(deployment, writers)
    faults["clients that gave up"] = len(failures)
    faults["late or unclear refusals"] = sum(not ok or seconds > _REFUSAL_SECONDS for ok, seconds in refusals)
    figures = {
        "kills of a service, of Neo4j": f"{2 * rounds}, {rounds}",
        "acknowledged writes": sum(len(writer.acknowledged) for writer in writers),
        "retries": dict(sum((writer.errors for writer in writers), Counter())),
        "slowest refusal with Neo4j down, s": max(seconds for _, seconds in refusals),
    }
    table(["", ""], [*figures.items(), *faults.items(), *(("failure", repr(error)) for error in failures)])
    return not faults.total()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=2, help="each kills both services and Neo4j")
    rounds = parser.parse_args().rounds
    forget_settings()
    with tempfile.TemporaryDirectory(prefix="substrate-faults-") as folder, ExitStack() as cleanup:
        return 0 if run(Deployment(Path(folder), cleanup), rounds) else 1


if __name__ == "__main__":
    sys.exit(main())
