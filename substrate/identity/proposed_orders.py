"""What the person typed as a lasting order ("from now on…"). It binds nobody until it is accepted."""

from substrate.ledger.chain import Draft
from substrate.memory import links
from substrate.model.records import Memory, Note


def accept(draft: Draft, proposal: Memory, wording: str | None = None) -> Note:
    """Replace it with a preference. Only the person's own words keep the person's authority."""
    authorship = draft.authorship()
    authorship["quote"] = proposal.quote
    if not wording and not draft.caller.operator:
        authorship["origin"] = proposal.origin
    order = Note(
        kind="preference",
        content=wording or proposal.content,
        **proposal.model_dump(include={"project", "importance", "tags", "pinned"}),
        **authorship,
    )
    links.retire(draft, draft.add(order), "supersedes", proposal)
    return order
