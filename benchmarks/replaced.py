"""Facts that a later note replaced, among thousands of others: python -m benchmarks.replaced [passages.json]

The others are the first sentences of 2Wiki's passages.
"""

import argparse
import json
import random
import re
import time
from pathlib import Path
from statistics import mean

from benchmarks.harness import own_home, table
from benchmarks.replaced_set import HELD_OUT, Case, read_cases
from substrate import Substrate
from substrate.model.replies import Result


def store(substrate: Substrate, cases: list[Case], others: list[str]) -> dict[str, str]:
    """Each earlier note is in the first half and each later one in the second. Return the id of each text."""
    chance = random.Random(0)
    loose = [*others, *(case.nearby for case in cases if case.nearby)]
    chance.shuffle(loose)
    halves = [case.earlier for case in cases] + loose[::2], [case.later for case in cases] + loose[1::2]
    for half in halves:
        chance.shuffle(half)
    return {text: substrate.remember(text, kind="fact").id for half in halves for text in dict.fromkeys(half)}


def listed(substrate: Substrate) -> list[Result]:
    pages = [substrate.recall(limit=100)]
    while pages[-1].cursor:
        pages.append(substrate.recall(limit=100, cursor=pages[-1].cursor))
    return [result for page in pages for result in page.results]


def await_verdicts(substrate: Substrate) -> set[str]:
    """Nothing is asked of the service: it has finished when the marks stop coming."""
    marked, before = set[str](), None
    while marked != before:
        time.sleep(45)
        before, marked = marked, {result.id for result in listed(substrate) if result.outdated_by}
    return marked


def report(substrate: Substrate, cases: list[Case], others: list[str], ids: dict[str, str], marked: set[str]) -> None:
    changes = [case for case in cases if case.is_a_change]
    first = {case: substrate.recall(case.question).results[0].id == ids[case.later] for case in changes}
    groups = {"all changes": changes} | {c.group: [d for d in changes if d.group == c.group] for c in changes}
    table(
        ["facts", "count", "the present value ranks first", "the old one is marked"],
        [
            [
                name,
                len(group),
                mean(float(first[c]) for c in group),
                mean(float(ids[c.earlier] in marked) for c in group),
            ]
            for name, group in groups.items()
        ],
    )
    standing = {"beside a change": [text for case in changes for text in (case.later, case.nearby)]}
    for case in cases:
        if not case.is_a_change:
            standing.setdefault(case.group, []).extend((case.earlier, case.later))
    standing["all of those"] = [text for texts in standing.values() for text in texts]
    if others:
        standing["the passages' sentences"] = others
    table(
        ["notes that nothing replaces", "count", "marked as outdated"],
        [[name, len(texts), mean(float(ids[text] in marked) for text in texts)] for name, texts in standing.items()],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("passages", type=Path, nargs="?")
    parser.add_argument("--others", type=int, default=2000)
    options = parser.parse_args()
    passages = json.loads(options.passages.read_text(encoding="utf-8")) if options.passages else []
    others = [re.split(r"(?<=[a-z]{3}\.) ", passage["text"])[0] for passage in passages[: options.others]]
    cases = read_cases(HELD_OUT)
    with own_home(SUBSTRATE_CURATE_MINUTES="0"), Substrate() as substrate:
        ids = store(substrate, cases, others)
        report(substrate, cases, others, ids, await_verdicts(substrate))


if __name__ == "__main__":
    main()
