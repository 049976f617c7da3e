"""Notices that the package was installed anew under the running service.

The version number cannot tell: an install from a git URL brings new code under the same number.
"""

import time
from pathlib import Path

from substrate.model import version

_SETTLE_SECONDS = 3


class Installation:
    def __init__(self, marker: Path = Path(version.__file__)) -> None:
        """Every installer writes each file afresh, so one stands for all."""
        self._marker = marker
        self._loaded = _stamp(marker)
        self._seen: object = None
        self._seen_at = 0.0

    def is_replaced(self, now: float | None = None) -> bool:
        """Only once the installer has come to rest, since a half-written package would not start."""
        now = time.monotonic() if now is None else now
        present = _stamp(self._marker)
        seen = present, _stamp(self._marker.parents[2])
        if seen != self._seen:
            self._seen, self._seen_at = seen, now
        return present not in (None, self._loaded) and now - self._seen_at >= _SETTLE_SECONDS


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns
