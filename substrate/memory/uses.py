"""Uses of the memories that fade. They are counted here and saved later, so that reading writes nothing."""

import threading
from typing import Any

from substrate.graph.database import Database
from substrate.runtime.side_work import side_work


class Uses:
    def __init__(self) -> None:
        self._counted: dict[str, dict[str, dict[str, Any]]] = {}
        self._lock = threading.Lock()
        self._saving = threading.Lock()

    def count(self, identity: str, ids: list[str], at: str) -> None:
        with self._lock:
            for identifier in ids:
                use = self._counted.setdefault(identity, {}).setdefault(identifier, {"id": identifier, "count": 0})
                use.update(count=use["count"] + 1, at=at)

    def save(self, database: Database) -> None:
        with self._saving:
            with self._lock:
                counted, self._counted = self._counted, {}
            for identity, uses in counted.items():
                with side_work(f"saving the use counts of {identity}"):
                    database.scoped(identity).write("count_uses", uses=list(uses.values()))
