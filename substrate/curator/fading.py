"""Archives what has outlived its tier unused, and promotes what keeps being used."""

from substrate.curator.run import Run
from substrate.engine.call import Call
from substrate.ledger.chain import Draft
from substrate.model import clock
from substrate.model.records import Memory, Reason

_LIVES = {"short": 6 * 3600, "mid": 7 * 86400}
_USES_THAT_PROMOTE = 5


def fade(run: Run) -> None:
    run.engine.uses.save(run.engine.database)
    lives = [{"tier": tier, "since": clock.shift(run.engine.now(), -life)} for tier, life in _LIVES.items()]
    for identifier, promoted in run.graph.rows("fading", lives=lives, uses=_USES_THAT_PROMOTE):
        run.step("promote" if promoted else "expire", [identifier], _promote if promoted else _expire)


def _promote(call: Call, draft: Draft, subjects: list[Memory]) -> None:
    draft.change(subjects[0], tier="long")


def _expire(call: Call, draft: Draft, subjects: list[Memory]) -> None:
    draft.change(subjects[0], status="archived")
    draft.add(Reason(subject=subjects[0].id, text=f"It outlived the {subjects[0].tier} tier unused."))
