"""One memory taking the place of others: the step that revise, consolidate and link share."""

from collections.abc import Sequence
from typing import Any, TypeVar

from substrate.ledger.draft import Draft
from substrate.memory import lineage
from substrate.memory.engine import Call
from substrate.memory.evidence import standing_of
from substrate.memory.writing import authorship
from substrate.model.clock import FOREVER
from substrate.model.errors import SubstrateError
from substrate.model.records import Calibration, Link, Memory, Record, Relation, Tattoo

M = TypeVar("M", bound=Memory)
_CARRIED = ["DERIVED_FROM", "CONTRADICTS", "RELATES_TO", "FOLLOWS"]


def require_changeable(memory: Memory) -> None:
    if isinstance(memory, Tattoo):
        raise SubstrateError("PROTECTED", f"{memory.id} is a tattoo; propose a change with the tattoo tool")


def next_version(call: Call, draft: Draft, old: M, quote: str | None = None, **changes: Any) -> M:
    """A copy under a new id, written by this caller, that keeps the authors, depth and confidence."""
    fields = old.model_dump(exclude=set(Record.model_fields) | {"reason", "merged", "swings", "promoted", "import_key"})
    fields |= authorship(call, draft.now, quote) | {"tier": old.tier, "depth": old.depth}
    fields["agents"] = sorted({*old.agents, call.caller.author})
    if isinstance(old, Calibration):
        # New words start their own ladder, but cannot shed a regression.
        fields["was_regressed"] = (
            standing_of(draft.graph, old, call.engine.settings.evidence_gap) == "regressed" or None
        )
    return type(old)(**fields | changes)


def replace(draft: Draft, new: Memory, relation: Relation, old: Memory) -> list[Memory]:
    """Retire `old` in favour of `new`, and return what was derived from it."""
    derived = lineage.dependants(draft, old, but=new.id)
    draft.link(new, relation, old)
    if relation == "supersedes":
        until = min(old.valid_until, max(old.valid_from, new.valid_from))
        draft.change(old, status="superseded", valid_until=until)
    else:
        draft.change(old, status="corrected")
        for memory in derived:
            if not isinstance(memory, Tattoo):
                draft.change(memory, status="suspect")
    return derived


def carry_links(draft: Draft, new: Memory, olds: Sequence[Memory]) -> None:
    """What was derived from an old version stays tied to it, since that is what it was derived from."""
    retired = {old.id for old in olds}
    carried: dict[tuple[str | None, ...], Link] = {}
    for properties in draft.graph.column("links_of", ids=list(retired), types=_CARRIED):
        link = Link(**properties)
        source, target = (new.id if end in retired else end for end in (link.source, link.target))
        ended = link.valid_until != FOREVER and link.valid_until <= new.valid_from
        if source != target and not ended and not (link.relation == "derived_from" and target == new.id):
            kept = link.model_dump(include={"relation", "label", "valid_from", "valid_until", "status"})
            carried.setdefault((source, link.relation, link.label, target), Link(source=source, target=target, **kept))
    for link in carried.values():
        draft.add(link)
