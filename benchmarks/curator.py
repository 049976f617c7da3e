"""What the curator merges and flags: python -m benchmarks.curator SICK_train.txt paws-dev.tsv"""

import argparse
import csv
import json
import random
from pathlib import Path

from benchmarks.harness import DATA, own_home, table
from substrate import Substrate

Pair = tuple[str, str]


def rows(path: Path) -> list[dict[str, str]]:
    """Every other row. The guards and thresholds were set on the rest."""
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))[1::2]


def sets(sick: Path, paws: Path, size: int) -> dict[str, list[Pair]]:
    def of(label: str, least: float = 0) -> list[Pair]:
        chosen = (r for r in rows(sick) if r["entailment_judgment"] == label and float(r["relatedness_score"]) >= least)
        return [(row["sentence_A"], row["sentence_B"]) for row in chosen]

    found = {
        "SICK contradictions": of("CONTRADICTION"),
        "SICK neutral": of("NEUTRAL"),
        "SICK paraphrases": of("ENTAILMENT", 4.8),
        "PAWS, different meaning": [(r["sentence1"], r["sentence2"]) for r in rows(paws) if r["label"] == "0"],
    }
    for pair in json.loads((DATA / "note_pairs.json").read_text(encoding="utf-8")):
        found.setdefault(f"agents' notes: {pair['label']}", []).append((pair["a"], pair["b"]))
    return {name: random.Random(0).sample(pairs, min(size, len(pairs))) for name, pairs in found.items()}


def measure(name: str, pairs: list[Pair]) -> list[object]:
    """Each pair has a project of its own."""
    with Substrate(identity=name) as substrate:
        for n, pair in enumerate(pairs):
            for text, kind in zip(pair, ("a", "b"), strict=True):
                substrate.remember(text, project=f"pair {n}", tags=[kind])
        report = substrate.curate()
    if report.notes:
        raise RuntimeError(report.notes)
    counts = [sum(step.act == act for step in report.steps) for act in ("merge", "conflict")]
    return [name, len(pairs), *(count / len(pairs) for count in (*counts, report.suggested))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sick", type=Path)
    parser.add_argument("paws", type=Path)
    parser.add_argument("--pairs", type=int, default=300)
    options = parser.parse_args()
    with own_home():
        measured = [measure(*each) for each in sets(options.sick, options.paws, options.pairs).items()]
    table(["pairs", "count", "merged", "flagged as a conflict", "put on the agenda to merge"], measured)


if __name__ == "__main__":
    main()
