"""Speed and quality beside other memory servers: python -m benchmarks.peers locomo10.json --bin DIR [--bin DIR]

Install mcp-neo4j-memory and mempalace, each in a virtual environment of its own, and name the folders that hold
their commands. Each system in turn gets the same notes in one store, and the same calls over MCP stdio.
mempalace logs every write to stderr: send that to a file, so that a terminal does not slow it.
"""

import argparse
import json
import os
import shutil
from pathlib import Path
from statistics import mean, median

import anyio

from benchmarks import locomo
from benchmarks.harness import BM25, milliseconds, p95, table
from benchmarks.peers.systems import TOP, Note, System, line, mempalace, neo4j_memory, ours

_WARM_UP, _WRITES = 600, 200


def share(question: locomo.Question, refs: list[str]) -> float:
    return len(question.evidence & set(refs[:TOP])) / len(question.evidence)


async def measure(system: System, notes: list[Note], questions: list[locomo.Question]) -> list[list[object]]:
    # The warm-up asks for the openings of notes, so that no cache has seen a timed question.
    warm_up = [" ".join(line(note).split()[:12]) for note in notes[:_WARM_UP]]
    searched = []
    for name, search in system.searches.items():
        await milliseconds(search, warm_up)
        times, shares, sizes = list[float](), list[float](), list[int]()
        for question in questions:
            started = anyio.current_time()
            reply = await search(question.text)
            times.append(1000 * (anyio.current_time() - started))
            shares.append(share(question, system.refs(json.loads(reply))))
            sizes.append(len(reply))
        searched.append((name, times, mean(shares), median(sizes)))
    # Writes come last, so that they change no search. The first half of them is their warm-up.
    texts = [f"Note {n}: someone wanted to know: {q.text}" for n, q in enumerate(questions[: 2 * _WRITES])]
    write = median((await milliseconds(system.write, texts))[len(texts) // 2 :])
    return [
        [name, f"{len(notes):,}", f"{median(times):.1f}", f"{p95(times):.1f}", f"{write:.1f}", found, f"{size:,.0f}"]
        for name, times, found, size in searched
    ]


async def run(conversations: list[locomo.Conversation], commands: dict[str, str]) -> None:
    notes = [m | {key: f"{c.name}/{m[key]}" for key in ("thread", "ref")} for c in conversations for m in c.messages]
    questions = [
        q._replace(evidence={f"{c.name}/{ref}" for ref in q.evidence})
        for c in conversations
        for q in c.questions
        if q.category < 5
    ]
    rows = []
    for starting in (
        ours(notes),
        neo4j_memory(commands["mcp-neo4j-memory"], notes),
        mempalace(commands["mempalace-mcp"], notes),
    ):
        async with starting as system:
            rows += await measure(system, notes, questions)
    index = BM25([line(note) for note in notes])
    found = mean(share(q, [notes[n]["ref"] for n in index.top(q.text, TOP)]) for q in questions)
    header = ["system", "notes", "search median ms", "search p95 ms", "write median ms", "evidence turns in top 10"]
    table([*header, "median reply characters"], [*rows, ["BM25", f"{len(notes):,}", "", "", "", found, ""]])
    print(f"{len(questions)} questions, after {min(_WARM_UP, len(notes))} searches to warm up.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--bin", action="append", required=True, metavar="DIR", help="a folder with a peer's command")
    parser.add_argument("--conversations", type=int, default=5, metavar="N", help="the last N; 5 are the held-out half")
    options = parser.parse_args()
    if options.conversations < 1:
        parser.error("--conversations must be 1 or more")
    commands = {
        name: shutil.which(name, path=os.pathsep.join(options.bin)) or parser.error(f"no --bin folder holds {name}")
        for name in ("mcp-neo4j-memory", "mempalace-mcp")
    }
    anyio.run(run, locomo.load(options.path)[-options.conversations :], commands)


if __name__ == "__main__":
    main()
