"""Keeps what hooks say that they put before an agent."""

from substrate import operations
from substrate.engine.call import Call
from substrate.graph.database import Graph
from substrate.model import clock, hook_events
from substrate.model.replies import Reply
from substrate.sessions.activity import happened_at

KEPT_DAYS, MOST_KEPT = 90, 50_000


@operations.DELIVERED.handler
def delivered(call: Call, request: hook_events.Delivered) -> Reply:
    now = call.engine.now()
    shared = {"at": happened_at(request, now), "landed_at": now, "project": call.projects.chosen(None)}
    rows = [part.model_dump() | shared | {"key": f"{call.key}/{n}"} for n, part in enumerate(request.parts)]
    call.graph.write("record_deliveries", session=call.caller.session, deliveries=rows)
    return Reply()


def drop_old(graph: Graph, now: str) -> None:
    graph.write("drop_old_deliveries", before=clock.shift(now, -KEPT_DAYS * 86_400), most=MOST_KEPT)
