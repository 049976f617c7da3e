"""Whether the right standing order makes the briefing: python -m benchmarks.prefeval FOLDER"""

import argparse
import json
import re
from pathlib import Path
from statistics import mean

import anyio

from benchmarks.harness import BM25, connect, own_home, table

_FIRST = 20
# The preference alone: the other required fields say nothing, and are the same for all.
_BLANK = {"domain": "general", "generalization": "general", "failure_mode": "ignored", "source": "the user"}


async def by_the_briefing(pairs: list[dict[str, str]]) -> list[bool]:
    async with connect() as tools:
        ids = [(await tools.call("calibrate", principle=pair["preference"], **_BLANK))["id"] for pair in pairs]
        found = []
        for identifier, pair in zip(ids, pairs, strict=True):
            briefing = await tools.text("briefing", task=pair["question"])
            found.append(identifier[:8] in re.findall(r"^- \[(\w+)", briefing, re.MULTILINE)[:_FIRST])
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    topics = [json.loads(file.read_text(encoding="utf-8")) for file in sorted(parser.parse_args().path.glob("*.json"))]
    pairs = [pair for topic in topics for pair in topic]
    tuning = [n % 2 == 0 for n, topic in enumerate(topics) for _ in topic]
    index = BM25([pair["preference"] for pair in pairs])
    runs = {
        "newest first": [n >= len(pairs) - _FIRST for n in range(len(pairs))],
        "BM25": [n in index.top(pair["question"], _FIRST) for n, pair in enumerate(pairs)],
    }
    with own_home():
        runs["the briefing"] = anyio.run(by_the_briefing, pairs)
    halves = [(True, False), (True,), (False,)]
    table(
        ["method", "all", "tuning topics", "held-out topics"],
        [
            [name, *(mean(float(hit) for hit, t in zip(run, tuning, strict=True) if t in half) for half in halves)]
            for name, run in runs.items()
        ],
    )


if __name__ == "__main__":
    main()
