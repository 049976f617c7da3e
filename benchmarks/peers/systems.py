"""How each system is started, loaded and called, and what was chosen to be fair to it."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from datetime import datetime
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.harness import connect, own_home, write_chat
from substrate import Substrate
from substrate.graph.database import batches
from substrate.home.folder import Home
from substrate.home.settings import DEFAULT_EMBEDDER, Settings
from substrate.language.embedder import Embedder
from substrate.language.terms import STOP_WORDS
from substrate.model.version import __version__
from substrate.server.neo4j import USER, ManagedNeo4j

Note = dict[str, Any]
Call = Callable[[str], Awaitable[str]]
TOP, _BATCH = 10, 100
# mempalace checks for updates only if its home says so, and it gets an empty one.
_NO_TELEMETRY = {
    "ANONYMIZED_TELEMETRY": "False",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "OTEL_SDK_DISABLED": "true",
}


class System(NamedTuple):
    """A loaded server: its searches by the names of their rows, its write, and the refs in a reply, best first."""

    searches: dict[str, Call]
    write: Call
    refs: Callable[[Any], list[str]]


def line(note: Note) -> str:
    """Neither peer takes a note's author or date as a field, so both go in the text, the date as questions put it."""
    at = datetime.fromisoformat(note["at"])
    return f"{note['author']} ({at.day} {at:%B %Y}): {note['text']}"


def named(package: str, command: str) -> str:
    """Asks the peer's own Python, because a handshake may give the version of the MCP framework."""
    python = shutil.which("python", path=Path(command).resolve().parent)
    if not python:
        return package
    script = f"from importlib.metadata import version; print(version({package!r}))"
    return f"{package} {subprocess.check_output([python, '-Ic', script], text=True).strip()}"


@contextmanager
def peer_home() -> Iterator[tuple[Path, dict[str, str]]]:
    """A temporary home and its variables. The user's own could point a peer at a real store."""
    for name in [name for name in os.environ if name.startswith(("MEMPAL", "CHROMA_", "NEO4J_", "FASTMCP_"))]:
        del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="substrate-benchmark-") as folder:
        yield Path(folder), _NO_TELEMETRY | dict.fromkeys(("HOME", "USERPROFILE", "XDG_CONFIG_HOME"), folder)


@contextmanager
def served_minilm() -> Iterator[str]:
    """The URL of an OpenAI-compatible endpoint on loopback, with the model and runtime of our own service."""
    embedder = Embedder(DEFAULT_EMBEDDER)
    embedder.load()
    if not embedder.ready:
        raise RuntimeError(embedder.detail)

    class Handler(BaseHTTPRequestHandler):
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
            # Not documents(): its cache would answer a second search for the same question.
            vectors = [vector.tolist() for text in texts if (vector := embedder.query(text)) is not None]
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(
                json.dumps({"data": [{"index": n, "embedding": v} for n, v in enumerate(vectors)]}).encode()
            )

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@asynccontextmanager
async def ours(notes: list[Note]) -> AsyncIterator[System]:
    with own_home(SUBSTRATE_CURATE_MINUTES="0") as home:
        with Substrate() as substrate:
            substrate.import_path(write_chat(home.path / "chat.jsonl", notes))
        async with connect() as tools:
            yield System(
                {f"Identity Substrate {__version__}": lambda q: tools.text("recall", query=q, limit=TOP)},
                lambda text: tools.text("remember", content=text),
                lambda reply: [result["ref"] for result in reply["results"]],
            )


@asynccontextmanager
async def neo4j_memory(command: str, notes: list[Note]) -> AsyncIterator[System]:
    """One entity a note, since it ranks entities, and no relations, since they would only lengthen its replies.

    Its search takes no limit: the time and the size are those of the whole reply, the quality that of the first 10.
    """

    def entity(name: str, text: str) -> dict[str, Any]:
        return {"name": name, "type": "message", "observations": [text]}

    def keywords(question: str) -> str:
        """Lower-case words need no Lucene escapes. Its index keeps stop words, which would match nearly every note."""
        words = re.findall(r"\w+", question.lower())
        return " ".join([word for word in words if word not in STOP_WORDS] or words) or "nothing"

    # Names are searched too, so they are words that no question holds.
    by_name = {f"note{n}": note for n, note in enumerate(notes)}
    with peer_home() as (folder, variables):
        neo4j = ManagedNeo4j(Home(folder), Settings(maven_mirror=os.environ.get("SUBSTRATE_MAVEN_MIRROR")))
        try:
            uri = neo4j.start(lambda _: None)
            variables |= {"NEO4J_URI": uri, "NEO4J_USERNAME": USER, "NEO4J_PASSWORD": neo4j.password}
            async with connect([command], **variables) as tools:
                for batch in batches([entity(name, line(note)) for name, note in by_name.items()], _BATCH):
                    await tools.text("create_entities", entities=batch)
                yield System(
                    {named("mcp-neo4j-memory", command): lambda q: tools.text("search_memories", query=keywords(q))},
                    lambda text: tools.text("create_entities", entities=[entity(f"new{hash(text)}", text)]),
                    lambda reply: [by_name[found["name"]]["ref"] for found in reply["entities"]],
                )
        finally:
            neo4j.stop()


@asynccontextmanager
async def mempalace(command: str, notes: list[Note]) -> AsyncIterator[System]:
    """One drawer a note, a wing a conversation and a room a sitting, on its default backend.

    It gets two rows: its default search, and the one that adds BM25 candidates. Each embedding costs it a loopback
    request that its built-in MiniLM would not.
    """
    with peer_home() as (folder, variables), served_minilm() as url:
        variables |= {
            "MEMPALACE_PALACE_PATH": str(folder / "palace"),
            "MEMPALACE_EMBEDDING_MODEL": "openai-compat",
            "MEMPALACE_EMBEDDING_API_URL": url,
            "MEMPALACE_EMBEDDING_API_MODEL": DEFAULT_EMBEDDER,
            "no_proxy": "127.0.0.1",
        }
        async with connect([command], **variables) as tools:

            async def search(strategy: str, query: str) -> str:
                return await tools.text("mempalace_search", query=query, limit=TOP, candidate_strategy=strategy)

            async def write(text: str) -> str:
                reply = await tools.text("mempalace_add_drawer", wing="bench", room="notes", content=text)
                # It reports a failure as an ordinary reply, which would be timed as a fast write.
                if not json.loads(reply).get("success"):
                    raise RuntimeError(reply)
                return reply

            refs: dict[str, str] = {}
            for batch in batches(notes, _BATCH):
                places = [note["thread"].split("/") for note in batch]
                items = [{"wing": w, "room": r, "content": line(n)} for n, (w, r) in zip(batch, places, strict=True)]
                # No similarity reaches 2, so no note is dropped as a near copy of another.
                reply = await tools.call("mempalace_checkpoint", items=items, dedup_threshold=2)
                if len(reply.get("added", [])) != len(batch):
                    raise RuntimeError(f"mempalace did not store every note: {reply | {'added': '...'}}")
                refs |= {added["drawer_id"]: note["ref"] for added, note in zip(reply["added"], batch, strict=True)}
            name = named("mempalace", command)
            yield System(
                {name: partial(search, "vector"), f"{name}, union search": partial(search, "union")},
                write,
                lambda reply: [refs[result["drawer_id"]] for result in reply["results"]],
            )
