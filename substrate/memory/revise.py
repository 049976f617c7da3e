"""Replacing a memory with a new version."""

from substrate.ledger.draft import Draft
from substrate.memory import succession
from substrate.memory.engine import Call
from substrate.memory.titles import lasting_title
from substrate.memory.windows import require_window
from substrate.model import requests
from substrate.model.clock import FOREVER
from substrate.model.errors import SubstrateError
from substrate.model.records import Memory
from substrate.model.replies import Revised
from substrate.recall.paraphrases import swings_back

_NAMED = 100


def revise(call: Call, draft: Draft, old: Memory, request: requests.Revise) -> Revised:
    times = _times(request, old, draft.now)
    title = request.title or lasting_title(old, request.content)
    text = {"content": request.content, "title": title, "reason": request.reason}
    earlier = draft.graph.column("earlier_wordings", id=old.id)
    swings = swings_back(call.engine.embedder, request.content, old.content, earlier) or None
    new = draft.add(succession.next_version(call, draft, old, request.quote, swings=swings, **text, **times))
    succession.carry_links(draft, new, [old])
    derived = succession.replace(draft, new, "corrects" if request.mode == "correct" else "supersedes", old)
    reply = Revised(id=new.id, replaces=old.id, derived=[memory.id for memory in derived[:_NAMED]])
    if old.title and not title:
        reply.warnings = ["The old title may no longer be true, so this version has none. Pass title to give it one."]
    return reply


def _times(request: requests.Revise, old: Memory, now: str) -> dict[str, str]:
    if request.mode == "correct":
        start = request.valid_from or old.valid_from
        require_window(start, old.valid_until)
        return {
            "valid_from": start,
            "valid_until": old.valid_until,
            "at": min(start, now) if request.valid_from else old.at,
        }
    start = request.valid_from or max(now, old.valid_from)
    if start < old.valid_from:
        raise SubstrateError(
            "INVALID_WINDOW",
            f"valid_from ({start}) is before {old.id} became true ({old.valid_from}); give a later time, "
            "or use mode correct if it was never true",
        )
    require_window(start, FOREVER)
    return {"valid_from": start, "valid_until": FOREVER, "at": min(start, now)}
