"""The before-tool hook against a bare Python, with 1,000 orders: python -m benchmarks.before_tool"""

import os
import tempfile
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from benchmarks.harness import own_home, p95, table
from benchmarks.hooks import BARE, HOOK, timed
from benchmarks.scripted_session import new_repository
from substrate import Substrate
from substrate.transport import launch

_ORDERS, _RUNS = 1000, 100
# A number sets each copy's commands and files apart from those of the others.
_RULES = (
    "Never run `deploy{0} --force`.",
    "Never run `git sweep{0}`.",
    "Never run `npm run reset{0}`.",
    "Never edit `generated{0}/`.",
    "Never read `secrets{0}.env`.",
    "Never use `legacyCall{0}()`.",
    "Always run `make check{0}` before `make release{0}`.",
)


def main() -> None:
    source = "def add(left, right):\n    return left + right\n\n\n"
    calls: dict[str, tuple[str, dict[str, str]]] = {
        "a command that breaks no order": ("Bash", {"command": "cd src && ls -la | head -20"}),
        "a command that is paused": ("Bash", {"command": "git push --force origin main"}),
        "a commit after its step": ("Bash", {"command": "make lint && git commit -m 'Add the sums'"}),
        "a write of 1 kB": ("Write", {"file_path": "notes/sums.txt", "content": source * 20}),
        "a write of 1 MB": ("Write", {"file_path": "notes/sums.txt", "content": source * 22_000}),
    }
    rows = []
    with own_home(SUBSTRATE_JUDGE="off") as home, tempfile.TemporaryDirectory() as scratch:
        folder = new_repository(Path(scratch) / "shop")
        with Substrate(operator=True) as substrate:
            substrate.calibrate("Never force-push.", when=["run git push --force"])
            substrate.calibrate("Lint before you commit.", when="run git commit", needs="run make lint")
            rules = [f"- {rule.format(n)}" for n, rule in enumerate(islice(cycle(_RULES), _ORDERS - 2))]
            (Path(folder) / "CLAUDE.md").write_text("\n".join(rules), encoding="utf-8")
            substrate.import_path(Path(folder) / "CLAUDE.md", project="bench")
            checked = sum(order.state != "off" and bool(order.checks) for order in substrate.triggers().orders)
        if checked != _ORDERS:
            raise RuntimeError(f"{checked} orders have a check")
        for service in ("up", "down"):
            times: dict[str, list[float]] = {}
            for n in range(_RUNS):
                session = {"session_id": f"{service}{n}", "cwd": os.fspath(folder), "hook_event_name": "PreToolUse"}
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
