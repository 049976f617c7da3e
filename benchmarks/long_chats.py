"""Recall in technical chats with long messages: python -m benchmarks.long_chats [CHAT.json ...]"""

import argparse
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.harness import BM25, DATA, own_home, table, write_chat
from benchmarks.locomo import ABLATIONS
from substrate import Substrate
from substrate.home.settings import DEFAULT_EMBEDDER
from substrate.language.embedder import Embedder


def _refs(substrate: Substrate, signals: list[str] | None, query: str) -> list[str]:
    return [result.ref or "" for result in substrate.explain(query, signals=signals).results]


def measure(path: Path, scratch: Path, embedder: Embedder) -> dict[str, float]:
    chat = json.loads(path.read_text(encoding="utf-8"))
    texts, refs = ([message[field] for message in chat["messages"]] for field in ("text", "ref"))
    words, vectors = BM25(texts), np.array(embedder.documents(texts))

    def found(top: Callable[[str], list[str]]) -> float:
        return mean(len({*q["evidence"]} & {*top(q["question"])}) / len(q["evidence"]) for q in chat["questions"])

    shares = {
        "plain BM25": found(lambda query: [refs[n] for n in words.top(query, 10)]),
        "the embedder alone, on whole messages": found(
            lambda query: [refs[n] for n in np.argsort(-(vectors @ embedder.query(query)))[:10]]
        ),
    }
    with Substrate(identity=path.stem) as substrate:
        substrate.import_path(write_chat(scratch / "chat.jsonl", chat["messages"]))
        for name, signals in {**ABLATIONS, "`recall`": None}.items():
            shares[name] = found(partial(_refs, substrate, signals))
    return shares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chats", type=Path, nargs="*", default=sorted((DATA / "long_chats").glob("*.json")))
    paths, embedder = parser.parse_args().chats, Embedder(DEFAULT_EMBEDDER)
    embedder.load()
    with own_home() as home:
        columns = [measure(path, home.path, embedder) for path in paths]
    table(
        ["evidence in the top 10", *(path.stem for path in paths)],
        [[name, *(column[name] for column in columns)] for name in columns[0]],
    )


if __name__ == "__main__":
    main()
