"""At most one inbox item a day, about something important that is in doubt."""

from functools import partial

from substrate.curator.run import Run
from substrate.identity.review import agenda
from substrate.ledger.chain import Draft
from substrate.memory.lookup import load
from substrate.model import clock
from substrate.model.ids import short
from substrate.model.kinds import STANDING_ORDERS
from substrate.model.records import Memory, Notice
from substrate.sessions.activity import add_notice

_IMPORTANT = 7
_IN_DOUBT = ("conflict", "suspect", "inquiry")


def reach_out(run: Run) -> None:
    if not run.settings.reach_out:
        return
    last = run.graph.value("last_tidying", act="reach_out")
    if last and clock.seconds_between(last, run.now()) < 86400:
        return
    items = [item for item in agenda(run.graph, run.scope(), 50) if item.kind in _IN_DOUBT]
    told = run.graph.column("tidied_subjects", act="reach_out", ids=[item.id for item in items])
    for item in (item for item in items if item.id not in told):
        sides = load(run.graph, [item.id, *filter(None, [item.other])])
        if any(memory.importance >= _IMPORTANT or memory.kind in STANDING_ORDERS for memory in sides):
            run.step("reach_out", [item.id], partial(_tell, item.why))
            return


def _tell(why: str, draft: Draft, subjects: list[Memory]) -> Notice:
    (memory,) = subjects
    text = f"The {memory.kind} [{short(memory.id)}] matters and is on the agenda. {why}"
    return add_notice(draft, text, memory.project)
