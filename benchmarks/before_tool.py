"""The before-tool hook against a bare Python, with 1,000 orders: python -m benchmarks.before_tool SET.json ..."""

import argparse
import json
import os
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from benchmarks.harness import own_home, p95, table
from benchmarks.hooks import BARE, HOOK, timed
from substrate import Substrate
from substrate.transport import launch

_ORDERS, _RUNS = 1000, 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+", help="the sets of benchmarks.triggers")
    texts = [order["text"] for path in parser.parse_args().paths for order in json.loads(path.read_bytes())["orders"]]
    source = "def add(left, right):\n    return left + right\n\n\n"
    calls: dict[str, tuple[str, dict[str, str]]] = {
        "a command that no order bears on": ("Bash", {"command": "cd src && ls -la | head -20"}),
        "a command that is paused": ("Bash", {"command": "git push --force origin main"}),
        "a write of 1 kB": ("Write", {"file_path": "notes/sums.txt", "content": source * 20}),
        "a write of 1 MB": ("Write", {"file_path": "notes/sums.txt", "content": source * 22_000}),
    }
    rows = []
    with own_home() as home:
        with Substrate(operator=True) as substrate:
            substrate.calibrate("Never force-push.", when=["run git push --force"])
            for n, text in enumerate(islice(cycle(texts), _ORDERS - 1)):
                substrate.remember(text, kind="preference", tags=[f"n{n}"])
        for service in ("up", "down"):
            times: dict[str, list[float]] = {}
            for n in range(_RUNS):
                session = {"session_id": f"{service}{n}", "cwd": os.fspath(Path.cwd()), "hook_event_name": "PreToolUse"}
                # A session's start finds its project once, as this does.
                timed(HOOK, session | {"tool_name": "Glob"})
                times.setdefault("python -c pass", []).append(timed(BARE, {}).milliseconds)
                for name, (tool, given) in calls.items():
                    run = timed(HOOK, session | {"tool_name": tool, "tool_input": given}, "deny" * ("paused" in name))
                    if not run.served:
                        raise RuntimeError("the call was not paused")
                    times.setdefault(name, []).append(run.milliseconds)
            bare = median(times["python -c pass"])
            rows += [
                [service, n, f"{median(t):.1f}", f"{p95(t):.1f}", f"{median(t) / bare:.2f}"] for n, t in times.items()
            ]
            launch.stop(home)
    table(["service", "process", "median ms", "p95 ms", "multiple"], rows)


if __name__ == "__main__":
    main()
