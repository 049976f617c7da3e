"""Recall quality on long technical notes: python -m benchmarks.technical [notes.json]"""

import argparse
import json
from pathlib import Path
from statistics import mean
from typing import Any

import anyio

from benchmarks.harness import BM25, DATA, connect, own_home, table
from benchmarks.locomo import ABLATIONS
from substrate import Substrate


def measures(queries: list[dict[str, Any]], rankings: list[list[str]]) -> list[float]:
    places = [
        next((place for place, note in enumerate(ranking, 1) if note in query["relevant"]), 0)
        for query, ranking in zip(queries, rankings, strict=True)
    ]
    return [*(mean(float(0 < p <= k) for p in places) for k in (1, 5, 10)), mean(1 / p if p else 0.0 for p in places)]


async def run(notes: list[dict[str, Any]], queries: list[str]) -> dict[str, list[list[str]]]:
    async with connect() as tools:
        names = {(await tools.call("remember", title=n["title"], content=n["content"]))["id"]: n["id"] for n in notes}
        with Substrate() as substrate:
            runs = {
                name: [[names[r.id] for r in substrate.explain(query, signals=signals).results] for query in queries]
                for name, signals in ABLATIONS.items()
                if len(signals) == 1
            }
        replies = [await tools.call("recall", query=query) for query in queries]
    return runs | {"both: the recall tool": [[names[r["id"]] for r in reply["results"]] for reply in replies]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, nargs="?", default=DATA / "technical_notes.json")
    data = json.loads(parser.parse_args().path.read_text(encoding="utf-8"))
    notes, queries = data["notes"], data["queries"]
    index = BM25([f"{note['title']}\n{note['content']}" for note in notes])
    runs = {"BM25": [[notes[n]["id"] for n in index.top(query["query"], 10)] for query in queries]}
    with own_home():
        runs |= anyio.run(run, notes, [query["query"] for query in queries])
    parts = {"all": slice(None), "tuning half": slice(0, None, 2), "held-out half": slice(1, None, 2)}
    table(
        ["method", "queries", "first", "in top 5", "in top 10", "MRR"],
        [
            [name, part, *measures(queries[span], run[span])]
            for name, run in runs.items()
            for part, span in parts.items()
        ],
    )


if __name__ == "__main__":
    main()
