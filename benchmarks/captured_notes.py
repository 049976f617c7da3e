"""Whether captured turns bury deliberate notes: python -m benchmarks.captured_notes [notes.json]

Each note gets five turns made of its own sentences, so its rivals have its topic and its very words.
"""

import argparse
import json
import random
import tempfile
import time
from pathlib import Path

from benchmarks.harness import DATA, own_home, table
from benchmarks.scripted_session import Session
from benchmarks.technical import measures
from substrate import Substrate
from substrate.home.capture_switch import set_capture
from substrate.language.terms import sentences

_TURNS = 5


def talk_about(note: dict[str, str], folder: Path) -> None:
    said, choice = sentences(note["content"]) or [note["content"]], random.Random(note["id"])
    session = Session("claude-code", folder, time.time() - 600)
    for turn in range(_TURNS):
        prompt = f"Can you look into this? {choice.choice(said) if turn else note['title']}"
        start = turn * len(said) // _TURNS
        session.turn(prompt, [], " ".join(said[start : start + 3]))
    session.fire("end")


def count_messages(substrate: Substrate) -> int:
    page = substrate.recall(kind="message", limit=100)
    count = len(page.results)
    while page.cursor:
        page = substrate.recall(kind="message", limit=100, cursor=page.cursor)
        count += len(page.results)
    return count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, nargs="?", default=DATA / "technical_notes.json")
    data = json.loads(parser.parse_args().path.read_text(encoding="utf-8"))
    notes, queries = data["notes"], data["queries"]
    with own_home() as home, tempfile.TemporaryDirectory() as folder, Substrate(agent="reader") as substrate:
        names = {substrate.remember(note["content"], title=note["title"]).id: note["id"] for note in notes}

        def measured() -> list[float]:
            replies = [substrate.recall(query["query"]) for query in queries]
            return measures(queries, [[names.get(result.id, "") for result in reply.results] for reply in replies])

        rows: list[list[object]] = [["the notes alone", *measured()]]
        set_capture(str(home.path), on=True)
        for note in notes:
            talk_about(note, Path(folder))
        rows.append([f"with {count_messages(substrate):,} captured messages", *measured()])
    table(["store", "first", "in top 5", "in top 10", "MRR"], rows)


if __name__ == "__main__":
    main()
