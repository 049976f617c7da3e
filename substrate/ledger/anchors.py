"""The last head that this service saw of each chain, kept outside the database so that a cut tail shows."""

import json
import threading
from pathlib import Path
from typing import NamedTuple

from substrate.home.files import read_state, write_private
from substrate.model.ids import fingerprint


class Anchor(NamedTuple):
    seq: int
    hash: str


class Seen(NamedTuple):
    heads: list[Anchor]
    """Those that the chain was later found not to hold, and last the latest one."""
    seal: tuple[int, str] | None
    """The rules' seal, and the event at which it was seen."""


class Anchors:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()

    def seen(self, identity: str) -> Seen:
        saved = read_state(self._file(identity))
        seal = saved.get("seal")
        return Seen([Anchor(*pair) for pair in saved.get("heads", [])], (seal[0], seal[1]) if seal else None)

    def advance(self, identity: str, head: Anchor, lost: Anchor | None = None, seal: str | None = None) -> None:
        """`lost` is kept as evidence: new writes must not paper over a cut."""
        with self._lock:
            heads, seen = self.seen(identity)
            if seal and (lost or not seen or seen[0] < head.seq):
                seen = head.seq, seal
            if heads and heads[-1] != lost:
                head = max(head, heads.pop())
            self._save(identity, [*heads, head], seen)

    def reset(self, identity: str, head: Anchor | None) -> None:
        with self._lock:
            self._save(identity, [head] if head else [], None)

    def _save(self, identity: str, heads: list[Anchor], seal: tuple[int, str] | None) -> None:
        # An anchor that lags after a crash is no alarm, so it need not wait for the disk.
        write_private(self._file(identity), json.dumps({"heads": heads, "seal": seal}), durable=False)

    def _file(self, identity: str) -> Path:
        return self._folder / f"{fingerprint(identity)}.json"
