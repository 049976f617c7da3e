"""What a turn of a chat gains from its thread."""

import math
from collections.abc import Callable, Iterable, Sequence

from substrate.recall import cues
from substrate.recall.hits import Candidate, Turn

# A turn of a chat says little alone, so most of its score comes from around it.
_TURN = {"vector": 0.18, "text": 0.17, "coverage": 0.24, "thread": 0.22, "thread_coverage": 0.06}
_NEIGHBOURS = {-1: 0.0, -2: 0.07, 1: 0.04, 2: 0.025}
_ANSWER, _QUESTION, _DATED, _TELLS, _OPENS, _LENGTH = 0.24, -0.08, 0.2, 0.06, 0.08, 0.04


class Threads:
    def __init__(self, candidates: Iterable[Candidate], coverage: Callable[[int], float]) -> None:
        self._coverage = coverage
        self._turns: dict[Turn, Candidate] = {}
        self._best: dict[str, float] = {}
        self._matched: dict[str, int] = {}
        for candidate in candidates:
            thread, position = candidate.hit.thread, candidate.hit.position
            if thread and position is not None:
                self._turns[thread, position] = candidate
                self._best[thread] = max(self._best.get(thread, 0), candidate.strength)
                self._matched[thread] = self._matched.get(thread, 0) | candidate.matched

    def parts(self, turn: Turn, own: Candidate | None) -> dict[str, float]:
        thread, position = turn
        around, matched = 0.0, own.matched if own else 0
        for step, weight in _NEIGHBOURS.items():
            if neighbour := self._turns.get((thread, position + step)):
                answers = step == -1 and neighbour.hit.cues & cues.ASKS
                around += (_ANSWER if answers else weight) * neighbour.strength
                matched |= neighbour.matched
        whole = _TURN["thread_coverage"] * self._coverage(self._matched.get(thread, 0))
        return {
            "vector": _TURN["vector"] * own.vector if own else 0.0,
            "text": _TURN["text"] * own.text if own else 0.0,
            "coverage": _TURN["coverage"] * self._coverage(matched),
            "thread": around + _TURN["thread"] * self._best.get(thread, 0) + whole,
        }

    def unseen(self, best: Sequence[Candidate], hope: float) -> list[tuple[float, Turn]]:
        promised: dict[Turn, float] = {}
        for candidate in best:
            thread, position = candidate.hit.thread, candidate.hit.position
            if thread not in self._best or thread is None or position is None:
                continue
            for turn in ((thread, position + step) for step in _NEIGHBOURS if position + step >= 0):
                if turn not in self._turns and turn not in promised:
                    boosts = candidate.parts.get("period", 0) + hope + _TELLS
                    promised[turn] = sum(self.parts(turn, None).values()) + boosts
        return sorted(((score, turn) for turn, score in promised.items()), reverse=True)


def cue_score(candidate: Candidate, wants_a_time: bool) -> float:
    hit = candidate.hit
    return (
        _QUESTION * candidate.strength * bool(hit.cues & cues.ENDS_ASKING)
        + _DATED * bool(wants_a_time and hit.cues & cues.DATES)
        + _TELLS * bool(hit.cues & cues.TELLS)
        + _OPENS * (hit.position == 0)
        + _LENGTH * math.log(min(400, max(20, hit.size)) / 130)
    )
