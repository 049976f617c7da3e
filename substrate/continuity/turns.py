"""The end of a turn: after a long stretch with nothing stored, one question."""

from substrate.continuity import sessions
from substrate.memory.engine import Call
from substrate.model import clock, requests
from substrate.model.replies import Context

_LEAST_ACTIVITY = 3
_QUESTION = (
    "Nothing has gone into your memory for a while. Is there anything that should remain (remember), a calibration "
    "that held or failed (evidence), a checkpoint to save, or the day's journal entry (remember, kind journal)? "
    "If not, there is nothing to do."
)


def turn_ended(call: Call, request: requests.TurnEnded) -> Context:
    at = sessions.happened_at(call, request)
    sessions.record(call, at, "reply", request.reply or "")
    patience = 60 * call.engine.settings.nudge_minutes
    if not request.answered or not patience:
        return Context()
    state, _, _ = sessions.state(call)
    since = max(state.get(name, "") for name in ("started_at", "last_at", "asked_at"))
    if clock.seconds_between(since, at) < patience:
        return Context()
    activity = call.graph.column("session_activity", session=call.caller.session)
    if sum(event["at"] >= since for event in activity) < _LEAST_ACTIVITY:
        return Context()
    sessions.update(call, asked_at=at)
    return Context(text=_QUESTION)
