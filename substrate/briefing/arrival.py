"""The briefing as a start hook gets it, and the copy that is kept for when the service is cold."""

import re
import socket
import time
from collections import Counter

from substrate.briefing.gather import gather
from substrate.briefing.render import render
from substrate.continuity import handoffs, sessions
from substrate.memory.engine import Call, Engine
from substrate.model import requests
from substrate.model.caller import Caller
from substrate.model.ids import new_id
from substrate.model.replies import Context
from substrate.runtime import cached_briefings

# The smallest of the clients' caps, less room for the line that gives its age.
_CACHED_BYTES = 7_600
_CACHED_PROJECTS = 12
_SPARE = 200


def within(call: Call, size: int, only: tuple[str, ...] | None = None) -> str:
    """Clients count tokens or UTF-16 units. A size in UTF-8 bytes is safe under both."""
    material, budget = gather(call, call.scope(), None, size), size
    project = call.projects.label(None)
    while len((text := render(material, project, budget, only)).encode()) > size and budget > 500:
        budget = int(budget * min(0.95, size / len(text.encode())))
    return text


def shown_ids(markdown: str) -> list[str]:
    return re.findall(r"^- \[(\w+)", markdown, re.MULTILINE)


def session_started(call: Call, request: requests.SessionStarted) -> Context:
    if request.source in ("subagent", "doctor"):
        return Context(
            text=within(call, request.size, cached_briefings.FOR_A_SUBAGENT if request.source == "subagent" else None)
        )
    at = sessions.happened_at(call, request)
    handoffs.save_others(call, live_ones=request.source != "compact")
    if request.source == "compact":
        handoffs.save(call, final=False)
    text = within(call, request.size - _SPARE) if request.answered else request.served or ""
    # The context is new, so what was shown before may be shown again, and unhandled events must be.
    fields = {"seen": shown_ids(text), "announced": 0, "briefed_at": at, "process": request.process}
    sessions.update(call, at, machine=socket.gethostname(), **fields)
    call.engine.stale_briefings.mark(call.caller)
    if not request.answered:
        return Context()
    _, _, notices = sessions.state(call, notices=100)
    (news,) = call.graph.rows("news", at=at, session=call.caller.session, **call.scope().parameters())
    inbox = f"\nInbox: {len(notices)} unhandled; the inbox tool gives them.\n" if notices else ""
    return Context(text=text + inbox, notice=_summary(text, news["new"], news["waiting"], len(notices)))


def _summary(text: str, new: int, waiting: int, inbox: int) -> str:
    counts = Counter({block.partition("\n")[0]: len(shown_ids(block)) for block in text.split("\n## ")[1:]})
    named = {"tattoos and rules": counts["Who you are"], "calibrations": counts["Calibrations"]}
    named["other memories"] = counts.total() - sum(named.values())
    loaded = [f"{name} {count}" for name, count in named.items() if count]
    parts = [
        f"loaded {', '.join(loaded)}" if loaded else "nothing is stored yet",
        new and f"{new} new since the last session",
        inbox and f"{inbox} in the inbox",
        waiting and f"{waiting} to decide with `substrate review`",
        "- [damaged " in text and "the rules are damaged, see `substrate verify`",
    ]
    return f"Substrate: {'; '.join(part for part in parts if isinstance(part, str))}."


def refresh_cached(engine: Engine, *, at_once: bool = False) -> None:
    for identity, places in engine.stale_briefings.take(at_once=at_once).items():
        cached = sorted(cached_briefings.every(str(engine.home.path), identity), key=lambda b: -b["used_at"])
        used = {(b["project_key"], b["project_name"]): b["used_at"] for b in cached[:_CACHED_PROJECTS]}
        for (key, name), used_at in ({(None, None): 0} | used | dict.fromkeys(places, time.time())).items():
            if name != "*":
                caller = Caller(identity=identity, session=new_id(), operator=True, project_key=key, project_name=name)
                text = within(Call(engine, caller, "briefing", new_id()), _CACHED_BYTES)
                place = {"project_key": key, "project_name": name, "used_at": used_at}
                engine.stale_briefings.save(caller, place | {"markdown": text, "at": time.time()})
