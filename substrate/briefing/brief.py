"""The briefing operation."""

from substrate.briefing.gather import gather
from substrate.briefing.render import render
from substrate.memory.engine import Call
from substrate.model import replies, requests
from substrate.model.records import EVERYWHERE


def briefing(call: Call, request: requests.Briefing) -> replies.Briefing:
    scope = call.scope(request.project, known_at=request.known_at)
    material = gather(call, scope, request.task, request.budget)
    project = request.project or call.caller.project_name
    return replies.Briefing(markdown=render(material, None if project == EVERYWHERE else project, request.budget))
