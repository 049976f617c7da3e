"""The briefing as a start hook gets it, and the copy that is kept for when the service is cold."""

import re
import socket
import time
from collections import Counter
from typing import TYPE_CHECKING

from substrate.briefing.budget import Item
from substrate.briefing.gather import Material, gather
from substrate.briefing.render import WHO_YOU_ARE, Page, lay_out, rule_item
from substrate.continuity import handoffs, sessions
from substrate.identity.rulebook import rules_of
from substrate.memory.engine import Call, Engine
from substrate.model import requests
from substrate.model.caller import Caller
from substrate.model.ids import SHORT, new_id, short
from substrate.model.replies import Context
from substrate.runtime import cached_briefings
from substrate.runtime.cached_briefings import Place
from substrate.runtime.side_work import side_work

if TYPE_CHECKING:
    from substrate.runtime.cached_briefings import CachedBriefing, CachedItem

# The smallest of the clients' caps, less room for the line that gives its age.
_CACHED_BYTES = 7_600
_AGENTS_RULES_BYTES = 2_000
_CACHED_PROJECTS = 12
_SPARE = 200
_SHORT_ID = re.compile(rf"\b[0-9a-f]{{{SHORT}}}\b")


def session_started(call: Call, request: requests.SessionStarted) -> Context:
    if request.source in ("subagent", "doctor"):
        only = cached_briefings.FOR_A_SUBAGENT if request.source == "subagent" else None
        return Context(text=_page(call, request.size, only).markdown)
    at = sessions.happened_at(call, request)
    handoffs.save_others(call, live_ones=request.source != "compact")
    if request.source == "compact":
        with side_work(f"the checkpoint of session {call.caller.session}"):
            handoffs.save(call, final=False)
    if not request.answered:
        _note_briefed(call, request, at, _SHORT_ID.findall(request.served or ""))
        return Context()
    page = _page(call, request.size - _SPARE)
    _note_briefed(call, request, at, [short(item.id) for item in page.items if item.id])
    _, _, notices = sessions.state(call, notices=100)
    (news,) = call.graph.rows("news", at=at, session=call.caller.session, **call.scope().parameters())
    inbox = f"\nInbox: {len(notices)} unhandled; the inbox tool gives them.\n" if notices else ""
    notice = _summary(page, news["new"], news["waiting"], len(notices))
    if call.projects.is_new() and (hint := call.projects.namesake_hint()):
        notice += f" {hint}"
    return Context(text=page.markdown + inbox, notice=notice)


def _note_briefed(call: Call, request: requests.SessionStarted, at: str, seen: list[str]) -> None:
    # The context is new, so what was shown before may be shown again, and unhandled events must be.
    fields = {"seen": seen, "announced": 0, "briefed_at": at, "process": request.process}
    sessions.update(call, at, machine=socket.gethostname(), **fields)
    call.engine.stale_briefings.mark(call.caller)


def _page(call: Call, size: int, only: tuple[str, ...] | None = None) -> Page:
    return _within(gather(call, call.scope(), None, size), call.projects.label(None), size, only)


def _within(material: Material, project: str | None, size: int, only: tuple[str, ...] | None = None) -> Page:
    """Clients count tokens or UTF-16 units. A size in UTF-8 bytes is safe under both."""
    budget = size
    while True:
        page = lay_out(material, project, budget, only)
        taken = len(page.markdown.encode())
        if taken <= size or budget <= 500:
            return page
        budget = int(budget * min(0.95, size / taken))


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


def refresh_cached(engine: Engine, *, at_once: bool = False) -> None:
    for identity, places in engine.stale_briefings.take(at_once=at_once).items():
        with side_work(f"caching the briefings of {identity}"):
            cached = sorted(cached_briefings.every(str(engine.home.path), identity), key=lambda b: -b["used_at"])
            # A project has one file, so its latest place stands for the earlier ones.
            wanted: dict[str | None, tuple[Place, float]] = {None: ((None, None, ()), 0.0)}
            kept = [(cached_briefings.place_of(b), b["used_at"]) for b in cached[:_CACHED_PROJECTS]]
            for place, used_at in (*kept, *((place, time.time()) for place in places)):
                wanted[place[0] or place[1]] = place, used_at
            for place, used_at in wanted.values():
                if place[1] != "*":
                    _cache(engine, identity, place, used_at)


def _cache(engine: Engine, identity: str, place: Place, used_at: float) -> None:
    key, name, other_keys = place
    with side_work(f"caching a briefing of {identity}"):
        # The operator is given every agent's rules.
        caller = Caller(
            identity=identity,
            session=new_id(),
            operator=True,
            project_key=key,
            project_name=name,
            other_keys=list(other_keys),
        )
        call = Call(engine, caller, "briefing", new_id())
        material = gather(call, call.scope(), None, _CACHED_BYTES)
        own_rules, reserved = _take_agents_rules(call, material)
        page = _within(material, call.projects.label(None), _CACHED_BYTES - reserved)
        sections = {
            section: [_cached_item(item, text) for item, text in shown.items()]
            for section, shown in page.sections.items()
        }
        sections.setdefault(WHO_YOU_ARE, []).extend(own_rules)
        briefing: CachedBriefing = {
            "at": time.time(),
            "used_at": used_at,
            "project_key": key,
            "project_name": name,
            "other_keys": list(other_keys),
            "header": page.header,
            "sections": sections,
            "footer": page.footer,
        }
        engine.stale_briefings.save(identity, briefing)


def _take_agents_rules(call: Call, material: Material) -> tuple[list["CachedItem"], int]:
    """The rules that bind one agent, and the most bytes that any agent's take. They must not crowd out another's."""
    authors = {rule.id: rule.agent.casefold() for rule in rules_of(call) or () if rule.agent}
    items, sizes = [], Counter[str]()
    for identifier, text in material.rules:
        if identifier in authors:
            author, item = authors[identifier], rule_item(identifier, text)
            size = len(item.full.encode()) + 1
            if sizes[author] + size <= _AGENTS_RULES_BYTES:
                sizes[author] += size
                items.append(_cached_item(item, item.full, _agents_that_write_as(author)))
    material.rules = [rule for rule in material.rules if rule[0] not in authors]
    return items, max(sizes.values(), default=0)


def _agents_that_write_as(author: str) -> list[str]:
    names = {author, author.removeprefix("agent:")}
    return [name for name in sorted(names) if Caller.model_construct(session="", agent=name).author == author]


def _cached_item(item: Item, text: str, agents: list[str] | None = None) -> "CachedItem":
    rests_on = [identifier for identifier in (item.id, *item.also_from) if identifier]
    return {"text": text, "id": item.id and short(item.id), "rests_on": rests_on, "agents": agents}
