"""What earlier imports have stored, or the operator has erased, under the keys of a batch."""

from collections import defaultdict
from collections.abc import Iterable

from substrate.graph.database import Graph
from substrate.memory.engine import Call
from substrate.model.ids import fingerprint
from substrate.model.imports import KEY_LENGTH, Entry
from substrate.model.records import Memory, memory_from

_PART = 8


def versions(graph: Graph, keys: Iterable[str]) -> dict[str, list[Memory]]:
    """Oldest first."""
    found: dict[str, list[Memory]] = defaultdict(list)
    for properties in graph.column("imported", keys=list(set(keys))):
        found[properties["import_key"][:KEY_LENGTH]].append(memory_from(properties))
    return found


def import_key(call: Call, entry: Entry) -> str:
    """Digests of the record's key, its source and its words. The last is keyed, since it outlives an erasure."""
    where = fingerprint(None if entry.portable else entry.source)
    return entry.key + where[:_PART] + fingerprint(call.engine.ledger.keys.blind(entry.text))[:_PART]


class Erased:
    """An erased record stays out if its file was edited or moved. Another file's record of the same name does not."""

    def __init__(self, graph: Graph, keys: Iterable[str]) -> None:
        self._marks = {mark for key in graph.column("erased_imports", keys=list(set(keys))) for mark in _marks(key)}

    def __contains__(self, import_key: str) -> bool:
        return not self._marks.isdisjoint(_marks(import_key))


def _marks(import_key: str) -> tuple[str, str]:
    return import_key[:-_PART], f"{import_key[:KEY_LENGTH]} {import_key[-_PART:]}"
