"""How long each page of `substrate ui` takes on a large synthetic store: python -m benchmarks.ui FOLDER"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import urlencode

import httpx2
import numpy as np
import psutil

from benchmarks.harness import DATA, forget_settings, own_home, p95, table
from substrate import Substrate
from substrate.engine.call import Engine
from substrate.graph.database import Database
from substrate.graph.migrations import migrate
from substrate.home.folder import Home
from substrate.home.settings import DEFAULT_EMBEDDER, Settings
from substrate.language.embedder import Embedder, Vector
from substrate.ledger.chain import Draft
from substrate.model import clock
from substrate.model.ids import new_id
from substrate.model.records import Checkpoint, Note
from substrate.model.replies import Reply
from substrate.model.requests import Caller, Nothing
from substrate.search.new_subjects import settle
from substrate.server.neo4j import ManagedNeo4j
from substrate.service.assembly import assemble
from substrate.transport.launch import read_status

_IN_A_SESSION, _PROJECTS, _AGENTS = 250, ("shop", "billing", "search", "platform", "docs"), ("ada", "grace", "scout")
_KINDS = {"message": 60, "observation": 20, "fact": 12, "decision": 7, "work": 0.5, "todo": 0.5}
_ORDERS, _CONFLICTS, _WARM_UP, _TIMED = 200, 20, 10, 20
# Or the service would look for outdated notes among all of them, behind the pages that are timed.
_COUNT_AS_COMPARED = "MATCH (c:Chunk) WHERE c.uncompared CALL (c) { REMOVE c.uncompared } IN TRANSACTIONS"


def sentences() -> list[str]:
    notes = json.loads((DATA / "technical_notes.json").read_text(encoding="utf-8"))["notes"]
    found = (sentence for note in notes for sentence in re.split(r"(?<=[.!?])\s+|\n", note["content"]))
    return sorted({sentence for sentence in found if 40 < len(sentence) < 200 and sentence[0].isupper()})


class SummingEmbedder(Embedder):
    """A note's vector is the sum of its sentences' real ones, so the model runs once a sentence and not once a note."""

    def __init__(self, pool: list[str]) -> None:
        super().__init__(DEFAULT_EMBEDDER)
        self.load()
        self._pool = pool
        self._vectors = np.array(super().documents(pool))
        self.made: dict[str, Vector] = {}

    def text(self, chance: random.Random) -> str:
        chosen = chance.sample(range(len(self._pool)), 2)
        text, vector = " ".join(self._pool[n] for n in chosen), self._vectors[chosen].sum(axis=0)
        self.made[text] = vector / np.linalg.norm(vector)
        return text

    def documents(self, texts: Sequence[str]) -> list[Vector] | None:
        others = [text for text in texts if text not in self.made]
        self.made.update(zip(others, super().documents(others) or [], strict=True))
        return [self.made[text] for text in texts]


def fill(home: Home, notes: int) -> None:
    """A year of sessions, each one signed write. Neo4j has a larger cache here than when it is timed."""
    home.create()
    with ExitStack() as running:
        server = ManagedNeo4j(home, Settings(neo4j_page_cache_mb=1024, neo4j_heap_mb=1024))
        running.callback(server.stop)
        database = running.enter_context(closing(Database(server.start(print), "neo4j", server.password)))
        migrate(database)
        embedder = SummingEmbedder(sentences())
        engine, chance = assemble(home, Settings(), database, embedder), random.Random(0)
        engine.followers.clear()
        sessions, started = notes // _IN_A_SESSION, time.monotonic()
        for n in range(sessions):
            engine.ledger.now = partial(clock.shift, clock.now(), (n / sessions - 1) * 365 * 86400)
            store_session(engine, embedder, chance, _PROJECTS[n % len(_PROJECTS)])
            embedder.made.clear()
            if n % 20 == 19:
                print(f"{(n + 1) * _IN_A_SESSION:,} notes after {time.monotonic() - started:.0f} s", flush=True)
        settle(database.scoped("default"))
        database.execute(_COUNT_AS_COMPARED)


def store_session(engine: Engine, embedder: SummingEmbedder, chance: random.Random, project: str) -> None:
    caller = Caller(agent=chance.choice(_AGENTS), session=new_id(), project_name=project)
    writer = engine.writer(caller, "remember", new_id())
    kinds = chance.choices(list(_KINDS), list(_KINDS.values()), k=_IN_A_SESSION)
    fields: list[dict[str, Any]] = [
        {"kind": kind, "content": embedder.text(chance), "importance": chance.randint(2, 8)} for kind in kinds
    ]

    def compose(draft: Draft) -> Reply:
        shared: dict[str, Any] = draft.authorship() | {"project": writer.projects.chosen(None)}
        for own in fields:
            draft.add(Note(**own, **shared))
        draft.add(Checkpoint(kind="checkpoint", content=embedder.text(chance), final=True, **shared))
        return Reply()

    writer.commit(Nothing(), Reply, compose)


def furnish() -> None:
    """What the pages show besides notes, through the API."""
    chance, pool = random.Random(1), sentences()
    with Substrate(agent="ada", project="shop") as agent, Substrate(operator=True, project="shop") as operator:
        if operator.changes().changes:
            return
        for n, sentence in enumerate(chance.sample(pool, _ORDERS)):
            operator.calibrate(f"Before release step {n}, check this. {sentence}", when=f"run make step{n}")
        facts = [fact.id for fact in operator.list_memories({"kind": "fact"}, limit=100).results]
        for n in range(_CONFLICTS):
            agent.link(facts[2 * n], facts[2 * n + 1], "contradicts")
        for junk in ("test", "asdf", "ok"):
            agent.remember(junk)
        operator.tidy("pin", facts[-5:])
        operator.tidy("forget", where={"project": "docs", "kind": "decision"})


@contextmanager
def opened_page(folder: Path) -> Iterator[httpx2.Client]:
    command = [sys.executable, "-P", "-m", "substrate", "ui", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=folder) as process, ExitStack() as running:
        running.callback(process.terminate)
        assert process.stdout
        http = running.enter_context(httpx2.Client(trust_env=False, follow_redirects=True, timeout=120))
        http.base_url = http.get(json.loads(process.stdout.readline())["url"]).raise_for_status().url
        yield http


def addresses(project: str) -> dict[str, Callable[[], str]]:
    """Each page, with another memory or other words each time."""
    chance, pool = random.Random(2), sentences()
    with Substrate(operator=True, project=project) as operator:
        chosen = next((key for key, name in operator.overview(counts=False).projects.items() if name == project), "*")
        ids = [fact.id for fact in operator.list_memories({"kind": "fact", "until": "3 months ago"}, limit=100).results]
        cursor = operator.list_memories({"until": "6 months ago"}).cursor
        subjects = operator.subjects(limit=32).subjects
        busiest = operator.recall(about=subjects[0].name).subject
    print(f"The busiest subject of {project} is named by {busiest and busiest.memories} memories.")

    def at(page: str, /, **query: object) -> str:
        return f"{page}?{urlencode({'project': chosen} | query)}"

    def words() -> str:
        return " ".join(chance.choice(pool).split()[:6])

    views = ("pinned", "unused", "stale", "outdated", "junk", "archived")
    return {
        "briefing": lambda: at("briefing"),
        "briefing for a task": lambda: at("briefing", task=words()),
        "memories": lambda: at("memories"),
        "memories, six months back": lambda: at("memories", cursor=cursor),
        "memories, filtered": lambda: at("memories", kind="decision", agent="ada", since="3 months ago"),
        **{f"memories, {view}": partial(at, "memories", only=view) for view in views},
        "search": lambda: at("memories", q=words()),
        "one memory": lambda: at("memory", id=chance.choice(ids)),
        "its editor": lambda: at("edit", id=chance.choice(ids)),
        "agenda": lambda: at("agenda"),
        "orders": lambda: at("orders"),
        "orders, trying a command": lambda: at("orders", command=f"make step{chance.randrange(_ORDERS)}"),
        "timeline": lambda: at("timeline"),
        "subjects": lambda: at("subjects"),
        "a subject among those": lambda: at("subject", name=chance.choice(subjects).name),
        "the busiest subject": lambda: at("subject", name=subjects[0].name),
        "changes": lambda: at("changes"),
    }


def cpu_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def measure(http: httpx2.Client, pages: dict[str, Callable[[], str]], home: Home) -> dict[str, list[str]]:
    """The pages take turns, so that none is timed straight after itself."""
    service = psutil.Process(read_status(home)["service"]["pid"])
    processes = list({service, *service.children(recursive=True), *psutil.Process().children()})
    times: dict[str, list[float]] = {name: [] for name in pages}
    cpu: dict[str, list[float]] = {name: [] for name in pages}
    for _ in range(_WARM_UP + _TIMED):
        for name, address in pages.items():
            used, started = cpu_seconds(processes), time.perf_counter()
            http.get(address()).raise_for_status()
            times[name].append(1000 * (time.perf_counter() - started))
            cpu[name].append(1000 * (cpu_seconds(processes) - used))
    first = [taken[0] for taken in times.values()]
    print(f"First views: median {median(first):.0f} ms, slowest {max(first):.0f}. Load: {psutil.getloadavg()[0]:.1f}")
    timed = slice(_WARM_UP, None)
    figures = {name: (median(times[name][timed]), p95(times[name][timed]), median(cpu[name][timed])) for name in pages}
    return {name: [f"{figure:.0f}" for figure in row] for name, row in figures.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the home, which is filled once and kept")
    parser.add_argument("--notes", type=int, default=100_000)
    options = parser.parse_args()
    folder = options.folder.resolve()
    forget_settings()
    if not folder.exists():
        fill(Home(folder), options.notes)
    with own_home(folder, SUBSTRATE_CURATE_MINUTES="0", SUBSTRATE_BACKUP_HOURS="0") as home:
        del os.environ["SUBSTRATE_PROJECT"]
        os.chdir(folder)
        furnish()
        with opened_page(folder) as http:
            one, every = (measure(http, addresses(project), home) for project in ("shop", "*"))
    header = ["page", "one project: median ms", "p95 ms", "CPU ms", "all projects: median ms", "p95 ms", "CPU ms"]
    table(header, ([name, *one[name], *every[name]] for name in one))


if __name__ == "__main__":
    main()
