"""The last head that this service saw of each chain, kept outside the database so that a cut tail shows."""

import json
import threading
from pathlib import Path
from typing import NamedTuple

from substrate.model.ids import fingerprint
from substrate.runtime.home import read_state, write_private


class Anchor(NamedTuple):
    seq: int
    hash: str


class Anchors:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()

    def all(self, identity: str) -> list[Anchor]:
        """Heads that the chain was later found not to hold, and last the latest one."""
        return [Anchor(*pair) for pair in read_state(self._file(identity)).get("heads", [])]

    def latest(self, identity: str) -> Anchor | None:
        return next(reversed(self.all(identity)), None)

    def advance(self, identity: str, head: Anchor, lost: Anchor | None = None) -> None:
        """`lost` is kept as evidence: new writes must not paper over a cut."""
        with self._lock:
            heads = self.all(identity)
            if heads and heads[-1] != lost:
                head = max(head, heads.pop())
            self._save(identity, [*heads, head])

    def reset(self, identity: str, head: Anchor | None) -> None:
        with self._lock:
            self._save(identity, [head] if head else [])

    def _save(self, identity: str, heads: list[Anchor]) -> None:
        # An anchor that lags after a crash is no alarm, so it need not wait for the disk.
        write_private(self._file(identity), json.dumps({"heads": heads}), durable=False)

    def _file(self, identity: str) -> Path:
        return self._folder / f"{fingerprint(identity)}.json"
