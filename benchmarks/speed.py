"""Speed and memory over MCP stdio: python -m benchmarks.speed locomo10.json [--large]"""

import argparse
import os
import random
import re
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import anyio
import psutil

from benchmarks import locomo
from benchmarks.harness import Tools, connect, milliseconds, own_home, p95, table, write_chat
from substrate import Substrate
from substrate.runtime.home import Home
from substrate.runtime.settings import DEFAULT_EMBEDDER
from substrate.runtime.status import read_status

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


async def measure(tools: Tools, yardstick: Yardstick, queries: list[str], size: int) -> list[list[object]]:
    """Rounds of each call take turns with rounds of E, so that a shared machine's moods fall on all alike."""
    await milliseconds(lambda q: tools.text("recall", query=q), queries[-_WARM_UP:])
    actions = {
        "E": yardstick.query,
        "recall": lambda q: tools.text("recall", query=q),
        "recall that finds the hub": lambda q: tools.text("recall", query=f"{_HUB}: {q.split()[-1]}"),
        "briefing with a task": lambda q: tools.text("briefing", task=q),
        "remember": lambda q: tools.text("remember", content=f"At {size} notes, someone wanted to know: {q}"),
    }
    times: dict[str, list[float]] = {name: [] for name in actions}
    for n in range(_ROUNDS + 1):
        for name, action in actions.items():
            taken = await milliseconds(action, queries[n * _IN_A_ROUND : (n + 1) * _IN_A_ROUND])
            times[name] += taken if n else []
    e = median(times["E"])
    return [
        [f"{size:,}", name, f"{median(t):.1f}", f"{p95(t):.1f}", f"{median(t) / e:.2f}"] for name, t in times.items()
    ]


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


async def run(conversations: list[locomo.Conversation], sizes: dict[int, int]) -> None:
    queries = [question.text for c in conversations for question in c.questions]
    random.Random(0).shuffle(queries)
    yardstick, held = Yardstick(), 0
    with own_home() as home, Substrate() as substrate:
        for size, hub_links in sizes.items():
            messages = list(notes(conversations, held, size - held))
            path, started = write_chat(home.path / f"{size}.jsonl", messages), time.perf_counter()
            substrate.import_path(path)
            rate = len(messages) / (time.perf_counter() - started)
            alone = yardstick.rate([message["text"] for message in messages[:2000]])
            add_hub(substrate, hub_links)
            async with connect() as tools:
                table(["notes", "call", "median ms", "p95 ms", "in E"], await measure(tools, yardstick, queries, size))
            print(f"import: {rate:.0f} a second, {rate / alone:.2f} of sentence-transformers alone ({alone:.0f})")
            print(resident_mb(home), end="\n\n", flush=True)
            held = size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--large", action="store_true", help="go on to 100,000 notes, with a hub of 5,000 links")
    options = parser.parse_args()
    anyio.run(run, locomo.load(options.path), {10_000: 0} | ({100_000: 5_000} if options.large else {}))


if __name__ == "__main__":
    main()
