"""Merging memories that say the same thing."""

from typing import get_args

from substrate.ledger.draft import Draft
from substrate.memory import succession
from substrate.memory.engine import Call
from substrate.memory.evidence import standing_of
from substrate.memory.lookup import load, require_current
from substrate.memory.remember import status_resting_on
from substrate.memory.titles import lasting_title
from substrate.memory.writing import commit
from substrate.model import requests
from substrate.model.errors import SubstrateError
from substrate.model.records import OF_AN_IMPORT, Calibration, Memory, Note, Reflection, Tier
from substrate.model.replies import Consolidated

_INTERCHANGEABLE = {"observation", "fact", "decision", "work", "harness", "message", "reflection"}
_OF_ONE_MESSAGE = set(Note.model_fields) - set(Memory.model_fields)


def consolidate(call: Call, request: requests.Consolidate) -> Consolidated:
    def compose(draft: Draft) -> Consolidated:
        sources = [require_current(draft.graph, memory) for memory in load(draft.graph, request.ids)]
        merged = merge(call, draft, sources, request.content, request.title)
        return Consolidated(id=merged.id, supersedes=[source.id for source in sources], agents=merged.agents)

    return commit(call, request, Consolidated, compose)


def merge(call: Call, draft: Draft, sources: list[Memory], content: str, title: str | None) -> Memory:
    _require_mergeable(sources, draft.now, {call.projects.canonical(source.project) for source in sources})
    model = max(sources, key=lambda source: (isinstance(source, Reflection), source.kind != "message"))
    speakers = {source.author for source in sources if isinstance(source, Note) and source.author}
    fields = {
        "kind": "observation" if model.kind == "message" else model.kind,
        "content": content,
        "title": title or next(filter(None, (lasting_title(source, content) for source in sources)), None),
        "merged": True,
        "agents": sorted({call.caller.author, *speakers, *(a for source in sources for a in source.agents)}),
        "tags": list(dict.fromkeys(tag for source in sources for tag in source.tags)),
        "at": max(source.at for source in sources),
        "valid_until": max(source.valid_until for source in sources),
        "importance": max(source.importance for source in sources),
        "confidence": min(source.confidence for source in sources),
        "depth": max(source.depth for source in sources),
        "tier": max((source.tier for source in sources), key=get_args(Tier).index),
        "status": status_resting_on(sources),
    }
    fields |= dict.fromkeys(OF_AN_IMPORT)
    if isinstance(model, Note):
        fields |= dict.fromkeys(_OF_ONE_MESSAGE)
    if isinstance(model, Reflection):
        actions = (action for source in sources if isinstance(source, Reflection) for action in source.next_actions)
        fields["next_actions"] = list(dict.fromkeys(actions))
    if calibrations := [source for source in sources if isinstance(source, Calibration)]:
        gap = call.engine.settings.evidence_gap
        fields["was_regressed"] = any(standing_of(draft.graph, c, gap) == "regressed" for c in calibrations) or None
        lead = max(calibrations, key=lambda c: (bool(c.directive), bool(c.pattern_id)))
        fields |= {"pattern_id": lead.pattern_id, "directive": lead.directive}
    merged = draft.add(succession.next_version(call, draft, model, None, **fields))
    succession.carry_links(draft, merged, sources)
    for source in sources:
        succession.replace(draft, merged, "supersedes", source)
    return merged


def _require_mergeable(sources: list[Memory], now: str, projects: set[str]) -> None:
    for source in sources:
        succession.require_changeable(source)
    kinds = {source.kind for source in sources}
    if len(sources) < 2:
        problem = "ids names only one memory; give two or more"
    elif kinds & {"checkpoint", "mistake"}:
        problem = "checkpoints and mistakes each record one occasion; reflect on them instead"
    elif len(kinds) > 1 and not kinds <= _INTERCHANGEABLE:
        problem = f"they are of different kinds ({', '.join(sorted(kinds))}); link them instead"
    elif len(projects) > 1:
        problem = "they belong to different projects; link them instead"
    elif untimely := [source.id for source in sources if not source.valid_from <= now < source.valid_until]:
        problem = f"{untimely[0]} is not true at present; leave it out"
    else:
        return
    raise SubstrateError("NOT_MERGEABLE", problem)
