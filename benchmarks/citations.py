"""Notes on real functions, read a year later: python -m benchmarks.citations REPOSITORY...

What became of a function is judged without the product's parser: lizard finds it, and Pygments gives its tokens.
"""

import argparse
import os
import random
import re
import tempfile
from collections import Counter
from contextlib import chdir, closing
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import lizard
from pygments.lexers import get_lexer_for_filename

from benchmarks.harness import own_home, table
from benchmarks.scripted_session import git
from substrate import Substrate
from substrate.home.folder import Home
from substrate.home.workplace import describe_caller
from substrate.transport.client import Client

_SOURCES = ("*.py", "*.js", "*.ts", "*.go", "*.rs", "*.java", "*.c")
_NOT_THE_PRODUCT = re.compile(r"test|spec|bench|example|vendor|docs?/|\.d\.ts$", re.IGNORECASE)
_WORDINGS = (
    "`{name}` in {path} must stay free of side effects.",
    "Careful with {name}() in {file}: callers rely on its order.",
    "We profiled `{name}` and it is not the bottleneck.",
)


class Function(NamedTuple):
    path: str
    name: str


def functions_in(folder: Path, paths: list[str]) -> dict[Function, list[list[str]]]:
    """The tokens of each definition of each name."""
    found: dict[Function, list[list[str]]] = {}
    for path in paths:
        if not (folder / path).is_file():
            continue
        text = (folder / path).read_text(encoding="utf-8", errors="replace")
        lines = text.split("\n")
        for each in lizard.analyze_file.analyze_source_code(path, text).function_list:
            name = re.split(r"::|\.", each.name)[-1]
            start = _first_line(lines, name, each.start_line - 1)
            if start is not None:
                code = "\n".join(lines[start : each.end_line])
                found.setdefault(Function(path, name), []).append(_tokens(path, code))
    return found


def _first_line(lines: list[str], name: str, reported: int) -> int | None:
    """Lizard may report the end of a long signature, leaves out decorators, and invents names for closures."""
    near = range(min(reported, len(lines) - 1), max(-1, reported - 15), -1)
    start = next((n for n in near if re.search(rf"\b{re.escape(name)}\b", lines[n])), None)
    while start and lines[start - 1].lstrip().startswith(("@", "#[")):
        start -= 1
    return start


def _tokens(path: str, code: str) -> list[str]:
    """Without comments, and the punctuation that formatters add and drop."""
    tokens = get_lexer_for_filename(path).get_tokens(code)
    kept = " ".join(text for kind, text in tokens if "Comment" not in kind[:] or "Preproc" in kind[:])
    return re.findall(r"""\w+|[^\w\s,;()"']""", kept)


def store(home: Home, notes: list[str], written: str) -> dict[str, list[str]]:
    """Their ids: stored with fingerprints, and stored without, as the first release did."""
    with Substrate(identity="fingerprinted") as substrate:
        fingerprinted = [substrate.remember(note).id for note in notes]
    with closing(Client(home)) as client:
        caller = describe_caller(identity="traced")
        traced = [client.call("remember", {"content": note, "valid_from": written}, caller)["id"] for note in notes]
    return {"fingerprinted": fingerprinted, "traced": traced}


def marks(identity: str) -> dict[str, str | None]:
    found: dict[str, str | None] = {}
    cursor = None
    with Substrate(identity=identity) as substrate:
        while True:
            page = substrate.recall(cursor=cursor)
            found |= {result.id: result.code for result in page.results}
            cursor = page.cursor
            if not cursor:
                return found


def measure(home: Home, folder: Path, count: int) -> Counter[tuple[str, bool, bool]]:
    """How many notes there are for each way of storing, whether they are stale, and whether they are marked."""
    last, date = git(folder, "log", "-1", "--format=%H %cI").split()
    written = (datetime.fromisoformat(date) - timedelta(days=365)).isoformat()
    git(
        folder,
        "checkout",
        "-q",
        "-B",
        "read",
        git(folder, "rev-list", "-1", "--first-parent", f"--until={written}", last),
    )
    paths = [path for path in git(folder, "ls-files", *_SOURCES).splitlines() if not _NOT_THE_PRODUCT.search(path)]
    before = functions_in(folder, paths)
    namesakes = Counter(function.name for function in before)
    files = Counter(Path(path).name for path in git(folder, "ls-files").splitlines())
    single = [function for function in sorted(before) if len(before[function]) == 1 and function.name.isidentifier()]
    chosen, notes = random.Random(0).sample(single, min(count, len(single))), []
    for number, (path, name) in enumerate(chosen):
        # A note leaves out only what a reader could do without.
        wording = _WORDINGS[number % 3 if namesakes[name] == files[Path(path).name] == 1 else 0]
        notes.append(wording.format(name=name, path=path, file=Path(path).name))
    stored = store(home, notes, written)
    git(folder, "merge", "-q", "--ff-only", last)
    after, counts = (
        functions_in(folder, sorted({function.path for function in chosen})),
        Counter[tuple[str, bool, bool]](),
    )
    for way, ids in stored.items():
        marked = marks(way)
        for function, note, identifier in zip(chosen, notes, ids, strict=True):
            is_stale = before[function][0] not in after.get(function, [])
            counts[way, is_stale, bool(marked[identifier])] += 1
            if is_stale != bool(marked[identifier]):
                print(f"{folder.name}, {way}: {marked[identifier] or 'missed'}: {note} ({function.path})", flush=True)
    return counts


def row(name: str, counts: Counter[tuple[str, bool, bool]]) -> list[str]:
    cells = [
        (counts[way, stale, True], counts[way, stale, False])
        for way in ("fingerprinted", "traced")
        for stale in (True, False)
    ]
    return [name, *(f"{marked} of {marked + unmarked}" for marked, unmarked in cells)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", type=Path, nargs="+", help="each is cloned, and is left as it is")
    parser.add_argument("--notes", type=int, default=150)
    options, results = parser.parse_args(), {}
    with own_home(SUBSTRATE_EMBEDDER="off") as home:
        del os.environ["SUBSTRATE_PROJECT"]
        for source in options.repositories:
            with tempfile.TemporaryDirectory() as scratch:
                folder = Path(scratch, source.name)
                git(Path(scratch), "clone", "-q", "--shared", str(source.absolute()), folder.name)
                git(folder, "remote", "remove", "origin")
                name = f"{source.name} at {git(folder, 'rev-parse', '--short', 'HEAD')}"
                with chdir(folder):
                    results[name] = measure(home, folder, options.notes)
    results["all"] = sum(results.values(), Counter())
    header = ["repository", "stale, marked", "sound, marked", "traced: stale, marked", "traced: sound, marked"]
    table(header, [row(name, counts) for name, counts in results.items()])


if __name__ == "__main__":
    main()
