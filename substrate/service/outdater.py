"""Has new notes compared with the earlier ones a moment after they are written, and the judge settle the doubts."""

import math
import time
from concurrent.futures import Future

from substrate.engine.call import Call, Engine
from substrate.engine.writing import Change
from substrate.graph.background import background, side_work
from substrate.memory.outdating import compare_some, judge_some
from substrate.model.ids import new_id
from substrate.model.kinds import STATING
from substrate.model.records import Memory
from substrate.model.requests import Caller

_SECONDS_AFTER_A_FAILURE = 600


class Outdater:
    """The graph marks what is left to do, so it can stop at any point."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._to_compare: set[str] = set()
        self._to_judge: set[str] = set()
        self._comparing: Future[None] | None = None
        self._judging: Future[None] | None = None
        self._judge_failed = -math.inf

    def follow(self, change: Change) -> None:
        stating = any(isinstance(record, Memory) and record.kind in STATING for record in change.records)
        if stating or change.sweeping or change.arrival:
            self._to_compare.add(change.caller.identity)

    def recover(self) -> None:
        self._to_compare.update(self._engine.database.unscoped("identities"))

    def catch_up(self, *, at_once: bool = False) -> None:
        """Each kind of work has a thread, since the judge may be slow, or still have to be fetched."""
        if at_once:
            return
        if self._to_compare and self._engine.embedder.ready and _is_over(self._comparing):
            self._comparing = background.submit(self._compare)
        rested = time.monotonic() - self._judge_failed > _SECONDS_AFTER_A_FAILURE
        if self._to_judge and rested and _is_over(self._judging):
            self._judging = background.submit(self._judge)

    def _compare(self) -> None:
        for identity in list(self._to_compare):
            self._to_compare.discard(identity)
            with side_work(f"comparing the notes of {identity}"):
                call = Call(self._engine, Caller(identity=identity, session=new_id()), "reindex", new_id())
                if compare_some(call.finder, call.projects, self._engine.now()):
                    self._to_compare.add(identity)
                self._to_judge.add(identity)

    def _judge(self) -> None:
        for identity in list(self._to_judge):
            # Its low priority is not enough: it still took a seventh of a busy service's cores.
            self._engine.give_way()
            self._to_judge.discard(identity)
            more = None
            with side_work(f"judging the notes of {identity}"):
                more = judge_some(self._engine.database.scoped(identity), self._engine.judge)
            if more:
                # The cached briefings were made before the verdicts.
                self._engine.announce(Change(Caller(identity=identity, session=new_id()), arrival=True))
            if more is not False:
                self._to_judge.add(identity)
            if more is None:
                self._judge_failed = time.monotonic()


def _is_over(work: Future[None] | None) -> bool:
    return work is None or work.done()
