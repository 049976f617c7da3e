"""A session's working state, and the line that each of its events leaves."""

from typing import Any

from substrate.memory.engine import Call
from substrate.model import clock, requests
from substrate.model.replies import Reply
from substrate.rules.secrets import redacted

_LINE_CHARACTERS = 400


def happened_at(call: Call, event: requests.HookEvent) -> str:
    """A spooled event keeps the time at which its hook ran."""
    return clock.shift(call.engine.now(), -max(0.0, clock.seconds_since(event.sent_at)))


def write_session(call: Call, query: str, at: str | None = None, **parameters: Any) -> None:
    caller = call.caller
    call.graph.write(query, session=caller.session, agent=caller.author, at=at or call.engine.now(), **parameters)


def update(call: Call, at: str | None = None, **fields: Any) -> None:
    write_session(call, "update_session", at, fields=fields)


def state(
    call: Call, *, notices: int = 0, unannounced: bool = False
) -> tuple[dict[str, Any], int, list[dict[str, Any]]]:
    """Its fields, its watermark, and the first inbox events past that."""
    projects = call.projects.readable(None)
    (row,) = call.graph.rows(
        "session_state", session=call.caller.session, projects=projects, limit=notices, unannounced=unannounced
    )
    return row["state"], row["watermark"], row["notices"]


def record(call: Call, at: str, kind: str, text: str, files: list[str] | None = None) -> None:
    line = redacted(text[: 20 * _LINE_CHARACTERS]).strip()
    line = line if len(line) <= _LINE_CHARACTERS else line[:_LINE_CHARACTERS] + "…"
    write_session(
        call,
        "record_activity",
        at,
        key=call.key,
        now=call.engine.now(),
        activity={"kind": kind, "line": line, "files": [redacted(file) for file in files or ()]},
        project=call.projects.chosen(None),
        project_key=call.caller.project_key,
        project_name=call.caller.project_name,
        other_keys=call.caller.other_keys,
    )


def tool_used(call: Call, request: requests.ToolUsed) -> Reply:
    record(call, happened_at(call, request), "tool", request.line, request.files)
    return Reply()
