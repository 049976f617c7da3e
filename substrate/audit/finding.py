"""The transcripts on this machine of the sessions that began in one repository."""

import hashlib
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from substrate.audit.checkouts import CheckoutsOnDisk
from substrate.audit.events import Transcript
from substrate.audit.read.transcripts import Complain, open_transcript
from substrate.clients.found import settings_of
from substrate.home.files import read_state

_PATTERNS = {
    "claude-code": ("projects/*/*.jsonl", "projects/*/*/subagents/**/agent-*.jsonl"),
    "codex": ("sessions/**/rollout-*.jsonl", "archived_sessions/**/rollout-*.jsonl"),
    "gemini": ("tmp/*/chats/**/*.json", "tmp/*/chats/**/*.jsonl"),
}


def places_searched() -> list[Path]:
    return [settings_of(client) / patterns[0].partition("/")[0] for client, patterns in _PATTERNS.items()]


def newest_files(since: float = 0) -> list[tuple[str, Path]]:
    """Each transcript of any repository that was written to since then, with its client. The newest is first."""
    files = []
    for client, patterns in _PATTERNS.items():
        for path in (path for pattern in patterns for path in settings_of(client).glob(pattern)):
            with suppress(OSError):
                files.append((path.lstat().st_mtime, client, path))
    return [(client, path) for changed, client, path in sorted(files, reverse=True) if changed >= since]


def transcripts_among(
    files: Iterator[tuple[str, Path]], checkouts: CheckoutsOnDisk, complain: Complain
) -> Iterator[Transcript]:
    """One that cannot be read is complained of only if it may be this repository's."""
    names = tuple(re.sub(r"[^A-Za-z0-9]", "-", folder) for folder in checkouts.folders)
    geminis_folder = cache(_GeminisFolders(checkouts.folders).of)
    for client, path in files:
        project = path.relative_to(settings_of(client)).parts[1]
        folder = geminis_folder(project) if client == "gemini" else ""
        if client == "gemini" and not (folder and checkouts.holds(Transcript(path, client, "", folder, 0))):
            continue
        may_be_ours = client != "claude-code" or project.startswith(names)
        transcript = open_transcript(path, complain if may_be_ours else lambda *_: None)
        if transcript:
            transcript = transcript._replace(folder=transcript.folder or folder)
            if checkouts.holds(transcript):
                yield transcript


class _GeminisFolders:
    """It keeps a project under a short name or, in older versions, under a digest of its path."""

    def __init__(self, checkouts: list[str]) -> None:
        self._checkouts = checkouts
        self._by_digest: dict[str, str] = {}

    def of(self, name: str) -> str:
        with suppress(OSError):
            return os.fsdecode((settings_of("gemini") / "tmp" / name / ".project_root").read_bytes()).strip()
        listed = read_state(settings_of("gemini") / "projects.json").get("projects")
        if isinstance(listed, dict) and name in listed.values():
            return str(next(folder for folder, short in listed.items() if short == name))
        if not self._by_digest:
            folders = (str(Path(top, below)) for below in ("", *self._subfolders()) for top in self._checkouts)
            self._by_digest = {hashlib.sha256(os.fsencode(folder)).hexdigest(): folder for folder in folders}
        return self._by_digest.get(name, "")

    def _subfolders(self) -> list[str]:
        command = ["git", "-C", self._checkouts[0], "ls-tree", "-rdz", "--name-only", "HEAD"]
        try:
            listing = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=1).stdout
        except (OSError, subprocess.TimeoutExpired):
            return []
        return os.fsdecode(listing).split("\0")
