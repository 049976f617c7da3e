"""Recording what other memories mean."""

from substrate.ledger.draft import Draft
from substrate.memory.engine import Call
from substrate.memory.lineage import require_depth, require_grounds
from substrate.memory.lookup import load
from substrate.memory.remember import status_resting_on
from substrate.memory.writing import authorship, commit
from substrate.model import requests
from substrate.model.records import EVERYWHERE, Reflection
from substrate.model.replies import Reflected


def reflect(call: Call, request: requests.Reflect) -> Reflected:
    def compose(draft: Draft) -> Reflected:
        reflection = draft_reflection(call, draft, request)
        return Reflected(id=reflection.id, depth=reflection.depth)

    return commit(call, request, Reflected, compose)


def draft_reflection(call: Call, draft: Draft, request: requests.Reflect) -> Reflection:
    sources = load(draft.graph, request.sources)
    require_grounds(sources, "reflection")
    projects = {source.project for source in sources} - {EVERYWHERE} or {EVERYWHERE}
    reflection = Reflection(
        kind="reflection",
        **request.model_dump(include={"content", "title", "next_actions"}),
        **authorship(call, draft.now),
        project=projects.pop() if len(projects) == 1 else call.projects.chosen(None),
        depth=require_depth(max(request.depth or 1, *(source.depth + 1 for source in sources))),
        confidence=min(source.confidence for source in sources),
        importance=max(source.importance for source in sources),
        status=status_resting_on(sources),
    )
    draft.add(reflection)
    for source in sources:
        draft.link(reflection, "derived_from", source)
    return reflection
