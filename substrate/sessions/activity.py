"""A session's working state: the line that each of its events leaves, its inbox, and the question at a turn's end."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from substrate import operations
from substrate.engine.call import Call
from substrate.engine.projects import Projects
from substrate.graph.database import Graph
from substrate.ledger.chain import Draft
from substrate.model import clock, hook_events, requests
from substrate.model.errors import SubstrateError
from substrate.model.records import EVERYWHERE, Notice
from substrate.model.replies import Context, Inbox, InboxEvent, Reply, Sent
from substrate.model.requests import Caller
from substrate.rules.secrets import redacted

_LINE_CHARACTERS = 400
_LEAST_ACTIVITY = 3
_QUESTION = (
    "Nothing has gone into your memory for a while. Is there anything that should remain (remember), a calibration "
    "that held or failed (evidence), a checkpoint to save, or the day's journal entry (remember, kind journal)? "
    "If not, there is nothing to do."
)
_PAGE = 10


@dataclass
class Activity:
    """One event that a hook saw."""

    kind: Literal["prompt", "tool", "reply"]
    line: str
    files: list[str]
    at: str


@dataclass
class SessionState:
    """A time is empty until it first comes."""

    seen: list[str]
    """The short ids that are in its context."""
    started_at: str
    briefed_at: str
    last_at: str
    """Its last write."""
    asked_at: str
    files_at: str
    """How far it has been told of other sessions' files."""
    watermark: int
    """The last inbox event that it has handled."""
    notices: list[InboxEvent]


@dataclass
class Session:
    """The caller's session."""

    graph: Graph
    caller: Caller
    projects: Projects
    now: Callable[[], str]

    def state(self, *, notices: int = 0, unannounced: bool = False) -> SessionState:
        """With that many of the inbox events past its watermark."""
        projects = self.projects.readable(None)
        ((state, events),) = self.graph.rows(
            "session_state", session=self.caller.session, projects=projects, limit=notices, unannounced=unannounced
        )
        return SessionState(**state, notices=[InboxEvent(**event) for event in events])

    def update(self, at: str | None = None, **fields: Any) -> None:
        self._write("update_session", at, fields=fields)

    def acknowledge(self, seq: int) -> None:
        self._write("acknowledge", None, seq=seq)

    def record(self, key: str, activity: Activity) -> None:
        """Its line is redacted and cut short. The `key` makes it land once."""
        line = redacted(activity.line[: 20 * _LINE_CHARACTERS]).strip()
        if len(line) > _LINE_CHARACTERS:
            line = line[:_LINE_CHARACTERS] + "…"
        self._write(
            "record_activity",
            activity.at,
            key=key,
            now=self.now(),
            activity={"kind": activity.kind, "line": line, "files": [redacted(file) for file in activity.files]},
            project=self.projects.chosen(None),
            project_key=self.caller.project_key,
            project_name=self.caller.project_name,
            other_keys=self.caller.other_keys,
        )

    def _write(self, query: str, at: str | None, **parameters: Any) -> None:
        self.graph.write(
            query, session=self.caller.session, agent=self.caller.author, at=at or self.now(), **parameters
        )


def happened_at(event: hook_events.HookEvent, now: str) -> str:
    """A spooled event keeps the time at which its hook ran."""
    return clock.shift(now, -max(0.0, clock.seconds_since(event.sent_at)))


@operations.TOOL_USED.handler
def tool_used(call: Call, request: hook_events.ToolUsed) -> Reply:
    session = Session(call.graph, call.caller, call.projects, call.engine.now)
    session.record(call.key, Activity("tool", request.line, request.files or [], happened_at(request, session.now())))
    return Reply()


@operations.TURN_ENDED.handler
def turn_ended(call: Call, request: hook_events.TurnEnded) -> Context:
    session = Session(call.graph, call.caller, call.projects, call.engine.now)
    at = happened_at(request, session.now())
    session.record(call.key, Activity("reply", request.reply or "", [], at))
    patience = 60 * call.engine.settings.nudge_minutes
    if not request.answered or not patience:
        return Context()
    state = session.state()
    since = max(state.started_at, state.last_at, state.asked_at)
    if clock.seconds_between(since, at) < patience:
        return Context()
    events = call.graph.typed(Activity, "session_activity", session=call.caller.session)
    if sum(event.at >= since for event in events) < _LEAST_ACTIVITY:
        return Context()
    session.update(asked_at=at)
    return Context(text=_QUESTION)


@operations.SEND.handler
def send(call: Call, request: requests.Send) -> Sent:
    def compose(draft: Draft) -> Sent:
        notice = add_notice(draft, request.text, call.projects.chosen(request.project or EVERYWHERE))
        return Sent(id=notice.id, seq=notice.seq)

    return call.writer.commit(request, Sent, compose)


def add_notice(draft: Draft, text: str, project: str) -> Notice:
    seq = draft.graph.value("last_notice") + 1
    return draft.add(Notice(seq=seq, text=text, sender=draft.caller.author, project=project))


@operations.INBOX.handler
def inbox(call: Call, request: requests.Inbox) -> Inbox:
    if request.ack:
        last = call.graph.value("last_notice")
        if request.ack > last:
            raise SubstrateError(
                "INVALID_ARGUMENT", f"ack is past the last event, {last}; pass the cursor that you were given"
            )
    session = Session(call.graph, call.caller, call.projects, call.engine.now)
    session.acknowledge(request.ack or 0)
    state = session.state(notices=_PAGE + 1)
    events = state.notices[:_PAGE]
    cursor = events[-1].seq if events else state.watermark
    return Inbox(events=events, cursor=cursor, more=len(state.notices) > _PAGE or None)
