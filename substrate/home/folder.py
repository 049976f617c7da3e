"""Where things are kept: in a home, in the list of its backups, and in the sample's home."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from substrate.home.files import home_path, read_state, user_folder, write_private
from substrate.model.ids import fingerprint
from substrate.model.version import __version__

SAMPLE_IDENTITY = "synthetic-sample"
_KEPT_VARIABLES = ("SUBSTRATE_CACHE", "SUBSTRATE_MAVEN_MIRROR")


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
        self.sync_key = self.keys / "sync.key"
        self.machine_name = self.keys / "machine-name"
        self.sync = self.path / "sync"
        self.sync_state = self.sync / "state.json"
        self.backup_index = self.path / "backups.json"
        self.scratch = self.path / "scratch"
        self.connections = self.path / "connections.json"

    def create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path.chmod(0o700)


class ListedBackup(NamedTuple):
    path: str
    at: str
    heads: dict[str, int]
    rotates: bool
    """Whether a newer one may push it out."""


def listed_backups(home: Home) -> list[ListedBackup]:
    """Oldest first."""
    return [ListedBackup(**saved) for saved in read_state(home.backup_index).get("backups", [])]


def save_backup_list(home: Home, kept: list[ListedBackup]) -> None:
    write_private(home.backup_index, json.dumps({"backups": [entry._asdict() for entry in kept]}, indent=2))


def backups_holding(home: Home, identity: str, event: int) -> list[str]:
    """One that is no longer where it was written may have been moved, so it is named too."""
    return [
        entry.path + ("" if Path(entry.path).exists() else " (moved or deleted since)")
        for entry in listed_backups(home)
        if entry.heads.get(identity, 0) >= event
    ]


def synced_identity(home: Home) -> str | None:
    """None while sync is off."""
    return read_state(home.sync_state).get("identity")


def enter(home: Home, **variables: str) -> Home:
    """Point this process and its children at a home, with no setting of the user's left to lead elsewhere."""
    for name in list(os.environ):
        if name.startswith("SUBSTRATE_") and name not in _KEPT_VARIABLES:
            del os.environ[name]
    os.environ.update(variables, SUBSTRATE_HOME=str(home.path))
    return home


def enter_sample() -> Home:
    return enter(_home(), SUBSTRATE_IDENTITY=SAMPLE_IDENTITY, SUBSTRATE_PROJECT="*")


def sample_story() -> str:
    return Path(__file__).with_name("sample.yaml").read_text(encoding="utf-8")


def sample_is_built() -> bool:
    """To its end, and by this release."""
    return read_state(_home().path / "sample.json") == _edition()


def mark_sample_built() -> None:
    write_private(_home().path / "sample.json", json.dumps(_edition()))


def _home() -> Home:
    """It can be built again, so it lives with the downloads."""
    return Home(cache_folder() / SAMPLE_IDENTITY)


def _edition() -> dict[str, str]:
    return {"edition": fingerprint(sample_story(), __version__)}
