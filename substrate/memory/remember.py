"""Storing a note."""

from substrate.ledger.draft import Draft
from substrate.memory.engine import Call
from substrate.memory.lineage import require_grounds
from substrate.memory.lookup import first_lines, load
from substrate.memory.windows import require_window
from substrate.memory.writing import authorship, commit
from substrate.model import requests
from substrate.model.clock import FOREVER
from substrate.model.records import ABOUT_THE_AGENT, ABOUT_THE_USER, EVERYWHERE, Memory, Note, Status
from substrate.model.replies import Remembered
from substrate.recall.background import background
from substrate.recall.lookalikes import lookalikes


def remember(call: Call, request: requests.Remember) -> Remembered:
    personal = request.kind in ABOUT_THE_USER + ABOUT_THE_AGENT
    project = call.projects.chosen(request.project or (EVERYWHERE if personal else None))

    def note(now: str, sources: list[Memory]) -> Note:
        valid_from = request.valid_from or now
        require_window(valid_from, request.valid_until or FOREVER)
        inherited = min((source.confidence for source in sources), default=1.0)
        return Note(
            **request.model_dump(include={"content", "title", "kind", "tags", "importance", "tier"}),
            **authorship(call, now, request.quote, valid_from=valid_from, at=min(now, valid_from)),
            valid_until=request.valid_until or FOREVER,
            project=project,
            confidence=inherited if request.confidence is None else request.confidence,
            depth=max((source.depth for source in sources), default=0),
            status=status_resting_on(sources),
        )

    preview = note(call.engine.now(), [])
    call.indexer().prepare([preview])
    # Hints change nothing, so they are looked for while the write commits.
    looking = background.submit(lookalikes, call.indexes(call.scope(request.project)), preview)

    def compose(draft: Draft) -> Remembered:
        sources = load(draft.graph, request.derived_from)
        require_grounds(sources, request.kind)
        stored = draft.add(note(draft.now, sources))
        for source in sources:
            draft.link(stored, "derived_from", source)
        return Remembered(id=stored.id)

    reply = commit(call, request, Remembered, compose)
    reply.near_duplicates, reply.conflicts = ([i for i in ids if i != reply.id] or None for ids in looking.result())
    reply.texts = first_lines(call.graph, [*(reply.conflicts or ()), *(reply.near_duplicates or ())])
    if reply.conflicts:
        reply.next = (
            "All are kept. If one replaces another, link it with supersedes or corrects; else with contradicts."
        )
    if call.projects.is_unknown(request.project):
        reply.warnings = [*(reply.warnings or ()), "No project had that name, so this starts one."]
    return reply


def status_resting_on(sources: list[Memory]) -> Status:
    """What is built on a doubtful memory is doubtful too."""
    return "suspect" if any(source.status in ("suspect", "corrected") for source in sources) else "active"
