"""A start hook never waits for sync, so another machine's handoff may arrive just after the briefing."""

from substrate.language.terms import flat
from substrate.model.ids import short
from substrate.model.records import Checkpoint
from substrate.sessions.activity import Session, SessionState

_NEWEST, _CHARACTERS = 3, 900


def late_handoff_lines(session: Session, state: SessionState, at: str) -> list[str]:
    """Once, and only for one of the project's newest."""
    if not state.late_handoffs:
        return []
    session.update(at, late_handoffs=None)
    projects = session.projects.readable(None)
    newest = session.graph.typed(Checkpoint, "current_of_kind", kind="checkpoint", projects=projects, limit=_NEWEST)
    for handoff in newest:
        if handoff.id in state.late_handoffs and short(handoff.id) not in state.seen:
            parts = [handoff.content, *(f"{name}: {text}" for name, text in handoff.told_parts().items())]
            text = flat(" | ".join(parts))
            text = text if len(text) <= _CHARACTERS else f"{text[:_CHARACTERS]}… (read it for the rest)"
            return [f"- [{short(handoff.id)} work left on another machine, which came after your briefing] {text}"]
    return []
