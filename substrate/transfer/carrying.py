"""Hands the links of replaced memories on to their new versions."""

from collections.abc import Mapping

from substrate.ledger.draft import Draft
from substrate.model.ids import new_id
from substrate.model.records import Link, Memory

MADE_BY_AN_IMPORT = "i"
"""How the id of such a link starts. An import ends only its own links, never those that an agent added."""
_CARRIED = ["DERIVED_FROM", "CONTRADICTS", "RELATES_TO"]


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
