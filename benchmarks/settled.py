"""Whether a request brings what an earlier chat settled about it: python -m benchmarks.settled

The chats are captured through the hooks. Each request then opens a session: once with no debrief, and once after a
model's recorded answers have been taken. Words count only in the prompt's hints, and not in the briefing.
"""

import json
import os
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from typing import Any

from benchmarks.harness import DATA, own_home, table
from benchmarks.scripted_session import Session, new_repository
from substrate import Substrate
from substrate.home.capture_switch import set_capture

Json = dict[str, Any]


def debrief(chats: list[Json]) -> dict[str, str]:
    """From each chat to the id of the note that was made of it."""
    by_opening, notes = {chat["turns"][0]["prompt"]: chat for chat in chats}, dict[str, str]()
    with Substrate() as substrate:
        while task := substrate.next_task():
            chat = by_opening.get(json.loads(task.material)["session"][0].get("person"), {})
            answer = chat.get("answer", {})
            for decision in answer.get("decisions", ()):
                decision["replaces"] = notes.get(decision.get("replaces"))
            for entry in substrate.debrief(json.dumps(answer)).entries:
                notes[chat["id"]] = entry.id or ""
    return notes


def measure(name: str, folder: Path, data: Json, notes: dict[str, str]) -> list[object]:
    def told(prompt: str) -> str:
        return Session("claude-code", folder, time.time() - 20).fire("prompt", prompt=prompt)

    def holds(text: str, words: str | None, chat: str | None) -> bool:
        return bool(words and words in text) or (notes.get(chat or "") or "no note")[:8] in text

    said = [(request, told(request["prompt"])) for request in data["requests"]]
    arrived = [holds(text, request["deciding"], request["chat"]) for request, text in said]
    stale = sum(holds(text, r.get("outdated"), None) and not ok for (r, text), ok in zip(said, arrived, strict=True))
    return [name, sum(arrived) / len(said), stale, sum(bool(told(prompt)) for prompt in data["others"])]


def main() -> None:
    data = json.loads((DATA / "settled.json").read_text(encoding="utf-8"))
    with own_home(SUBSTRATE_CURATE_MINUTES="0") as home, tempfile.TemporaryDirectory() as scratch:
        del os.environ["SUBSTRATE_PROJECT"]
        folder = new_repository(Path(scratch, "rentals"))
        set_capture(str(home.path), on=True)
        for number, chat in enumerate(data["chats"]):
            session = Session("claude-code", folder, time.time() - (125 - chat["day"]) * 86_400 + 200 * number)
            for turn in chat["turns"]:
                session.turn(turn["prompt"], [], turn["reply"])
            session.fire("end")
        # Or the requests would be each other's earlier talk.
        set_capture(str(home.path), on=False)
        with chdir(folder):
            rows = [measure("no debrief", folder, data, {})]
            rows.append(measure("with a debrief", folder, data, debrief(data["chats"])))
    table(
        ["", "the deciding words arrive", "only an earlier form does", "of 60 other requests, those with a hint"], rows
    )


if __name__ == "__main__":
    main()
