"""At most one inbox item a day, about something important that is in doubt."""

from functools import partial

from substrate.curator.run import Run
from substrate.engine.call import Call
from substrate.identity.review import agenda
from substrate.ledger.chain import Draft
from substrate.memory.lookup import load
from substrate.model import clock
from substrate.model.ids import short
from substrate.model.kinds import STANDING_ORDERS
from substrate.model.records import Memory, Notice

_IMPORTANT = 7
_IN_DOUBT = ("conflict", "suspect", "inquiry")


def reach_out(run: Run) -> None:
    last = run.graph.value("last_tidying", act="reach_out")
    if last and clock.seconds_between(last, run.engine.now()) < 86400:
        return
    call = run.call()
    items = [item for item in agenda(call, call.scope(), 50) if item.kind in _IN_DOUBT]
    told = run.graph.column("tidied_subjects", act="reach_out", ids=[item.id for item in items])
    for item in (item for item in items if item.id not in told):
        sides = load(run.graph, [item.id, *filter(None, [item.other])])
        if any(memory.importance >= _IMPORTANT or memory.kind in STANDING_ORDERS for memory in sides):
            run.step("reach_out", [item.id], partial(_tell, item.why))
            return


def _tell(why: str, call: Call, draft: Draft, subjects: list[Memory]) -> Notice:
    (memory,) = subjects
    text = f"The {memory.kind} [{short(memory.id)}] matters and is on the agenda. {why}"
    seq = draft.graph.value("last_notice") + 1
    return draft.add(Notice(seq=seq, text=text, sender=call.caller.author, project=memory.project))
