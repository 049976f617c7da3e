"""How long each page of `substrate ui` takes on a large synthetic store: python -m benchmarks.ui FOLDER"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

import httpx2
import psutil

from benchmarks.harness import table
from benchmarks.mixed_store import ORDERS, mixed_home, sentences
from substrate import Substrate

_WARM_UP, _TIMED = 4, 11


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
        "orders, trying a command": lambda: at("orders", command=f"make step{chance.randrange(ORDERS)}"),
        "timeline": lambda: at("timeline"),
        "subjects": lambda: at("subjects"),
        "a subject among those": lambda: at("subject", name=chance.choice(subjects).name),
        "the busiest subject": lambda: at("subject", name=subjects[0].name),
        "changes": lambda: at("changes"),
    }


def measure(http: httpx2.Client, pages: dict[str, Callable[[], str]]) -> dict[str, list[str]]:
    """The pages take turns, so that none is timed straight after itself."""
    times: dict[str, list[float]] = {name: [] for name in pages}
    for _ in range(_WARM_UP + _TIMED):
        for name, address in pages.items():
            started = time.perf_counter()
            http.get(address()).raise_for_status()
            times[name].append(1000 * (time.perf_counter() - started))
    first = [taken[0] for taken in times.values()]
    print(f"First views: median {median(first):.0f} ms, slowest {max(first):.0f}. Load: {psutil.getloadavg()[0]:.1f}")
    return {name: [f"{figure(taken[_WARM_UP:]):.0f}" for figure in (median, max)] for name, taken in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the store is kept, once it is filled")
    parser.add_argument("--notes", type=int, default=100_000)
    options = parser.parse_args()
    with mixed_home(options.folder, options.notes) as home:
        del os.environ["SUBSTRATE_PROJECT"]
        os.chdir(home.path)
        with opened_page(home.path) as http:
            one, every = (measure(http, addresses(project)) for project in ("shop", "*"))
    header = ["page", "one project: median ms", "slowest", "all projects: median ms", "slowest"]
    table(header, ([name, *one[name], *every[name]] for name in one))


if __name__ == "__main__":
    main()
