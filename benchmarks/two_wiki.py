"""Questions that need two notes: python -m benchmarks.two_wiki FOLDER, which holds passages.json and questions.json"""

import argparse
import json
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.harness import BM25, own_home, table
from substrate import Substrate

_OWN_PASSAGES = 780
Rows = list[dict[str, Any]]


def measures(questions: Rows, rankings: list[list[str]]) -> list[float]:
    pairs = [(set(question["evidence"]), ranking) for question, ranking in zip(questions, rankings, strict=True)]
    return [
        mean(len(evidence & set(ranking[:5])) / len(evidence) for evidence, ranking in pairs),
        mean(float(evidence <= set(ranking[:8])) for evidence, ranking in pairs),
    ]


def measure(name: str, passages: Rows, questions: Rows, *, titled: bool) -> list[list[object]]:
    asked = [question["question"] for question in questions]
    index = BM25([f"{p['title']} {p['text']}" if titled else p["text"] for p in passages])
    runs = {"plain BM25": [[passages[n]["title"] for n in index.top(text, 8)] for text in asked]}
    with Substrate(identity=name) as substrate:
        titles = {substrate.remember(p["text"], title=p["title"] if titled else None).id: p["title"] for p in passages}
        substrate.reindex()
        for method, signals in {"without the graph": ["vector", "text"], "`recall`": None}.items():
            runs[method] = [[titles[r.id] for r in substrate.explain(text, signals=signals).results] for text in asked]
    return [[name, method, *measures(questions, rankings)] for method, rankings in runs.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    passages, questions = (json.loads((folder / f"{n}.json").read_text("utf-8")) for n in ("passages", "questions"))
    with own_home():
        rows = measure("their own passages", passages[:_OWN_PASSAGES], questions, titled=True)
        rows += measure("without titles", passages[:_OWN_PASSAGES], questions, titled=False)
        rows += measure("all passages", passages, questions, titled=True)
    table(["store", "method", "evidence in the top 5", "questions with all of it in the top 8"], rows)


if __name__ == "__main__":
    main()
