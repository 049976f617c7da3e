"""What the benchmarks share: a home of their own, the MCP client, BM25 and tables."""

import json
import math
import os
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager, closing, contextmanager
from pathlib import Path
from typing import Any

import mcp
import Stemmer
from mcp import types

from substrate.home.folder import Home
from substrate.language.terms import STOP_WORDS, words
from substrate.transport import launch
from substrate.transport.client import Client

DATA = Path(__file__).with_name("data")


def forget_settings() -> None:
    """Of the user's settings, a benchmark takes only the models."""
    kept = ("SUBSTRATE_CACHE", "SUBSTRATE_MAVEN_MIRROR", "SUBSTRATE_EMBEDDER", "SUBSTRATE_RERANKER")
    for name in [name for name in os.environ if name.startswith("SUBSTRATE_") and name not in kept]:
        del os.environ[name]


@contextmanager
def own_home(kept_in: Path | None = None, **variables: str) -> Iterator[Home]:
    """A running service in a temporary home."""
    forget_settings()
    with tempfile.TemporaryDirectory(prefix="substrate-benchmark-") as scratch:
        folder = str(kept_in or scratch)
        os.environ.update(SUBSTRATE_HOME=folder, SUBSTRATE_PROJECT="bench", **variables)
        home = Home(folder)
        try:
            with closing(Client(home)) as client:
                client.send({"operation": "ready"})
            yield home
        finally:
            launch.stop(home)


class Tools:
    def __init__(self, client: mcp.Client) -> None:
        self._client = client

    async def text(self, tool: str, /, **arguments: Any) -> str:
        result = await self._client.call_tool(tool, arguments)
        text = "".join(block.text for block in result.content if isinstance(block, types.TextContent))
        if result.is_error:
            raise RuntimeError(text)
        return text

    async def call(self, tool: str, /, **arguments: Any) -> Any:
        return json.loads(await self.text(tool, **arguments))


@asynccontextmanager
async def connect(
    command: Sequence[str] = (sys.executable, "-m", "substrate", "mcp"), **variables: str
) -> AsyncIterator[Tools]:
    server = mcp.StdioServerParameters(command=command[0], args=list(command[1:]), env=os.environ | variables)
    async with mcp.Client(server, mode="legacy") as client:
        await client.list_tools()
        yield Tools(client)


async def milliseconds(action: Callable[[str], Awaitable[object]], inputs: Iterable[str]) -> list[float]:
    times = []
    for text in inputs:
        started = time.perf_counter()
        await action(text)
        times.append(1000 * (time.perf_counter() - started))
    return times


def p95(values: Sequence[float]) -> float:
    return statistics.quantiles(values, n=20)[-1]


def write_chat(path: Path, messages: Iterable[dict[str, Any]]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(message) + "\n" for message in messages)
    return path


class BM25:
    """Plain Okapi BM25, stemmed and without stop words: the baseline beside every quality figure."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._stemmer = Stemmer.Stemmer("english")
        self._documents = [Counter(self._terms(text)) for text in texts]
        self._mean = statistics.mean(document.total() for document in self._documents)
        self._holders: dict[str, list[int]] = {}
        for n, document in enumerate(self._documents):
            for term in document:
                self._holders.setdefault(term, []).append(n)

    def top(self, query: str, limit: int) -> list[int]:
        scores: dict[int, float] = {}
        for term in self._terms(query):
            holders = self._holders.get(term, [])
            rarity = math.log(1 + (len(self._documents) - len(holders) + 0.5) / (len(holders) + 0.5))
            for n in holders:
                count, length = self._documents[n][term], self._documents[n].total() / self._mean
                scores[n] = scores.get(n, 0) + rarity * count / (count + 1.2 * (0.25 + 0.75 * length))
        return sorted(scores, key=lambda n: -scores[n])[:limit]

    def _terms(self, text: str) -> list[str]:
        return list(self._stemmer.stemWords([word for word in words(text.lower()) if word not in STOP_WORDS]))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [[f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
    print(
        "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *cells]), end="\n\n", flush=True
    )
