"""Speed and memory over MCP stdio: python -m benchmarks.speed locomo10.json [--large FOLDER]"""

import argparse
import os
import random
import re
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import median
from typing import Any

import anyio
import psutil

from benchmarks import locomo
from benchmarks.harness import Tools, connect, milliseconds, own_home, p95, table, write_chat
from substrate import Substrate
from substrate.home.folder import Home
from substrate.home.settings import DEFAULT_EMBEDDER
from substrate.transport.launch import read_status

_WARM_UP, _ROUNDS, _IN_A_ROUND = 1500, 5, 60
_HUB = "The annual neighbourhood festival planning board"


def notes(conversations: list[locomo.Conversation], start: int, count: int) -> Iterator[dict[str, Any]]:
    """LoCoMo's turns, and past them new ones of the same length, made of sentences drawn from its turns."""
    turns = [m | {"thread": f"{c.name}/{m['thread']}"} for c in conversations for m in c.messages]
    split = [re.split(r"(?<=[.!?]) ", turn["text"]) for turn in turns]
    sentences, chance = [sentence for parts in split for sentence in parts], random.Random(start)
    for n in range(start, start + count):
        lap, place = divmod(n, len(turns))
        text = " ".join(chance.choices(sentences, k=len(split[place]))) if lap else turns[place]["text"]
        yield turns[place] | {"text": text.strip() or "Yes.", "thread": f"{lap}/{turns[place]['thread']}"}


class Yardstick:
    """E: what sentence-transformers takes on this CPU."""

    def __init__(self) -> None:
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        from sentence_transformers import SentenceTransformer

        self._model = SentenceTransformer(DEFAULT_EMBEDDER, device="cpu")

    async def query(self, text: str) -> None:
        self._model.encode(text)

    def rate(self, texts: list[str]) -> float:
        started = time.perf_counter()
        self._model.encode(texts)
        return len(texts) / (time.perf_counter() - started)


async def measure(stores: dict[int, Tools], yardstick: Yardstick, queries: list[str]) -> list[list[object]]:
    """Rounds of each call take turns with rounds of E, so that a shared machine's moods fall on all alike."""
    actions: dict[tuple[str, str], Callable[[str], Awaitable[object]]] = {("", "E"): yardstick.query}
    for size, tools in stores.items():
        calls = calls_of(tools)
        await milliseconds(calls["recall"], queries[-_WARM_UP:])
        actions |= {(f"{size:,}", name): call for name, call in calls.items()}
    times: dict[tuple[str, str], list[float]] = {name: [] for name in actions}
    for n in range(_ROUNDS + 1):
        for name, action in actions.items():
            taken = await milliseconds(action, queries[n * _IN_A_ROUND : (n + 1) * _IN_A_ROUND])
            times[name] += taken if n else []
    e = median(times["", "E"])
    return [[*name, f"{median(t):.1f}", f"{p95(t):.1f}", f"{median(t) / e:.2f}"] for name, t in times.items()]


def calls_of(tools: Tools) -> dict[str, Callable[[str], Awaitable[object]]]:
    return {
        "recall": lambda q: tools.text("recall", query=q),
        "recall that asks for the hub": lambda q: tools.text("recall", query=f"{_HUB}: {q.split()[-1]}"),
        "briefing with a task": lambda q: tools.text("briefing", task=q),
        "remember": lambda q: tools.text("remember", content=f"Someone wanted to know: {q}"),
    }


def resident_mb(home: Home) -> str:
    service = psutil.Process(read_status(home)["service"]["pid"])
    sizes = [process.memory_info().rss // 10**6 for process in (service, *service.children(recursive=True))]
    return f"{sum(sizes)} MB resident ({' + '.join(map(str, sizes))}: the service, then its children)"


def add_hub(substrate: Substrate, links: int) -> None:
    hub, cursor = substrate.remember(_HUB).id, None
    for _ in range(links // 100):
        page = substrate.recall(limit=100, kind="message", cursor=cursor)
        for result in page.results:
            substrate.link(hub, result.id, "relates_to")
        cursor = page.cursor


def fill(home: Home, messages: list[dict[str, Any]], hub_links: int, yardstick: Yardstick) -> None:
    with Substrate() as substrate:
        if substrate.log(limit=1).events:
            return
        path, started = write_chat(home.path / "notes.jsonl", messages), time.perf_counter()
        substrate.import_path(path)
        rate = len(messages) / (time.perf_counter() - started)
        alone = yardstick.rate([message["text"] for message in messages[:2000]])
        print(
            f"import: {rate:.0f} a second, {rate / alone:.2f} of sentence-transformers alone ({alone:.0f})", flush=True
        )
        add_hub(substrate, hub_links)


async def run(conversations: list[locomo.Conversation], large: Path | None) -> None:
    queries = [question.text for c in conversations for question in c.questions]
    random.Random(0).shuffle(queries)
    yardstick, homes, stores = Yardstick(), {}, {}
    async with AsyncExitStack() as running:
        for size, hub_links, folder in [(10_000, 0, None), *[(100_000, 5_000, large)] * bool(large)]:
            homes[size] = running.enter_context(
                own_home(folder, SUBSTRATE_CURATE_MINUTES="0", SUBSTRATE_BACKUP_HOURS="0")
            )
            fill(homes[size], list(notes(conversations, 0, size)), hub_links, yardstick)
            stores[size] = await running.enter_async_context(connect())
        table(["notes", "call", "median ms", "p95 ms", "in E"], await measure(stores, yardstick, queries))
        for size, home in homes.items():
            print(f"{size:,} notes: {resident_mb(home)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument(
        "--large",
        type=Path,
        metavar="FOLDER",
        help="also 100,000 notes with a hub of 5,000 links, in a home that is kept here",
    )
    options = parser.parse_args()
    anyio.run(run, locomo.load(options.path), options.large)


if __name__ == "__main__":
    main()
