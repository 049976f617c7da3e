"""A few turns in each real client, against a scripted model: python -m benchmarks.real_clients FOLDER [CLIENT ...]

The clients are installed from npm into FOLDER. Each run's home, requests and output stay in FOLDER/runs.
"""

import argparse
import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from benchmarks.harness import own_home, table
from benchmarks.real_clients.check_runs import AskInBypassRun, AskRun, StepsRun
from benchmarks.real_clients.debrief_run import DebriefRun
from benchmarks.real_clients.memory_run import MemoryRun
from benchmarks.real_clients.programs import PROGRAMS
from benchmarks.real_clients.run import Run
from substrate.home.folder import Home

RUNS: dict[str, type[Run]] = {
    "memory": MemoryRun,
    "steps": StepsRun,
    "ask": AskRun,
    "bypass": AskInBypassRun,
    "debrief": DebriefRun,
}
_WORDS: dict[object, str] = {True: "yes", False: "NO", None: "-"}


def install(clients: Path, package: str) -> str:
    """Return its version."""
    manifest = clients / "node_modules" / package / "package.json"
    if not manifest.exists():
        subprocess.run(["npm", "install", "--prefix", clients, "--no-audit", "--no-fund", package], check=True)
    return str(json.loads(manifest.read_text(encoding="utf-8"))["version"])


def try_client(name: str, runs: list[str], clients: Path, home: Home) -> list[str]:
    row = [name, install(clients, PROGRAMS[name].package)]
    for kind in runs:
        run = RUNS[kind](PROGRAMS[name], clients, clients / "runs" / name / kind, home)
        try:
            results = run.results()
            row += [_WORDS.get(results[column], str(results[column])) for column in run.columns]
        except subprocess.SubprocessError as error:
            print(f"{name} is untried: {error} See {run.folder}.", file=sys.stderr)
            row += ["untried"] * len(run.columns)
        if run.model.refused_hosts:
            print(f"{name} was kept from {', '.join(sorted(run.model.refused_hosts))}", file=sys.stderr)
    return row


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("clients", nargs="*", metavar="CLIENT", help=f"default: {', '.join(PROGRAMS)}")
    parser.add_argument("--home", type=Path, help="a scratch home whose service is running; default: a new one")
    parser.add_argument("--run", action="append", choices=RUNS, help="only this run; may be repeated")
    options = parser.parse_args()
    if unknown := set(options.clients) - set(PROGRAMS):
        parser.error(f"there is no client {unknown.pop()}")
    runs = options.run or list(RUNS)
    with ExitStack() as stack:
        home = Home(options.home) if options.home else stack.enter_context(own_home())
        os.environ.update(SUBSTRATE_HOME=str(home.path), SUBSTRATE_PROJECT="")
        rows = [try_client(name, runs, options.folder.resolve(), home) for name in options.clients or PROGRAMS]
    table(["client", "version", *(column for kind in runs for column in RUNS[kind].columns)], rows)
    return any("NO" in row or "untried" in row for row in rows)


if __name__ == "__main__":
    sys.exit(main())
