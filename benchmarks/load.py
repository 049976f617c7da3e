"""`substrate serve` under load: python -m benchmarks.load throughput|tenants|memory"""

import argparse
import itertools
import json
import random
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

import psutil

from benchmarks.harness import DATA, own_home, p95, table
from benchmarks.serving import Line, Serving
from benchmarks.technical import measures
from substrate import Substrate
from substrate.transport.launch import read_status

_SET = json.loads((DATA / "technical_notes.json").read_text(encoding="utf-8"))
_QUERIES = [query["query"] for query in _SET["queries"]]
_NOTES = _SET["notes"]
_IDENTITIES, _NOTES_EACH = 8, 40
_serial = itertools.count()


def _token(identity: str) -> str:
    with Substrate(identity=identity, operator=True) as operator:
        return operator.create_token("load").token


def _store(port: int, token: str, notes: list[dict[str, Any]]) -> dict[str, str]:
    with closing(Line(port, token)) as line:
        return {line.tool("remember", title=n["title"], content=n["content"])["id"]: n["id"] for n in notes}


class Crowd:
    """32 clients over 8 identities, each with a token and a connection of its own."""

    def __init__(self, port: int) -> None:
        tokens = [_token(f"tenant{n % _IDENTITIES}") for n in range(32)]
        self._ids = [list(_store(port, token, _NOTES[:_NOTES_EACH])) for token in tokens[:_IDENTITIES]]
        self._lines = [Line(port, token) for token in tokens]

    def run(self, clients: int, mix: dict[str, int], more: Callable[[], bool]) -> list[float]:
        """Each client calls again as soon as it is answered. Return every call's milliseconds."""
        with ThreadPoolExecutor(clients) as pool:
            return [ms for part in pool.map(lambda n: list(self._calls(n, mix, more)), range(clients)) for ms in part]

    def _calls(self, client: int, mix: dict[str, int], more: Callable[[], bool]) -> Iterator[float]:
        line, chance = self._lines[client], random.Random(next(_serial))
        while more():
            (kind,) = chance.choices(list(mix), list(mix.values()))
            choices: dict[str, tuple[str, dict[str, Any]]] = {
                "recall": ("recall", {"query": chance.choice(_QUERIES)}),
                "remember": ("remember", {"content": f"Asked for time {next(_serial)}: {chance.choice(_QUERIES)}"}),
                "read": ("read", {"id": chance.choice(self._ids[client % _IDENTITIES])}),
                "list": ("recall", {"limit": 3}),
                "briefing": ("briefing", {}),
            }
            name, arguments = choices[kind]
            started = time.perf_counter()
            line.tool(name, **arguments)
            yield 1000 * (time.perf_counter() - started)


def _for(seconds: float) -> Callable[[], bool]:
    end = time.monotonic() + seconds
    return lambda: time.monotonic() < end


def _times(calls: int) -> Callable[[], bool]:
    made = itertools.count()
    return lambda: next(made) < calls


def throughput(serving: Serving) -> None:
    """The sizes take turns, forwards and back, so that a warming JVM and a growing store favour none."""
    crowd, mix = Crowd(serving.port), {"recall": 60, "read": 20, "remember": 20}
    crowd.run(8, mix, _for(45))
    runs: dict[int, list[tuple[list[float], float]]] = {1: [], 8: [], 32: []}
    for clients in (1, 8, 32, 32, 8, 1) * 2:
        started = time.monotonic()
        runs[clients].append((crowd.run(clients, mix, _for(10)), time.monotonic() - started))
    rows = []
    for clients, parts in runs.items():
        times = [ms for part, _ in parts for ms in part]
        each = " ".join(f"{len(part) / seconds:.0f}" for part, seconds in parts)
        rate = len(times) / sum(seconds for _, seconds in parts)
        rows.append([clients, f"{rate:.1f}", each, f"{statistics.median(times):.0f}", f"{p95(times):.0f}"])
    print(f"mix, in percent: {mix}")
    table(["clients", "calls a second", "in each run", "median ms", "p95 ms"], rows)


def tenants(serving: Serving) -> None:
    """The other identities hold the small one's very queries, so each is a nearer match than its own answer."""
    token = _token("small")
    names = _store(serving.port, token, _NOTES[:_NOTES_EACH])
    queries = [query for query in _SET["queries"] if set(query["relevant"]) & set(names.values())]

    def measure() -> list[object]:
        _await_quiet(serving)
        times, rankings = [], []
        with closing(Line(serving.port, token)) as line:
            # The first passes warm the JVM, which would otherwise flatter the second measurement.
            for query in queries * (1000 // len(queries)):
                started = time.perf_counter()
                results = line.tool("recall", query=query["query"])["results"]
                times.append(1000 * (time.perf_counter() - started))
                rankings.append([names[result["id"]] for result in results])
        last = times[-5 * len(queries) :]
        return [f"{statistics.median(last):.1f}", f"{p95(last):.1f}", *measures(queries, rankings[-len(queries) :])]

    def move_in(n: int) -> None:
        texts = random.Random(n).sample(_QUERIES, 2)
        with Substrate(identity=f"tenant{n}") as neighbour:
            for text in texts:
                neighbour.remember(text)

    alone = measure()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(move_in, range(999)))
    print(f"{_NOTES_EACH} notes and {len(queries)} queries; the others have 2 notes each")
    header = ["identities", "median ms", "p95 ms", "first", "in top 5", "in top 10", "MRR"]
    table(header, [[1, *alone], [1000, *measure()]])


def _await_quiet(serving: Serving) -> None:
    """After writes the service refreshes their identities' cached briefings."""
    service = psutil.Process(read_status(serving.home)["service"]["pid"])
    while service.cpu_percent(3) > 5:
        pass


def memory(serving: Serving) -> None:
    crowd, mix = Crowd(serving.port), {"read": 68, "list": 20, "recall": 9, "remember": 2, "briefing": 1}
    status = read_status(serving.home)
    processes = [psutil.Process(pid) for pid in (serving.process.pid, status["service"]["pid"], status["neo4j"]["pid"])]
    rows = []
    for step in range(1, 11):
        crowd.run(8, mix, _times(5000))
        rows.append([5000 * step, *(process.memory_info().rss >> 20 for process in processes)])
    print(f"mix, in percent: {mix}")
    table(["calls", "serve MB", "service MB", "Neo4j MB"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (throughput, tenants, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    part = parts[parser.parse_args().part]
    with own_home(SUBSTRATE_CURATE_MINUTES="0") as home, Serving(home, "--rate", 0) as serving:
        part(serving)


if __name__ == "__main__":
    main()
