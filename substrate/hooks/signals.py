"""What one hook of a session leaves for a later one. Hooks may run at once, so each signal is a file, taken once."""

import os
import time

from substrate.home.files import file_name, write_private
from substrate.hooks.event import Hook


def leave_signal(hook: Hook, name: str) -> None:
    hook.try_to(write_private, os.path.join(_folder(hook), f"{name}.{os.urandom(8).hex()}.signal"), "", durable=False)


def take_signal(hook: Hook, name: str, seconds: float = float("inf")) -> bool:
    """Whether one of that name was waiting, and is no older than this."""
    try:
        waiting = [entry for entry in os.scandir(_folder(hook)) if entry.name.startswith(f"{name}.")]
    except OSError:
        return False
    for entry in (entry for entry in waiting if entry.name.endswith(".signal")):
        try:
            age = time.time() - entry.stat().st_mtime
            os.unlink(entry.path)
        except OSError:
            continue
        if age <= seconds:
            return True
    return False


def _folder(hook: Hook) -> str:
    """That of the main agent's pauses, which is tidied with the session."""
    return os.path.join(hook.home, "pauses", file_name(hook.caller["identity"], hook.session, ""))
