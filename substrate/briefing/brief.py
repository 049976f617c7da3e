"""The briefing operation."""

from substrate.briefing.gather import gather
from substrate.briefing.render import render
from substrate.memory.engine import Call
from substrate.model import replies, requests


def briefing(call: Call, request: requests.Briefing) -> replies.Briefing:
    scope = call.scope(request.project, known_at=request.known_at)
    material = gather(call, scope, request.task, request.budget)
    project = call.projects.label(request.project)
    return replies.Briefing(markdown=render(material, project, request.budget))
