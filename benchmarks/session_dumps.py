"""A session as compact text, for a model to read whole. `python -m benchmarks.replay CLONE --dump FOLDER` writes it."""

import json
import re
from collections import defaultdict
from pathlib import Path

from benchmarks.published_sessions import Numbered, numbered_events
from substrate.audit.events import Event, Transcript
from substrate.triggers.calls import full_path, read_call, short_path


def clipped(text: str, width: int) -> str:
    """On one line. Both ends are kept, since a commit's trailer and a chain's last command are at the end."""
    text = re.sub(r"[ \t]+", " ", re.sub(r"\s*\n\s*", " ⏎ ", text.strip()))
    return text if len(text) <= width else f"{text[: width * 2 // 3]} … {text[-width // 3 :]}"


def is_worth_showing(event: Event) -> bool:
    """Among what led up to a pause: commands and edits."""
    acts = read_call(event.tool, event.input, event.folder).acts if event.kind == "call" else []
    return any(act.kind in ("run", "edit") for act in acts)


def line_of(numbered: Numbered, width: int, *, with_texts: bool = True) -> str:
    transcript, event, number = numbered
    if event.kind != "call":
        label = {"prompt": "PROMPT", "finish": "REPLY, END OF TURN", "compaction": "COMPACTED"}[event.kind]
        return f"{label}: {clipped(event.text, width)}".removesuffix(": ")
    top, folder = full_path("", transcript.folder), full_path("", event.folder)
    acts = [act for act in read_call(event.tool, event.input, event.folder).acts if act.kind in ("edit", "read")]
    if event.command:
        what = clipped(event.command, width) + (f"  (in {short_path(folder, top)})" if folder != top else "")
    elif acts:
        texts = [f" <- {clipped(act.text, width // len(acts) + 40)}" if act.text and with_texts else "" for act in acts]
        what = "; ".join(short_path(act.place, top) + text for act, text in zip(acts, texts, strict=True))
    else:
        what = clipped(json.dumps(event.input, ensure_ascii=False), width // 3)
    ending = {"failed": f"  => FAILED: {clipped(event.text[:300], 120)}", "stopped": "  => NEVER RAN"}
    return f"{number}{' (subagent)' * bool(event.subagent)} {event.tool}: {what}{ending.get(event.outcome, '')}"


def dump(transcripts: list[Transcript], folder: Path) -> None:
    """One file a session, named by its id."""
    lines: dict[str, list[str]] = defaultdict(list)
    branches: dict[str, str | None] = {}
    for numbered in numbered_events(transcripts):
        transcript, event, _ = numbered
        own = lines[transcript.session]
        if not own:
            own.append(f"Session {transcript.session} of {transcript.client}, begun in {transcript.folder}")
        if branches.get(transcript.session) != event.branch:
            branches[transcript.session] = event.branch
            own.append(f"BRANCH: {event.branch or 'not known'}")
        own.append(line_of(numbered, 500))
    folder.mkdir(parents=True, exist_ok=True)
    for session, own in lines.items():
        name = re.sub(r"[^\w-]", "_", session)
        (folder / f"{name}.txt").write_text("\n".join(own) + "\n", encoding="utf-8", errors="replace")
