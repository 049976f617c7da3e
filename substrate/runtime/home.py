"""Where things are kept."""

import os
from pathlib import Path

from substrate.runtime.home_path import home_path, user_folder


def cache_folder() -> Path:
    """Downloads, shared by all homes."""
    chosen = os.environ.get("SUBSTRATE_CACHE")
    return Path(chosen or user_folder("XDG_CACHE_HOME", ".cache", "Caches", "cache")).expanduser().resolve()


class Home:
    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = Path(home_path(path))
        self.settings = self.path / "settings.json"
        self.address = self.path / "service.json"
        self.service_lock = self.path / "service.lock"
        self.start_lock = self.path / "start.lock"
        self.log = self.path / "service.log"
        self.keys = self.path / "keys"
        self.anchors = self.path / "anchors"
        self.neo4j = self.path / "neo4j"
        self.backup_key = self.keys / "backup.key"
        self.backup_index = self.path / "backups.json"
        self.scratch = self.path / "scratch"
        self.connections = self.path / "connections.json"

    def create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path.chmod(0o700)
