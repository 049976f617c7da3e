"""What the store holds at a glance: its counts, and its latest sessions."""

from collections import Counter

from substrate import operations
from substrate.engine.call import Call
from substrate.language.periods import window
from substrate.model.kinds import KINDS
from substrate.model.records import EVERYWHERE
from substrate.model.requests import CURATOR, OPERATOR
from substrate.model.tidying import AskOverview, ListSessions, Overview, Sessions, SessionView
from substrate.search.filters import agents_called


@operations.OVERVIEW.handler
def overview(call: Call, request: AskOverview) -> Overview:
    projects = call.projects
    names = {project: projects.name(project) or project for project in projects.all()}
    own = projects.chosen(None)
    reply = Overview(
        identity=call.graph.identity,
        projects=dict(sorted(names.items(), key=lambda pair: pair[1].casefold())),
        project=own if own in names else None,
        agents=sorted(call.catalog.agents),
        with_secrets=len(call.engine.old_secrets.of(call.graph).labels) or None,
    )
    if request.counts:
        ((stored, others, events),) = call.graph.rows("count_memories", kinds=list(KINDS))
        kinds, statuses = Counter(dict(stored)), Counter[str]()
        for kind, status, memories in others:
            kinds[kind] -= memories
            statuses[status] += memories
        reply.kinds = dict((+kinds).most_common())
        reply.archived, reply.waiting = statuses["archived"], statuses["candidate"]
        reply.events = next(filter(None, events), 0)
    return reply


@operations.SESSIONS.handler
def sessions(call: Call, request: ListSessions) -> Sessions:
    span = window(request.since, request.until, call.engine.now(), call.caller.time_zone)
    before, _, before_id = (request.cursor or span.end).partition("/")
    found = call.graph.typed(
        SessionView,
        "latest_sessions",
        start=span.start,
        end=span.end,
        before=before,
        before_id=before_id,
        agents=agents_called(request.agent, call.catalog.agents) if request.agent else None,
        # Each command that the operator types is a session, and so is each of the curator's runs.
        not_agents=[OPERATOR, CURATOR],
        projects=call.projects.readable(request.project),
        limit=request.limit + 1,
    )
    for session in found:
        session.project = call.projects.name(session.project) or EVERYWHERE
    shown = found[: request.limit]
    return Sessions(sessions=shown, cursor=f"{shown[-1].started_at}/{shown[-1].id}" if found != shown else None)
