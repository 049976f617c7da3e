"""The files that are changed in a checkout, which show what the next work is likely to be about."""

import subprocess
from concurrent.futures import Future

from substrate.graph.background import background

_MOST_FILES = 40
_SECONDS = 2.0


class ChangedFiles:
    """Git looks for them while the briefing's other parts are fetched. If it is slow, the briefing goes without."""

    def __init__(self, checkout: str | None, patience: float = _SECONDS) -> None:
        self._patience = patience
        self._found: Future[list[str]] | None = background.submit(_ask_git, checkout) if checkout else None

    def paths(self) -> list[str]:
        try:
            return self._found.result(self._patience) if self._found else []
        except TimeoutError:
            return []


def _ask_git(checkout: str) -> list[str]:
    command = ["git", "--no-optional-locks", "-C", checkout, "-c", "core.fsmonitor=false"]
    command += ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=no", "--ignore-submodules"]
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return []
    entries = done.stdout.split(b"\0", _MOST_FILES)[:_MOST_FILES]
    return [entry[3:].decode(errors="replace") for entry in entries if entry]
