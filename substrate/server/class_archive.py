"""An archive of the classes that Neo4j loads, parsed and linked ahead of time. It more than halves a start.

A server that runs without one lists its classes, and the archive is then made from that list, once for all homes.
"""

import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from substrate.home.folder import cache_folder
from substrate.model.ids import fingerprint

_KEPT_SECONDS = 30 * 86400


class ClassArchive:
    def __init__(self, jars: Sequence[Path], java: Sequence[str], listing: Path) -> None:
        """The JVM takes an archive only with the same jars, untouched, and with its own version and options."""
        stamps = (f"{jar} {jar.stat().st_mtime_ns}" for jar in jars)
        self._file = cache_folder() / "classes" / f"{fingerprint(*java, *stamps)}.jsa"
        self._listing = listing

    def options(self) -> list[str]:
        if not self._file.exists():
            return [f"-XX:DumpLoadedClassList={self._listing}"]
        # Moving it to a random address would rewrite every page, and each would then take memory.
        return [f"-XX:SharedArchiveFile={self._file}", "-XX:+UnlockDiagnosticVMOptions", "-XX:ArchiveRelocationMode=0"]

    def make(self, run_java: Callable[..., subprocess.Popen[bytes]]) -> None:
        """Unless it exists, or another service is making it."""
        self._file.parent.mkdir(parents=True, exist_ok=True)
        with suppress(Timeout), FileLock(self._file.with_name("making.lock"), timeout=0):
            if self._file.exists() or not self._listing.exists():
                return
            draft, listing = self._file.with_name("draft"), self._file.with_name("draft.list")
            # The server is still writing, so the last line may be cut.
            listing.write_bytes(self._listing.read_bytes().rpartition(b"\n")[0] + b"\n")
            files = f"-XX:SharedClassListFile={listing}", f"-XX:SharedArchiveFile={draft}"
            if run_java("-Xshare:dump", "-XX:+AOTClassLinking", *files).wait() == 0:
                draft.replace(self._file)
            for file in (draft, listing):
                file.unlink(missing_ok=True)
            for file in self._file.parent.glob("*.jsa"):
                if time.time() - file.stat().st_mtime > _KEPT_SECONDS:
                    file.unlink()

    def discard(self) -> None:
        with suppress(OSError):
            self._file.unlink()
