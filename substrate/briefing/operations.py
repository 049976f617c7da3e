"""The briefing as it is asked for: by the tool, in a response lane, or by a start hook."""

import json
import re
import socket
from collections import Counter
from dataclasses import replace

from substrate import operations
from substrate.briefing.gather import gather
from substrate.briefing.render import Page, lay_out_within, render
from substrate.engine.call import Call
from substrate.engine.writing import Change
from substrate.graph.background import side_work
from substrate.home import cached_briefings
from substrate.memory.recall import recall
from substrate.model import limits, replies, requests
from substrate.model.ids import SHORT, short
from substrate.model.replies import Context
from substrate.sessions import activity, checkpoints

_MANNER = {
    "factual": "State the facts first, from what is below. Then at most one sentence of interpretation.",
    "verbatim": "Quote the stored words below exactly, with no label or inference. If they do not answer, say so.",
    "plain": "Answer briefly and plainly, with no metaphor.",
    "open": "Answer as you see fit. All of your context is below.",
}
_PLAIN_CHARACTERS = 1200
_INTERPRETED = ("reflection", "dream")
_SPARE = 200
_SHORT_ID = re.compile(rf"\b[0-9a-f]{{{SHORT}}}\b")


@operations.BRIEFING.handler
def briefing(call: Call, request: requests.Briefing) -> replies.Briefing:
    scope = call.scope(request.project, known_at=request.known_at)
    material = gather(call, scope, request.task, request.budget)
    project = call.projects.label(request.project)
    return replies.Briefing(markdown=render(material, project, request.budget))


@operations.LANE.handler
def lane(call: Call, request: requests.Lane) -> replies.Briefing:
    context = _stored_words(call, request.task) if request.lane == "verbatim" else _briefed(call, request)
    return replies.Briefing(markdown=f"{_MANNER[request.lane]}\n\n{context}")


def _briefed(call: Call, request: requests.Lane) -> str:
    budget = _PLAIN_CHARACTERS if request.lane == "plain" else limits.BRIEFING_CHARACTERS
    material = gather(call, call.scope(), request.task, budget)
    if request.lane == "plain":
        return render(replace(material, rules=[]), None, budget, only=("Who you are", "Calibrations"))
    return render(
        material, None, budget, only=("Notes", "The user", "Calibrations") if request.lane == "factual" else None
    )


def _stored_words(call: Call, task: str | None) -> str:
    results = [r for r in recall(call, requests.Recall(query=task)).results if r.kind not in _INTERPRETED]
    # As JSON strings the words stay exact, and cannot pose as anything else.
    return (
        "\n".join(f"- [{short(r.id)} {r.at[:10]}] {json.dumps(r.text, ensure_ascii=False)}" for r in results)
        or "Nothing is stored on this."
    )


@operations.SESSION_STARTED.handler
def session_started(call: Call, request: requests.SessionStarted) -> Context:
    if request.source in ("subagent", "doctor"):
        only = cached_briefings.FOR_A_SUBAGENT if request.source == "subagent" else None
        return Context(text=_page(call, request.size, only).markdown)
    at = activity.happened_at(call, request)
    checkpoints.save_others(call, live_ones=request.source != "compact")
    if request.source == "compact":
        with side_work(f"the checkpoint of session {call.caller.session}"):
            checkpoints.save_from_activity(call, final=False)
    if not request.answered:
        _note_briefed(call, request, at, _SHORT_ID.findall(request.served or ""))
        return Context()
    page = _page(call, request.size - _SPARE)
    _note_briefed(call, request, at, [short(item.id) for item in page.items if item.id])
    _, _, notices = activity.read_session(call, notices=100)
    (news,) = call.graph.rows("news", at=at, session=call.caller.session, **call.scope().parameters())
    inbox = f"\nInbox: {len(notices)} unhandled; the inbox tool gives them.\n" if notices else ""
    notice = _summary(page, news["new"], news["waiting"], len(notices))
    if call.projects.is_new() and (hint := call.projects.namesake_hint()):
        notice += f" {hint}"
    return Context(text=page.markdown + inbox, notice=notice)


def _note_briefed(call: Call, request: requests.SessionStarted, at: str, seen: list[str]) -> None:
    # The context is new, so what was shown before may be shown again, and unhandled events must be.
    fields = {"seen": seen, "announced": 0, "briefed_at": at, "process": request.process}
    activity.update_session(call, at, machine=socket.gethostname(), **fields)
    call.engine.announce(Change(call.caller))


def _page(call: Call, size: int, only: tuple[str, ...] | None = None) -> Page:
    return lay_out_within(gather(call, call.scope(), None, size), call.projects.label(None), size, only)


def _summary(page: Page, new: int, waiting: int, inbox: int) -> str:
    parts = [
        _loaded(page),
        new and f"{new} new since the last session",
        inbox and f"{inbox} in the inbox",
        waiting and f"{waiting} to decide with `substrate review`",
        any(item.id == "damaged" for item in page.items) and "the rules are damaged, see `substrate verify`",
    ]
    return f"Substrate: {'; '.join(part for part in parts if isinstance(part, str))}."


def _loaded(page: Page) -> str:
    if not page.sections:
        return "nothing is stored yet"
    counts = Counter(item.kind for item in page.items if item.id not in (None, "damaged"))
    named = []
    for kind in ("tattoo", "rule", "calibration"):
        count = counts.pop(kind, 0)
        if count:
            named.append(f"{count} {kind}{'s' * (count > 1)}")
    rest = counts.total()
    if rest:
        named.append(f"{rest} {'other ' * bool(named)}{'memory' if rest == 1 else 'memories'}")
    *first, last = named or ["the briefing"]
    return f"loaded {', '.join(first)} and {last}" if first else f"loaded {last}"
