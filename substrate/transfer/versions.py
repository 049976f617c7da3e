"""What earlier imports have stored, or the operator has erased, under the keys of a batch."""

from collections import defaultdict
from collections.abc import Iterable

from substrate.graph.database import Graph
from substrate.memory.engine import Call
from substrate.model.ids import fingerprint
from substrate.model.imports import KEY_LENGTH, Entry, ImportBatch
from substrate.model.records import EVERYWHERE, Memory, memory_from

_PART = 8


def versions(graph: Graph, keys: Iterable[str]) -> dict[str, list[Memory]]:
    """Oldest first."""
    found: dict[str, list[Memory]] = defaultdict(list)
    for properties in graph.column("imported", keys=list(set(keys))):
        found[properties["import_key"][:KEY_LENGTH]].append(memory_from(properties))
    return found


def import_key(call: Call, entry: Entry, repository: str | None) -> str:
    """The record's key, the project of its file's repository if it has one, and digests of its source and its words.

    The last is keyed, since it outlives an erasure.
    """
    where = fingerprint(None if entry.portable else entry.source)
    words = fingerprint(call.engine.ledger.keys.blind(entry.text))
    return entry.key + (repository or "") + where[:_PART] + words[:_PART]


def repository_of(call: Call, request: ImportBatch) -> str | None:
    return call.projects.chosen(None) if request.in_repository else None


def same_repository(call: Call, import_key: str | None, repository: str | None) -> bool:
    """Two repositories can stand at one path, as in containers. Where either is unknown, the path decides."""
    recorded = (import_key or "")[KEY_LENGTH : -2 * _PART]
    return not recorded or not repository or call.projects.canonical(recorded) == repository


def scope_name(call: Call, project: str) -> str:
    if project in call.projects.unrecorded:
        return call.projects.unrecorded[project].name
    return call.projects.name(project) or EVERYWHERE


class Erased:
    """An erased record stays out if its file was edited or moved. Another file's record of the same name does not."""

    def __init__(self, graph: Graph, keys: Iterable[str]) -> None:
        self._marks = {mark for key in graph.column("erased_imports", keys=list(set(keys))) for mark in _marks(key)}

    def __contains__(self, import_key: str) -> bool:
        return not self._marks.isdisjoint(_marks(import_key))


def _marks(import_key: str) -> tuple[str, str]:
    key, where, words = import_key[:KEY_LENGTH], import_key[-2 * _PART : -_PART], import_key[-_PART:]
    return f"{key} from {where}", f"{key} saying {words}"
