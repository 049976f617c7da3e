"""Speed and quality beside other memory servers: python -m benchmarks.peers locomo10.json --bin DIR [--bin DIR]

Install mcp-neo4j-memory and mempalace, each in a virtual environment of its own, and name the folders that hold
their commands. Each system gets the same notes in one store, and the same calls over MCP stdio.
mempalace logs every write to stderr: send that to a file, so that a terminal does not slow it.
"""

import argparse
import json
import os
import random
import shutil
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import mean, median

import anyio

from benchmarks import locomo
from benchmarks.harness import BM25, milliseconds, p95, table
from benchmarks.peers.systems import TOP, Call, Note, System, line, mempalace, neo4j_memory, ours
from substrate.graph.database import batches

_WARM_UP, _WRITES, _IN_A_ROUND = 600, 100, 25


def share(question: locomo.Question, refs: list[str]) -> float:
    return len(question.evidence & set(refs[:TOP])) / len(question.evidence)


async def in_rounds(calls: list[Call], texts: list[str]) -> list[list[tuple[float, str]]]:
    """The milliseconds and the reply of each call. They take turns, so that a shared machine's moods fall on all."""
    answers: list[list[tuple[float, str]]] = [[] for _ in calls]
    for batch in batches(texts, _IN_A_ROUND):
        for call, own in zip(calls, answers, strict=True):
            for text in batch:
                started = anyio.current_time()
                reply = await call(text)
                own.append((1000 * (anyio.current_time() - started), reply))
    return answers


async def measure(systems: list[System], notes: list[Note], questions: list[locomo.Question]) -> list[list[object]]:
    searches = [(n, name, search) for n, system in enumerate(systems) for name, search in system.searches.items()]
    # The warm-up asks for the openings of notes, so that no cache has seen a timed question.
    for system in systems:
        for search, count in zip(system.searches.values(), (_WARM_UP, _IN_A_ROUND), strict=False):
            await milliseconds(search, [" ".join(line(note).split()[:12]) for note in notes[:count]])
    searched = await in_rounds([search for *_, search in searches], [question.text for question in questions])
    # Writes come last, so that they change no search. The first half of them is their warm-up.
    texts = [f"Note {n}: someone wanted to know: {q.text}" for n, q in enumerate(questions[: 2 * _WRITES])]
    written = await in_rounds([system.write for system in systems], texts)
    rows: list[list[object]] = []
    for (n, name, _), answers in zip(searches, searched, strict=True):
        times, replies = zip(*answers, strict=True)
        found = mean(share(q, systems[n].refs(json.loads(r))) for q, r in zip(questions, replies, strict=True))
        write = median(taken for taken, _ in written[n][len(texts) // 2 :])
        timed = (f"{taken:.1f}" for taken in (median(times), p95(times), write))
        rows.append([name, f"{len(notes):,}", *timed, found, f"{median(map(len, replies)):,.0f}"])
    return rows


async def run(conversations: list[locomo.Conversation], commands: dict[str, str], most: int) -> None:
    notes = [m | {key: f"{c.name}/{m[key]}" for key in ("thread", "ref")} for c in conversations for m in c.messages]
    questions = [
        q._replace(evidence={f"{c.name}/{ref}" for ref in q.evidence})
        for c in conversations
        for q in c.questions
        if q.category < 5
    ]
    questions = random.Random(0).sample(questions, min(most, len(questions)))
    starting = (
        ours(notes),
        neo4j_memory(commands["mcp-neo4j-memory"], notes),
        mempalace(commands["mempalace-mcp"], notes),
    )
    async with AsyncExitStack() as running:
        rows = await measure([await running.enter_async_context(system) for system in starting], notes, questions)
    index = BM25([line(note) for note in notes])
    found = mean(share(q, [notes[n]["ref"] for n in index.top(q.text, TOP)]) for q in questions)
    header = ["system", "notes", "search median ms", "search p95 ms", "write median ms", "evidence turns in top 10"]
    table([*header, "median reply characters"], [*rows, ["BM25", f"{len(notes):,}", "", "", "", found, ""]])
    print(f"{len(questions)} questions, after {min(_WARM_UP, len(notes))} searches to warm up.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--bin", action="append", required=True, metavar="DIR", help="a folder with a peer's command")
    parser.add_argument(
        "--conversations", type=int, default=10, metavar="N", help="the last N; 5 are the held-out half"
    )
    parser.add_argument("--questions", type=int, default=300, metavar="N", help="a seeded sample of N")
    options = parser.parse_args()
    if options.conversations < 1 or options.questions < 2:
        parser.error("it takes at least 1 conversation and 2 questions")
    commands = {
        name: shutil.which(name, path=os.pathsep.join(options.bin)) or parser.error(f"no --bin folder holds {name}")
        for name in ("mcp-neo4j-memory", "mempalace-mcp")
    }
    anyio.run(run, locomo.load(options.path)[-options.conversations :], commands, options.questions)


if __name__ == "__main__":
    main()
