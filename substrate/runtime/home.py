"""Where things are kept. Hooks import this, so it stays light."""

import json
import os
import sys
from pathlib import Path
from typing import Any

_APP = "identity-substrate"


def _user_folder(xdg_variable: str, linux: str, macos: str, windows: str) -> Path:
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData/Local") / _APP / windows
    if sys.platform == "darwin":
        return Path.home() / "Library" / macos / _APP
    return Path(os.environ.get(xdg_variable) or Path.home() / linux) / _APP


def cache_folder() -> Path:
    """Downloads, shared by all homes."""
    chosen = os.environ.get("SUBSTRATE_CACHE")
    return Path(chosen or _user_folder("XDG_CACHE_HOME", ".cache", "Caches", "cache")).expanduser().resolve()


class Home:
    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        default = _user_folder("XDG_DATA_HOME", ".local/share", "Application Support", "home")
        self.path = Path(path or os.environ.get("SUBSTRATE_HOME") or default).expanduser().resolve()
        self.settings = self.path / "settings.json"
        self.address = self.path / "service.json"
        self.service_lock = self.path / "service.lock"
        self.start_lock = self.path / "start.lock"
        self.log = self.path / "service.log"
        self.keys = self.path / "keys"
        self.anchors = self.path / "anchors"
        self.neo4j = self.path / "neo4j"

    def create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path.chmod(0o700)


def write_private(path: Path, text: str, *, durable: bool = True) -> None:
    """Replace a file in one step, readable by its owner alone."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    with os.fdopen(descriptor, "w", encoding="utf-8", newline="") as file:
        file.write(text)
        if durable:
            file.flush()
            os.fsync(descriptor)
    draft.replace(path)


def read_state(path: Path) -> dict[str, Any]:
    """A JSON object that can be made again, so a missing or damaged file reads as empty."""
    try:
        state = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return state if isinstance(state, dict) else {}
