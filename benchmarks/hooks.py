"""Each hook as a whole process, and cold starts, at 10,000 notes: python -m benchmarks.hooks FOLDER"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.harness import table
from benchmarks.mixed_store import mixed_home, questions
from substrate.home import cached_briefings
from substrate.home.folder import Home
from substrate.model.ids import new_id
from substrate.transport import launch

COMMAND = str(Path(sys.executable).with_name("substrate"))
HOOK = [COMMAND, "hook", "claude-code"]
BARE = [sys.executable, "-c", "pass"]
_WARM_UP, _RUNS, _BUSY_RUNS, _COLD_RUNS = 10, 30, 100, 3
_PROMPT_MILLISECONDS = 2000
_BRIEFED, _LIVE = "Before release step", "calibrations and"


class Run(NamedTuple):
    milliseconds: float
    served: bool
    """It said what it should, or for a prompt it was in time."""


def timed(command: list[str], event: Mapping[str, object], expected: str = "") -> Run:
    given = json.dumps(event).encode()
    started = time.perf_counter()
    done = subprocess.run(command, input=given, capture_output=True, check=True)
    return Run(1000 * (time.perf_counter() - started), expected.encode() in done.stdout)


def event(name: str, session: str, **fields: object) -> dict[str, object]:
    return {"hook_event_name": name, "session_id": session, "cwd": os.fspath(Path.cwd()), **fields}


def start(session: str, expected: str = _BRIEFED) -> Run:
    return timed(HOOK, event("SessionStart", session, source="startup"), expected)


def prompt(session: str, words: str) -> Run:
    taken, _ = timed(HOOK, event("UserPromptSubmit", session, prompt=words))
    return Run(taken, taken < _PROMPT_MILLISECONDS)


def a_session(words: str) -> dict[str, Run]:
    session = new_id()
    edit = event("PostToolUse", session, tool_name="Edit", tool_input={"file_path": f"{session}.py"})
    runs = {"`python -c pass`": timed(BARE, {}), "start hook": start(session), "prompt hook": prompt(session, words)}
    runs["tool hook"] = timed(HOOK, edit)
    timed(HOOK, event("SessionEnd", session))
    return runs


@contextmanager
def busy_cores() -> Iterator[None]:
    with ExitStack() as running:
        for _ in range(os.cpu_count() or 1):
            running.callback(running.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
        yield


def from_a_stop(home: Home, words: str) -> dict[str, Run]:
    launch.stop(home)
    runs = {"start hook, service stopped": start(new_id(), "cached briefing")}
    launch.stop(home)
    runs["`substrate recall`, service stopped"] = timed([COMMAND, "recall", words, "--json"], {}, '"score"')
    launch.stop(home)
    cached_briefings.drop(str(home.path), "default")
    runs["`substrate up`"] = timed([COMMAND, "up"], {})
    runs["first start hook after it, nothing cached"] = start(new_id(), _LIVE)
    return runs | {"the next start hook": start(new_id(), _LIVE)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the store is kept, once it is filled")
    asked = iter(questions(_WARM_UP + _RUNS + _BUSY_RUNS + _COLD_RUNS))
    runs: defaultdict[str, list[Run]] = defaultdict(list)
    with mixed_home(parser.parse_args().folder, 10_000) as home:
        os.chdir(home.path)
        rounds = [a_session(next(asked)) for _ in range(_WARM_UP + _RUNS)][_WARM_UP:]
        with busy_cores():
            rounds += [{"prompt hook, every core busy": prompt(new_id(), next(asked))} for _ in range(_BUSY_RUNS)]
        rounds += [from_a_stop(home, next(asked)) for _ in range(_COLD_RUNS)]
    for name, run in (pair for each in rounds for pair in each.items()):
        runs[name].append(run)
    rows = []
    for name, each in runs.items():
        times, served = zip(*each, strict=True)
        rows.append([name, f"{median(times):,.0f}", f"{max(times):,.0f}", f"{sum(served)} of {len(each)}"])
    table(["process", "median ms", "slowest", "served"], rows)


if __name__ == "__main__":
    main()
