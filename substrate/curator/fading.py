"""Archives what has outlived its tier unused, and promotes what keeps being used."""

from substrate.curator.run import Run
from substrate.ledger.chain import Draft
from substrate.model import clock
from substrate.model.records import Memory, Reason

_LIVES = {"short": 6 * 3600, "mid": 7 * 86400}
_USES_THAT_PROMOTE = 5


def fade(run: Run) -> None:
    # A run that is being continued has done this.
    if run.request.run:
        return
    lives = [{"tier": tier, "since": clock.shift(run.now(), -life)} for tier, life in _LIVES.items()]
    for identifier, promoted in run.graph.rows("fading", lives=lives, uses=_USES_THAT_PROMOTE):
        if promoted:
            run.step("promote", [identifier], _promote)
        else:
            run.step("expire", [identifier], _expire)


def _promote(draft: Draft, subjects: list[Memory]) -> None:
    draft.change(subjects[0], tier="long")


def _expire(draft: Draft, subjects: list[Memory]) -> None:
    draft.change(subjects[0], status="archived")
    draft.add(Reason(subject=subjects[0].id, text=f"It outlived the {subjects[0].tier} tier unused."))
