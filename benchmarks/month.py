"""What is known after a month in which the agent called no tool of ours: python -m benchmarks.month [month.yaml]"""

import argparse
import os
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from statistics import mean
from typing import Any

import yaml

from benchmarks.harness import BM25, DATA, own_home, table
from benchmarks.scripted_session import Session, git, new_repository
from substrate import Substrate
from substrate.home.capture_switch import set_capture

_MAIN_PROJECT = "main"
_JUNK = """test|asdf|TODO|The user said ok|foo|hello world|testing 123|ok|note|remember this|xxx|temp|test note|qwerty
|blah blah|thanks|done|...|lorem ipsum dolor sit amet|User asked a question|Task completed|placeholder|aaaa|tbd|123
|this is a test|ignore me|Session started|foo bar baz|wip|hmm|yes|Noted.|check this later|something important|n/a|jkl;
|Test memory 2|delete me|sounds good|The user said thanks|untitled|stuff|zzz|misc|Made some changes|hi|?|dummy entry
|Working on it"""
JUNK = [note.strip() for note in _JUNK.split("|")]


def replay(sessions: list[dict[str, Any]], scratch: Path) -> None:
    """The last day is today."""
    first = time.time() - 86400 * sessions[-1]["day"] - 3600
    for number, session in enumerate(sessions):
        folder = scratch / session.get("project", _MAIN_PROJECT)
        if not folder.exists():
            new_repository(folder)
        branch = session.get("branch", "main")
        git(folder, "checkout", "-q", *([] if git(folder, "branch", "--list", branch) else ["-b"]), branch)
        played = Session(session["agent"], folder, first + 86400 * session["day"] + 30 * number)
        played.fire("start", source="startup")
        for turn in session["turns"]:
            played.turn(turn["say"], turn.get("do", []), turn["reply"])
        played.fire("end")
        git(folder, "add", "-A")
        git(folder, "commit", "-q", "--allow-empty", "-m", "Keep what was left")


def holds(text: str, phrase: str) -> bool:
    return phrase.casefold() in " ".join(text.split()).casefold()


def ask(sessions: list[dict[str, Any]], scratch: Path) -> None:
    """The baseline searches every prompt and reply of the project."""
    rows: list[tuple[str, bool, bool]] = []
    for project in dict.fromkeys(session.get("project", _MAIN_PROJECT) for session in sessions):
        own = [session for session in sessions if session.get("project", _MAIN_PROJECT) == project]
        said = [turn[part] for session in own for turn in session["turns"] for part in ("say", "reply")]
        index = BM25(said)
        with chdir(scratch / project), Substrate(agent="reader") as substrate:
            for question in (question for session in own for question in session.get("questions", ())):
                ours = [result.text for result in substrate.recall(question["ask"], limit=5).results]
                theirs = [said[n] for n in index.top(question["ask"], 5)]
                found = [any(holds(t, a) for t in texts for a in question["answers"]) for texts in (ours, theirs)]
                rows.append((question["about"], found[0], found[1]))
                if not found[0]:
                    print(f"not answered: {question['ask']}")
    groups = {about: [row for row in rows if row[0] == about] for about, _, _ in rows} | {"all": rows}
    table(
        ["questions", "count", "answered in the top 5", "by plain BM25"],
        [
            [about, len(g), mean(float(row[1]) for row in g), mean(float(row[2]) for row in g)]
            for about, g in groups.items()
        ],
    )


def brief(sessions: list[dict[str, Any]], folder: Path, *, show: bool) -> None:
    with chdir(folder), Substrate(agent="careless") as substrate:
        junk = {substrate.remember(note).id[:8]: note for note in JUNK}
    briefing = Session("claude-code", folder, time.time()).fire("start", source="startup")
    sections = {part.partition("\n")[0]: part for part in briefing.split("\n## ")}
    # An item's line also names the task that left it, which is not what is looked for.
    items = "\n".join(line.partition(" (from: ")[0] for line in sections.get("Open items", "").splitlines())
    places = {"open": items, "finished": items, "orders": sections.get("The user", "")}
    rows: list[list[object]] = []
    for label, text in places.items():
        wanted = [phrase for session in sessions for phrase in session.get(label, ())]
        shown = [phrase for phrase in wanted if holds(text, phrase)]
        wrong = shown if label == "finished" else [phrase for phrase in wanted if phrase not in shown]
        rows.append([label, len(wanted), len(shown), "; ".join(wrong)])
    shown = [note for identifier, note in junk.items() if identifier in briefing]
    table(["in the briefing", "of", "shown", "wrong"], [*rows, ["junk", len(JUNK), len(shown), "; ".join(shown)]])
    print(briefing if show else f"The briefing has {len(briefing):,} characters.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="*", default=sorted(DATA.glob("month*.yaml")))
    parser.add_argument("--show", action="store_true", help="print the briefing")
    options = parser.parse_args()
    with own_home() as home:
        del os.environ["SUBSTRATE_PROJECT"]
        set_capture(str(home.path), on=True)
        for path in options.paths:
            print(f"{path.name}\n")
            os.environ["SUBSTRATE_IDENTITY"] = path.stem
            sessions = yaml.safe_load(path.read_text(encoding="utf-8"))
            with tempfile.TemporaryDirectory() as scratch:
                replay(sessions, Path(scratch))
                ask(sessions, Path(scratch))
                own = [session for session in sessions if "project" not in session]
                brief(own, Path(scratch, _MAIN_PROJECT), show=options.show)


if __name__ == "__main__":
    main()
