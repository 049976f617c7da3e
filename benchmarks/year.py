"""A year of simulated use, and what a curator's run costs: python -m benchmarks.year"""

import argparse
import json
import random
import threading
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice, product
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.harness import own_home, p95, table
from substrate import Substrate

_TEAMS = "amber birch cedar delta ember fjord garnet harbor indigo juniper kestrel lotus maple nimbus onyx pine".split()  # noqa: SIM905
_THINGS = """billing search gateway mailer ledger crawler scheduler uploader notifier renderer indexer resolver archive
    auth catalog checkout exporter importer metrics payroll proxy reports router sandbox shipping storage support
    telemetry thumbnails tickets vault webhooks wiki workflow inventory pricing reviews sessions""".split()  # noqa: SIM905
_WORDINGS = [
    ("{} listens on port {}.", "{} is listening on port {}."),
    ("The timeout of {} is {} seconds.", "The timeout of {} is set to {} seconds."),
    ("{} keeps its logs for {} days.", "{} retains its logs for {} days."),
    ("The queue of {} holds {} jobs.", "The queue of {} contains {} jobs."),
    ("{} needs {} megabytes of memory.", "{} requires {} megabytes of memory."),
    ("The runbook for {} is on wiki page {}.", "The runbook for {} can be found on wiki page {}."),
    ("{} was bought under contract {}.", "{} was purchased under contract {}."),
    ("The pager code of {} is {}.", "The pager code for {} is {}."),
    ("{} costs {} euros a month.", "{} costs {} euros per month."),
    ("The test suite of {} has {} cases.", "The test suite of {} contains {} cases."),
    ("{} starts in {} milliseconds.", "{} boots in {} milliseconds."),
    ("The cache of {} stores {} entries.", "The cache of {} holds {} entries."),
    ("{} serves {} customers.", "{} is serving {} customers."),
    ("The database of {} has {} tables.", "The database of {} contains {} tables."),
    ("{} accepts files of {} kilobytes.", "{} takes files of {} kilobytes."),
    ("The license of {} covers {} seats.", "The license for {} covers {} seats."),
    ("{} sends {} emails an hour.", "{} sends {} emails per hour."),
    ("The backup of {} takes {} minutes.", "The backup of {} lasts {} minutes."),
]


class Fact(NamedTuple):
    subject: str
    wordings: tuple[str, str]
    value: int

    def said(self, way: int = 0) -> str:
        return self.wordings[way].format(self.subject, self.value)


def facts(chance: random.Random) -> Iterator[Fact]:
    every = list(product(_TEAMS, _THINGS, _WORDINGS))
    chance.shuffle(every)
    return (Fact(f"{team}-{thing}", wordings, chance.randrange(10, 9000)) for team, thing, wordings in every)


def a_year(substrate: Substrate, notes: int) -> None:
    """Of the notes 70% are new, 18% repeats, 7% updates and 5% conflicts. The curator runs each month."""
    chance = random.Random(1)
    new, held, start = facts(chance), list[tuple[Fact, str]](), datetime.now(UTC) - timedelta(days=365)
    made = dict.fromkeys(["new", "repeat", "update", "conflict"], 0)
    steps = []
    for n in range(notes):
        sort = chance.choices(list(made), [70, 18, 7, 5])[0] if held else "new"
        place, when = chance.randrange(len(held) or 1), start + timedelta(days=365 * n / notes)
        fact = next(new) if sort == "new" else held[place][0]
        fact = fact._replace(value=fact.value + chance.randrange(1, 500)) if sort in ("update", "conflict") else fact
        if sort == "update":
            current = substrate.read(held[place][1]).successor or held[place][1]
            held[place] = fact, substrate.revise(current, fact.said(), "supersede").id
        else:
            stored = substrate.remember(fact.said(chance.randrange(2)), kind="fact", valid_from=when)
            held += [(fact, stored.id)] * (sort != "repeat")
        made[sort] += 1
        if (n + 1) % (notes // 12) == 0 or n + 1 == notes:
            steps += substrate.curate().steps
    found = sum(
        any(fact.subject in r.text and f" {fact.value}" in r.text for r in substrate.recall(fact.said()).results)
        for fact, _ in held
    )
    print(f"notes: {made}; steps: { {act: sum(s.act == act for s in steps) for act in ('merge', 'conflict')} }")
    print(f"{found:,} of {len(held):,} distinct facts are in the top 10 for their own words")
    print(f"the briefing has {len(substrate.briefing('check the gateway')):,} characters")
    print(f"a further run takes {len(substrate.curate().steps)} steps; the ledger verifies: {substrate.verify().ok}")


def costs(substrate: Substrate, sizes: list[int], folder: Path) -> None:
    """The same kind of change at each size: 40 new facts, 10 of them said twice."""
    new, held, measured = facts(random.Random(2)), 0, []
    for size in sizes:
        rows = [{"id": f"{size}-{n}", "memory": fact.said()} for n, fact in enumerate(islice(new, size - held))]
        (folder / f"{size}.json").write_text(json.dumps(rows), encoding="utf-8")
        substrate.import_path(folder / f"{size}.json", project="bench", format="mem0")
        held, seconds = size, []
        during = recalls_during_a_run(substrate)
        for _ in range(5):
            for n, fact in enumerate(islice(new, 40)):
                for way in range(1 + (n < 10)):
                    substrate.remember(fact.said(way), kind="fact")
            started = time.perf_counter()
            substrate.curate()
            seconds.append(time.perf_counter() - started)
        idle = list(islice(recall_times(substrate), 300))
        measured.append([f"{size:,}", f"{median(seconds):.2f}", f"{p95(idle):.1f}", f"{p95(during):.1f}"])
    table(["notes", "seconds for 50 changes", "recall p95 ms", "recall p95 ms during a run"], measured)


def recall_times(substrate: Substrate) -> Iterator[float]:
    for fact in facts(random.Random(3)):
        started = time.perf_counter()
        substrate.recall(fact.said(1))
        yield 1000 * (time.perf_counter() - started)


def recalls_during_a_run(substrate: Substrate) -> list[float]:
    """The run that drains all that was loaded, with recalls back to back for its first 600."""
    list(islice(recall_times(substrate), 300))
    running = threading.Thread(target=substrate.curate)
    running.start()
    times = [taken for taken in islice(recall_times(substrate), 600) if running.is_alive()]
    running.join()
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, default=5000)
    parser.add_argument("--costs", action="store_true", help="measure a run's cost at 1,000 and 10,000 notes instead")
    options = parser.parse_args()
    with own_home(SUBSTRATE_CURATE_MINUTES="0") as home, Substrate() as substrate:
        if options.costs:
            costs(substrate, [1000, 10_000], home.path)
        else:
            a_year(substrate, options.notes)


if __name__ == "__main__":
    main()
