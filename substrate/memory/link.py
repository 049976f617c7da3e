"""Making and ending links."""

import re
from difflib import get_close_matches

from substrate import operations
from substrate.engine.call import Call
from substrate.ledger.chain import Draft
from substrate.memory import lineage
from substrate.memory.lineage import status_resting_on
from substrate.memory.lookup import load_one, require_current, require_window
from substrate.model import requests
from substrate.model.clock import FOREVER
from substrate.model.errors import SubstrateError
from substrate.model.kinds import DRAWN, LINEAGE, SUCCESSION, Relation
from substrate.model.records import Link, Memory
from substrate.model.replies import Stored


@operations.LINK.handler
def link(call: Call, request: requests.Link) -> Stored:
    relation, label = _relation(request.relation)
    if relation in SUCCESSION and (request.valid_from or request.valid_until):
        raise SubstrateError(
            "INVALID_ARGUMENT",
            f"a {relation} link takes no window; use revise with valid_from to date a change",
        )

    def compose(draft: Draft) -> Stored:
        source, target = load_one(draft.graph, request.source), load_one(draft.graph, request.target)
        _require_linkable(source, relation, target)
        wanted = Link(
            source=source.id,
            target=target.id,
            relation=relation,
            label=label,
            valid_from=request.valid_from or draft.now,
            valid_until=request.valid_until or FOREVER,
        )
        if existing := _existing(draft, wanted, request):
            return Stored(id=existing.id)
        require_window(wanted.valid_from, wanted.valid_until)
        if relation in LINEAGE:
            extend_lineage(draft, source, relation, target)
        if relation in SUCCESSION:
            return Stored(id=_retire(draft, source, relation, target).id)
        return Stored(id=draft.add(wanted).id)

    return call.writer.commit(request, Stored, compose)


def supersede(draft: Draft, new: Memory, old: Memory) -> None:
    _require_linkable(new, "supersedes", old)
    extend_lineage(draft, new, "supersedes", old)
    _retire(draft, new, "supersedes", old)


def _require_linkable(source: Memory, relation: Relation, target: Memory) -> None:
    if source.id == target.id:
        raise SubstrateError("INVALID_ARGUMENT", "source and target are the same memory; give two ids")
    if relation != "relates_to":
        lineage.require_grounds([target], source.kind)
        if relation != "derived_from":
            lineage.require_grounds([source], target.kind)


def _relation(text: str) -> tuple[Relation, str | None]:
    name = re.sub(r"[\s-]+", "_", text.lower())
    if name in DRAWN:
        return name, None
    if near := get_close_matches(name, set(DRAWN) - {"relates_to"}, n=1, cutoff=0.88):
        raise SubstrateError(
            "INVALID_ARGUMENT", f"relation {text!r} would be a mere label; write {near[0]}, or other words"
        )
    return "relates_to", text


def _existing(draft: Draft, wanted: Link, request: requests.Link) -> Link | None:
    """The link that this call repeats, or ends."""
    between = (Link(**row) for row in draft.graph.column("links_between", source=wanted.source, target=wanted.target))
    for found in sorted(between, key=lambda link: link.valid_from, reverse=True):
        same_way = found.source == wanted.source or wanted.relation == "contradicts"
        if not same_way or (found.relation, found.label) != (wanted.relation, wanted.label) or found.status != "active":
            continue
        if request.valid_until and request.valid_from in (None, found.valid_from):
            if found.valid_until in (FOREVER, request.valid_until) or found.valid_until > draft.now:
                require_window(found.valid_from, request.valid_until)
                draft.change(found, valid_until=request.valid_until)
                return found
        elif found.valid_from <= wanted.valid_from < found.valid_until and (
            wanted.valid_until <= found.valid_until or not request.valid_until
        ):
            return found
    return None


def extend_lineage(draft: Draft, source: Memory, relation: Relation, target: Memory) -> None:
    if draft.graph.value("descends_from", id=target.id, ancestor=source.id):
        raise SubstrateError(
            "CYCLE", f"{target.id} already descends from {source.id}; links point from the newer to the older"
        )
    lineage.require_changeable(source)
    lineage.deepen(draft, source, lineage.depth_over(target.depth, relation, source))
    if relation == "derived_from" and source.status == "active":
        draft.change(source, status=status_resting_on([target]))


def _retire(draft: Draft, source: Memory, relation: Relation, target: Memory) -> Link:
    require_current(draft.graph, source)
    lineage.require_changeable(require_current(draft.graph, target))
    lineage.retire(draft, source, relation, target)
    return next(record for record in draft.added if isinstance(record, Link))
