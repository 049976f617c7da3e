"""The sessions that a repository publishes on its branch `entire/checkpoints/v1`, read from a clone."""

import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from substrate.audit.events import Event, Transcript
from substrate.audit.read.transcripts import in_order, open_transcript, read_events

_BRANCHES = ("entire/checkpoints/v1", "origin/entire/checkpoints/v1")


class Clone:
    """Its files are read from git's objects, so it may be bare, and may lack the largest of them."""

    def __init__(self, path: Path, reader: "subprocess.Popen[bytes]") -> None:
        assert reader.stdin and reader.stdout
        self._path, self._questions, self._answers = path, reader.stdin, reader.stdout

    def files(self, commit: str) -> dict[str, str]:
        """From each path to its object. Nothing if there is no such commit."""
        listing = subprocess.run(["git", "-C", self._path, "ls-tree", "-rz", commit], capture_output=True).stdout
        entries = (entry.split("\t", 1) for entry in listing.decode(errors="replace").split("\0") if entry)
        return {path: about.split()[2] for about, path in entries}

    def size(self, name: str) -> int:
        answer = self._ask("info", name)
        return int(answer[2]) if answer[1:2] == [b"blob"] else 0

    def read(self, name: str) -> bytes | None:
        """An object, or COMMIT:PATH, which may be a link."""
        answer = self._ask("contents", name)
        content = self._answers.read(int(answer[-1]) + 1)[:-1] if answer[-1].isdigit() else None
        return content if answer[1] == b"blob" else None

    def _ask(self, what: str, name: str) -> list[bytes]:
        self._questions.write(f"{what} {name}\n".encode())
        self._questions.flush()
        return self._answers.readline().split()


@contextmanager
def open_clone(path: Path) -> Iterator[Clone]:
    if subprocess.run(["git", "-C", path, "rev-parse"], capture_output=True).returncode:
        sys.exit(f"{path} is not a clone of a git repository.")
    command = ["git", "-C", str(path), "cat-file", "--batch-command", "--follow-symlinks"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as reader:
        yield Clone(path, reader)


def longest_copies(clone: Clone) -> Iterator[bytes]:
    """A session stands in every checkpoint that it made, each time up to that moment."""
    files = next(filter(None, map(clone.files, _BRANCHES)), None)
    if not files:
        sys.exit(f"This clone has no branch {_BRANCHES[0]}; fetch it first.")
    longest: dict[str, tuple[int, str]] = {}
    for path, copy in files.items():
        about = files.get(path.removesuffix("full.jsonl") + "metadata.json")
        if path.endswith("/full.jsonl") and about:
            session = json.loads(clone.read(about) or "{}").get("session_id", path)
            longest[session] = max(longest.get(session, (0, "")), (clone.size(copy), copy))
    for size, copy in longest.values():
        if size:
            yield clone.read(copy) or b""


def write_out(clone: Clone, folder: Path) -> list[Transcript]:
    """Those of Claude Code and Codex. Gemini CLI's do not say where they ran, and other clients' are not read."""
    folder.mkdir(parents=True)
    transcripts, left_out = [], 0
    for number, copy in enumerate(longest_copies(clone)):
        path = folder / f"{number:05}.jsonl"
        path.write_bytes(copy)
        transcript = open_transcript(path, lambda *_: None)
        if transcript and transcript.folder.startswith("/"):
            transcripts.append(transcript)
        else:
            left_out += 1
    if left_out:
        print(f"Left out {left_out} transcripts of other clients, or with no POSIX folder.", file=sys.stderr)
    return transcripts


class Numbered(NamedTuple):
    transcript: Transcript
    event: Event
    number: int
    """Of the call within its session, from 1. Any other event has that of the call before it."""


def numbered_events(transcripts: list[Transcript]) -> Iterator[Numbered]:
    """Without the calls that the client turned down before any hook."""
    calls: Counter[str] = Counter()
    for transcript, event in in_order(transcripts, lambda transcript: read_events(transcript, lambda *_: None)):
        if event.outcome != "dropped":
            calls[transcript.session] += event.kind == "call"
            yield Numbered(transcript, event, calls[transcript.session])
