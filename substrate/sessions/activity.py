"""A session's working state: the line that each of its events leaves, its inbox, and the question at a turn's end."""

from typing import Any

from substrate import operations
from substrate.engine.call import Call
from substrate.ledger.chain import Draft
from substrate.model import clock, requests
from substrate.model.errors import SubstrateError
from substrate.model.records import EVERYWHERE, Notice
from substrate.model.replies import Context, Inbox, InboxEvent, Reply, Sent
from substrate.rules.secrets import redacted

_LINE_CHARACTERS = 400
_LEAST_ACTIVITY = 3
_QUESTION = (
    "Nothing has gone into your memory for a while. Is there anything that should remain (remember), a calibration "
    "that held or failed (evidence), a checkpoint to save, or the day's journal entry (remember, kind journal)? "
    "If not, there is nothing to do."
)
_PAGE = 10


def happened_at(call: Call, event: requests.HookEvent) -> str:
    """A spooled event keeps the time at which its hook ran."""
    return clock.shift(call.engine.now(), -max(0.0, clock.seconds_since(event.sent_at)))


def write_session(call: Call, query: str, at: str | None = None, **parameters: Any) -> None:
    caller = call.caller
    call.graph.write(query, session=caller.session, agent=caller.author, at=at or call.engine.now(), **parameters)


def update_session(call: Call, at: str | None = None, **fields: Any) -> None:
    write_session(call, "update_session", at, fields=fields)


def read_session(
    call: Call, *, notices: int = 0, unannounced: bool = False
) -> tuple[dict[str, Any], int, list[dict[str, Any]]]:
    """Its fields, its watermark, and the first inbox events past that."""
    projects = call.projects.readable(None)
    (row,) = call.graph.rows(
        "session_state", session=call.caller.session, projects=projects, limit=notices, unannounced=unannounced
    )
    return row["state"], row["watermark"], row["notices"]


def record_activity(call: Call, at: str, kind: str, text: str, files: list[str] | None = None) -> None:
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


@operations.TOOL_USED.handler
def tool_used(call: Call, request: requests.ToolUsed) -> Reply:
    record_activity(call, happened_at(call, request), "tool", request.line, request.files)
    return Reply()


@operations.TURN_ENDED.handler
def turn_ended(call: Call, request: requests.TurnEnded) -> Context:
    at = happened_at(call, request)
    record_activity(call, at, "reply", request.reply or "")
    patience = 60 * call.engine.settings.nudge_minutes
    if not request.answered or not patience:
        return Context()
    state, _, _ = read_session(call)
    since = max(state.get(name, "") for name in ("started_at", "last_at", "asked_at"))
    if clock.seconds_between(since, at) < patience:
        return Context()
    activity = call.graph.column("session_activity", session=call.caller.session)
    if sum(event["at"] >= since for event in activity) < _LEAST_ACTIVITY:
        return Context()
    update_session(call, asked_at=at)
    return Context(text=_QUESTION)


@operations.SEND.handler
def send(call: Call, request: requests.Send) -> Sent:
    def compose(draft: Draft) -> Sent:
        project = call.projects.chosen(request.project or EVERYWHERE)
        seq = draft.graph.value("last_notice") + 1
        return Sent(
            id=draft.add(Notice(seq=seq, text=request.text, sender=call.caller.author, project=project)).id, seq=seq
        )

    return call.writer.commit(request, Sent, compose)


@operations.INBOX.handler
def inbox(call: Call, request: requests.Inbox) -> Inbox:
    if request.ack and request.ack > (last := call.graph.value("last_notice")):
        raise SubstrateError(
            "INVALID_ARGUMENT", f"ack is past the last event, {last}; pass the cursor that you were given"
        )
    write_session(call, "acknowledge", seq=request.ack or 0)
    _, watermark, notices = read_session(call, notices=_PAGE + 1)
    events = [InboxEvent(**notice) for notice in notices[:_PAGE]]
    return Inbox(events=events, cursor=events[-1].seq if events else watermark, more=len(notices) > _PAGE or None)
