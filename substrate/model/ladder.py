"""Honest counting, and the evidence ladder. Pure functions."""

from collections.abc import Iterable, Sequence

from substrate.model.clock import seconds_between
from substrate.model.records import Calibration, Evidence, Standing

SEPARATE_SESSIONS = 3
_RUNGS: tuple[Standing, ...] = ("recorded", "same_session", "reused", "under_pressure", "survived")


def separate(occasions: Iterable[tuple[str, str]], gap: float) -> int:
    """How many of these (time, session) pairs are in different sessions and at least `gap` seconds apart."""
    sessions: set[str] = set()
    last = None
    for at, session in sorted(occasions):
        if session not in sessions and (last is None or seconds_between(last, at) >= gap):
            sessions.add(session)
            last = at
    return len(sessions)


def sessions_that(outcome: str, evidence: Iterable[Evidence], gap: float) -> int:
    return separate(((e.recorded_at, e.session) for e in evidence if e.outcome == outcome), gap)


def standing(calibration: Calibration, evidence: Sequence[Evidence], gap: float) -> Standing:
    """A failure teaches the lesson afresh, so the sessions and the gap are then counted from it."""
    reached: Standing = "regressed" if calibration.was_regressed else "recorded"
    taught_in, taught_at = {calibration.session}, calibration.recorded_at
    for piece in evidence:
        if piece.outcome == "failed":
            reached = "regressed" if reached in ("survived", "regressed") else "recorded"
            taught_in, taught_at = {calibration.session, piece.session}, piece.recorded_at
        elif piece.outcome == "held" and not piece.prompted:
            rung = _rung(piece, piece.session in taught_in, seconds_between(taught_at, piece.recorded_at) >= gap)
            if reached != "regressed":
                reached = max(reached, rung, key=_RUNGS.index)
            elif rung == "survived":
                reached = rung
    return reached


def _rung(piece: Evidence, same_session: bool, past_the_gap: bool) -> Standing:
    if same_session:
        return "same_session"
    if past_the_gap:
        return "survived"
    return "under_pressure" if piece.under_pressure else "reused"


def priority(calibration: Calibration, evidence: Sequence[Evidence], gap: float) -> int:
    return calibration.importance + sessions_that("failed", evidence, gap)
