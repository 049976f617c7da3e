"""Each hook as a whole process, at 10,000 notes: python -m benchmarks.hooks locomo10.json"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from statistics import median

from benchmarks import locomo
from benchmarks.harness import own_home, p95, table, write_chat
from benchmarks.speed import notes
from substrate import Substrate
from substrate.transport import launch

HOOK = [str(Path(sys.executable).with_name("substrate")), "hook", "claude-code"]
BARE = [sys.executable, "-c", "pass"]
_WARM_UP, _RUNS, _COLD_RUNS = 100, 50, 7


def timed(command: list[str], event: Mapping[str, object], expected: str = "") -> float:
    given = json.dumps(event).encode()
    started = time.perf_counter()
    done = subprocess.run(command, input=given, capture_output=True, check=True)
    taken = 1000 * (time.perf_counter() - started)
    if expected.encode() not in done.stdout:
        raise RuntimeError(f"expected {expected!r} in {done.stdout!r}")
    return taken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    conversations = locomo.load(parser.parse_args().path)
    questions = [question.text for c in conversations for question in c.questions]
    times: dict[str, list[float]] = {}
    with own_home() as home, Substrate() as substrate:
        substrate.import_path(write_chat(home.path / "chat.jsonl", notes(conversations, 0, 10_000)))
        for n in range(30):
            substrate.calibrate(
                f"Check first: {questions[-n]}", domain="d", generalization="g", failure_mode="f", source="s"
            )
        for n in range(_WARM_UP + _RUNS):
            session = {"session_id": f"s{n}", "cwd": os.fspath(Path.cwd())}
            start = session | {"hook_event_name": "SessionStart", "source": "startup"}
            tool = {"hook_event_name": "PostToolUse", "tool_name": "Edit", "tool_input": {"file_path": f"f{n}.py"}}
            taken = {
                "python -c pass": timed(BARE, {}),
                "start": timed(HOOK, {**start}, "calibrations"),
                "prompt": timed(HOOK, {**session, "hook_event_name": "UserPromptSubmit", "prompt": questions[n]}),
                "tool": timed(HOOK, {**session, **tool}),
            }
            timed(HOOK, {**session, "hook_event_name": "SessionEnd"})
            substrate.tattoos()
            for name, value in taken.items() if n >= _WARM_UP else ():
                times.setdefault(name, []).append(value)
        for _ in range(_COLD_RUNS):
            launch.stop(home)
            times.setdefault("start, service cold", []).append(timed(HOOK, {**start}, "cached briefing"))
            time.sleep(1)
    bare = median(times["python -c pass"])
    table(
        ["process", "median ms", "p95 ms", "multiple"],
        [[n, f"{median(t):.1f}", f"{p95(t):.1f}", f"{median(t) / bare:.1f}"] for n, t in times.items()],
    )


if __name__ == "__main__":
    main()
