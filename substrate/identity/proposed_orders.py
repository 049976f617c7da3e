"""What a prompt asked to have kept, as an order or as a fact. It binds nobody until it is accepted."""

from substrate.ledger.chain import Draft
from substrate.memory import links
from substrate.model.kinds import Kind
from substrate.model.records import Memory, Note

BECOMES: dict[Kind, Kind] = {
    "proposed_order": "preference",
    "unconfirmed_order": "preference",
    "unconfirmed_fact": "fact",
}


def accept(draft: Draft, proposal: Memory, wording: str | None = None) -> Note:
    """Replace it with a preference or a fact. Only the person's own words keep the person's authority."""
    authorship = draft.authorship()
    authorship["quote"] = proposal.quote
    if not wording and not draft.caller.operator:
        authorship["origin"] = proposal.origin
    order = Note(
        kind=BECOMES[proposal.kind],
        content=wording or proposal.content,
        **proposal.model_dump(include={"project", "importance", "tags", "pinned"}),
        **authorship,
    )
    links.retire(draft, draft.add(order), "supersedes", proposal)
    return order
