"""What earlier imports have stored under the keys of a batch, and handing its links on to new versions."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from substrate.engine.call import Call
from substrate.graph.database import Graph
from substrate.ledger.chain import Draft
from substrate.model.ids import fingerprint, new_id
from substrate.model.imports import KEY_LENGTH, Entry, ImportBatch
from substrate.model.kinds import CARRIED, DRAWN
from substrate.model.records import EVERYWHERE, Link, Memory, memory_from

_PART = 8
MADE_BY_AN_IMPORT = "i"
"""How the id of such a link starts. An import ends only its own links, never those that an agent added."""
_CARRIED = [relation.upper() for relation in CARRIED if relation in DRAWN]
WHY_REMOVED = "Its file no longer holds it."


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


def link_id() -> str:
    return MADE_BY_AN_IMPORT + new_id()[1:]


def carry_links(draft: Draft, successors: Mapping[str, Memory]) -> None:
    """Both ends of a link may be replaced in one batch. What was derived from an old version stays tied to it."""
    carried: dict[tuple[str | None, ...], Link] = {}
    for properties in draft.graph.column("links_of", ids=list(successors), types=_CARRIED) if successors else ():
        link = Link(**properties)
        source = successors[link.source].id if link.source in successors else link.source
        moves = link.target in successors and link.relation != "derived_from"
        target = successors[link.target].id if moves else link.target
        if link.status == "active" and source != target and (source, target) != (link.source, link.target):
            kept = link.model_dump(include={"relation", "label", "valid_from", "valid_until"})
            identifier = link_id() if link.id.startswith(MADE_BY_AN_IMPORT) else new_id()
            new = Link(id=identifier, source=source, target=target, **kept)
            carried.setdefault((source, link.relation, link.label, target, link.valid_until), new)
    for link in carried.values():
        draft.add(link)


def was_removed(graph: Graph, memory: Memory) -> bool:
    """Such a memory comes back with its record. One that someone chose to forget does not."""
    if memory.status != "archived":
        return False
    return (memory.timeline()[-1][0], WHY_REMOVED) in map(tuple, graph.rows("reasons", id=memory.id))
