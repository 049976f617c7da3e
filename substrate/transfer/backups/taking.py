"""Takes a backup, and lets old ones go."""

import shutil
import tarfile
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyrage

from substrate.graph.database import Database
from substrate.memory.engine import Call, Engine
from substrate.model import clock
from substrate.model.errors import SubstrateError
from substrate.model.owning import BackedUp, Backup
from substrate.runtime import backup_index
from substrate.runtime.home import Home
from substrate.runtime.home_path import write_private
from substrate.runtime.settings import Settings
from substrate.transfer.exports.lines import absolute, replacing
from substrate.transfer.exports.whole import export_identity

UNVERIFIED = "unverified"
"""How the archive names the export of an identity that failed `verify`."""
_one_at_a_time = threading.Lock()


def backup(call: Call, request: Backup) -> BackedUp:
    engine = call.engine
    engine.uses.save(engine.database)
    path = absolute(request.path) if request.path else None
    return take_backup(engine.home, engine.settings, engine.database, engine.now(), path)


def back_up_if_due(engine: Engine) -> BackedUp | None:
    """Only when something was written since the last. A store that has had none counts from its first write."""
    database, now = engine.database, engine.now()
    last = next(reversed(backup_index.entries(engine.home)), None)
    since = last.at if last else database.unscoped("first_write")[0]
    if not since or not 0 < 3600 * engine.settings.backup_hours <= clock.seconds_between(since, now):
        return None
    if last and last.heads == dict(database.unscoped("heads")) and Path(last.path).exists():
        return None
    return take_backup(engine.home, engine.settings, database, now, unasked=True)


def take_backup(
    home: Home,
    settings: Settings,
    database: Database,
    now: str,
    path: Path | None = None,
    *,
    occasion: str = "",
    unasked: bool = False,
) -> BackedUp:
    """One with a path or an occasion of its own is never rotated out. An `unasked` one takes the identities it can."""
    rotates = not path and not occasion
    if not path or path.is_dir():
        folder = path or home.path / Path(settings.backup_folder or "backups").expanduser()
        path = folder / f"substrate-{now[:23].replace(':', '')}Z{occasion}.tar.gz.age"
    heads, warnings = {}, list[str]()
    with scratch(home) as work:
        with tarfile.open(work / "backup.tar.gz", "w:gz", compresslevel=3) as archive:
            for n, (identity, _) in enumerate(database.unscoped("heads")):
                try:
                    done = export_identity(database.scoped(identity), work / "identity.jsonl")
                except Exception as error:
                    # An outage or a full disk is not this identity's own, and the next round tries again.
                    passing = isinstance(error, OSError) or (isinstance(error, SubstrateError) and error.retryable)
                    if passing or not unasked:
                        raise
                    warnings.append(f"{identity} is not in the backup ({error!r}); run `substrate verify` on it")
                    continue
                archive.add(work / "identity.jsonl", f"{UNVERIFIED if done.warnings else 'identity'}-{n}.jsonl")
                heads[identity], warnings = done.events or 0, warnings + (done.warnings or [])
        with (work / "backup.tar.gz").open("rb") as plain, replacing(path) as sealed:
            pyrage.encrypt_io(plain, sealed, [_own_key(home).to_public()])
        earlier = [entry for entry in backup_index.entries(home) if entry.path != str(path)]
        entries = [*earlier, backup_index.Entry(str(path), now, heads, rotates)]
        # A backup of a damaged store must not push out the sound ones.
        old = [] if warnings else [entry for entry in entries if entry.rotates][: -settings.backups_kept]
        for entry in old:
            Path(entry.path).unlink(missing_ok=True)
        backup_index.save(home, [entry for entry in entries if entry not in old])
    return BackedUp(
        path=str(path), key_file=str(home.backup_key), at=now, identities=len(heads), warnings=warnings or None
    )


@contextmanager
def scratch(home: Home) -> Iterator[Path]:
    """Plain text passes through here. What a crash left is cleared first."""
    with _one_at_a_time:
        shutil.rmtree(home.scratch, ignore_errors=True)
        home.scratch.mkdir(mode=0o700, parents=True)
        with tempfile.TemporaryDirectory(dir=home.scratch) as folder:
            yield Path(folder)


def read_key(text: str) -> "pyrage.x25519.Identity":
    for word in text.split():
        if word.upper().startswith("AGE-SECRET-KEY-"):
            try:
                return pyrage.x25519.Identity.from_str(word.upper())
            except pyrage.IdentityError:
                break
    raise SubstrateError("BAD_KEY", "that is not a backup key; give the file keys/backup.key of the home that made it")


def save_key(home: Home, key: "pyrage.x25519.Identity") -> None:
    write_private(home.backup_key, f"# It opens Identity Substrate backups. Public key: {key.to_public()}\n{key}\n")


def _own_key(home: Home) -> "pyrage.x25519.Identity":
    if not home.backup_key.exists():
        save_key(home, pyrage.x25519.Identity.generate())
    return read_key(home.backup_key.read_text(encoding="utf-8", errors="replace"))
