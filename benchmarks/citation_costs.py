"""What checking citations adds to a recall of 10, among 50,000 files: python -m benchmarks.citation_costs"""

import argparse
import json
import os
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from statistics import mean, median

import anyio

from benchmarks.harness import DATA, Tools, connect, milliseconds, own_home, table
from benchmarks.scripted_session import git, new_repository

_QUERIES, _ROUND = 120, 5


def path_of(number: int) -> str:
    return f"src/part_{number % 500}/module_{number}.py"


def source_of(number: int) -> str:
    return "".join(f"def step_{number}_{n}(rows):\n    return [row * {n} for row in rows]\n\n\n" for n in range(10))


def let_the_code_move_on(folder: Path, cited: int) -> None:
    """Of the cited functions a tenth change, a tenth move and a tenth go. Another fifth have their files edited."""
    for number in range(cited):
        file, fate = folder / path_of(number), number % 10
        if fate == 0:
            file.write_text(source_of(number).replace("* 0", "+ 1"))
        elif fate == 1:
            file.rename(file.with_name(f"moved_{number}.py"))
        elif fate == 2:
            file.unlink()
        elif fate < 5:
            file.write_text(source_of(number) + "LIMIT = 1\n")
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "-m", "Move on")


async def compare(name: str, inside: Tools, outside: Tools, queries: list[str]) -> list[object]:
    """The two take turns. No query comes twice, since the service remembers vectors."""
    times: dict[Tools, list[float]] = {inside: [], outside: []}
    for number, start in enumerate(range(0, len(queries), _ROUND)):
        for tools in (inside, outside) if number % 2 else (outside, inside):
            asked = [f"{query} {len(name)}{int(tools is inside)}" for query in queries[start : start + _ROUND]]
            times[tools] += await milliseconds(lambda query: tools.text("recall", query=query), asked)  # noqa: B023
    without, checked = median(times[outside]), median(times[inside])
    cells = [f"{value:.1f}" for value in (without, checked)]
    return [name, *cells, f"{checked / without - 1:.0%}", f"{mean(times[inside]):.0f}", f"{max(times[inside]):.0f}"]


async def run(folder: Path, notes: list[dict[str, str]], queries: list[str]) -> list[list[object]]:
    command = ["-m", "substrate", "mcp", "--folder"]
    async with connect([sys.executable, *command, str(folder)]) as inside:
        for number, note in enumerate(notes):
            content = f"See `step_{number}_0` in {path_of(number)}. {note['content']}"
            await inside.call("remember", title=note["title"], content=content)
        async with connect(SUBSTRATE_PROJECT=folder.name) as outside:
            await compare("warming up", inside, outside, queries)
            rows = [await compare("nothing has changed", inside, outside, queries)]
            let_the_code_move_on(folder, len(notes))
            rows.append(await compare("just after half of the cited files changed", inside, outside, queries))
            rows.append(await compare("from then on", inside, outside, queries))
            marks = [result.get("code") for result in (await inside.call("recall", limit=30))["results"]]
    if {"changed", "moved", "gone"} - set(marks):
        raise RuntimeError(f"the citations were not checked: {marks}")
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=50_000)
    data = json.loads((DATA / "technical_notes.json").read_text(encoding="utf-8"))
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        folder = new_repository(Path(scratch, "large"))
        git(folder, "config", "gc.auto", "0")
        for number in range(parser.parse_args().files):
            (folder / path_of(number)).parent.mkdir(parents=True, exist_ok=True)
            (folder / path_of(number)).write_text(source_of(number))
        git(folder, "add", "-A")
        git(folder, "commit", "-q", "-m", "Add the files")
        with own_home():
            del os.environ["SUBSTRATE_PROJECT"]
            rows = anyio.run(run, folder, data["notes"], [query["query"] for query in data["queries"][:_QUERIES]])
    table(["working tree", "median ms, unchecked", "checked", "added", "mean ms, checked", "slowest"], rows)


if __name__ == "__main__":
    main()
