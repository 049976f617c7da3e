"""What rests on what: depth, its cap, and how far a correction reaches."""

from collections.abc import Iterable

from substrate.ledger.draft import Draft
from substrate.model import limits
from substrate.model.errors import SubstrateError
from substrate.model.records import CURRENT, Memory, Reflection, Tattoo, memory_from


def require_depth(depth: int) -> int:
    if depth > limits.REFLECTION_DEPTH:
        raise SubstrateError(
            "REFLECTION_DEPTH_EXCEEDED",
            f"depth {depth} is over the cap of {limits.REFLECTION_DEPTH}; reflect on the notes underneath, "
            "or revise the reflection that is there",
        )
    return depth


def require_grounds(sources: Iterable[Memory], kind: str) -> None:
    if kind != "dream" and (dream := next((source for source in sources if source.kind == "dream"), None)):
        raise SubstrateError(
            "NOT_EVIDENCE", f"{dream.id} is a dream, and nothing can rest on one; name the memories behind it"
        )


def depth_over(parent_depth: int, relation: str, heir: Memory) -> int:
    """Only reflecting adds a level. Every other step of a lineage hands the depth on."""
    return parent_depth + (relation == "derived_from" and isinstance(heir, Reflection))


def deepen(draft: Draft, memory: Memory, depth: int) -> None:
    """Raise a memory's depth, and that of all that rests on it, or refuse at the cap."""
    raised = [(memory, depth)]
    while raised:
        depths = {}
        for heir, least in raised:
            # Nothing that an agent does may touch a tattoo, not even its depth.
            if least > draft.state(heir).depth and not isinstance(heir, Tattoo):
                draft.change(heir, depth=require_depth(least))
                depths[heir.id] = least
        heirs = _heirs(draft, depths)
        raised = [(heir, depth_over(depths[parent], relation, heir)) for parent, relation, heir in heirs]


def dependants(draft: Draft, memory: Memory, but: str | None = None) -> list[Memory]:
    """The current memories derived from one, at any distance and through their later versions."""
    seen = {memory.id, but, *draft.graph.column("merged_into", id=memory.id)}
    frontier = seen - {but}
    found = []
    while frontier:
        heirs = {heir.id: heir for _, _, heir in _heirs(draft, filter(None, frontier)) if heir.id not in seen}
        seen |= heirs.keys()
        frontier = set(heirs)
        found += [heir for heir in heirs.values() if heir.status in CURRENT]
    return found


def _heirs(draft: Draft, parents: Iterable[str]) -> list[tuple[str, str, Memory]]:
    rows = draft.graph.rows("heirs", ids=list(parents))
    return [(row["parent"], row["relation"], memory_from(row["memory"])) for row in rows]
