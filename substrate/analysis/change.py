"""How the self and its corrections changed, by record time."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import networkx as nx
import pandas as pd

from substrate.analysis.frames import frame
from substrate.analysis.history import View
from substrate.model import clock, ladder
from substrate.model.records import ABOUT_THE_USER, SUCCESSION, Calibration, Mistake

PARTS = {"tattoo": "tattoos", "calibration": "calibrations", "stance": "stances"} | dict.fromkeys(
    ABOUT_THE_USER, "about_the_user"
)
CHANGES = ("added", "reworded", "retired")


def drift(view: View, steps: int) -> pd.DataFrame:
    """`distance` is from the self at the last step: the share of the two's memories that only one of them has."""
    of_the_self = [memory for memory in view.known.values() if memory.kind in PARTS]
    first = min((memory.recorded_at for memory in of_the_self), default=clock.FOREVER)
    rows = []
    if first <= view.end:
        span = clock.seconds_between(first, view.end)
        times = [*(clock.shift(first, span * n / steps) for n in range(steps)), view.end]
        views = [View(view.history, clock.Lens(at, at)) for at in times]
        selves = [{memory.id for memory in of_the_self if then.shows(memory)} for then in views]
        versions = view.lineage(*SUCCESSION)
        for at, before, then in zip(times, [set(), *selves], selves, strict=False):
            parts = Counter(PARTS[view.known[identifier].kind] for identifier in then)
            distance = len(then ^ selves[-1]) / max(1, len(then | selves[-1]))
            sizes = {part: parts[part] for part in PARTS.values()}
            rows.append({"at": at, **sizes, **_changes(versions, before, then), "distance": round(distance, 3)})
    return frame(rows, ("at", *dict.fromkeys(PARTS.values()), *CHANGES, "distance")).set_index("at")


def _changes(versions: "nx.DiGraph[str]", before: set[str], after: set[str]) -> dict[str, int]:
    gone = before - after
    replaced = [gone & nx.descendants(versions, new) for new in after - before]
    reworded = sum(map(bool, replaced))
    return {"added": len(replaced) - reworded, "reworded": reworded, "retired": len(gone.difference(*replaced))}


def learning(view: View) -> pd.DataFrame:
    versions = view.lineage("supersedes")
    mistakes = [memory for memory in view.shown.values() if isinstance(memory, Mistake)]
    rows = []
    for memory in view.shown.values():
        if isinstance(memory, Calibration):
            earlier = (view.known[identifier] for identifier in nx.descendants(versions, memory.id))
            wordings = sorted((m for m in (*earlier, memory) if isinstance(m, Calibration)), key=lambda m: m.event)
            events = sorted(
                (e for e in _events(view, wordings, mistakes) if e["at"] <= view.end), key=lambda e: e["at"]
            )
            rows += [{"calibration": memory.id, "principle": memory.content} | event for event in events]
    return frame(rows, ("calibration", "principle", "at", "event", "standing", "detail"))


def _events(view: View, wordings: list[Calibration], mistakes: list[Mistake]) -> Iterator[dict[str, Any]]:
    """A mistake made after the first wording is there already, as a failure."""
    patterns = {wording.pattern_id for wording in wordings}
    for memory in mistakes:
        if memory.pattern_id in patterns and memory.occasion_at <= wordings[0].at:
            yield {"at": memory.occasion_at, "event": "mistake", "detail": memory.content}
    for n, wording in enumerate(wordings):
        standing = ladder.standing(wording, [], view.history.gap)
        event = "reworded" if n else "recorded"
        yield {"at": wording.recorded_at, "event": event, "standing": standing, "detail": wording.source}
        pieces = [e for e in view.evidence if e.subject == wording.id and e.outcome in ("held", "failed")]
        for seen, piece in enumerate(pieces, 1):
            yield {
                "at": piece.recorded_at,
                "event": "reminded" if piece.prompted and piece.outcome == "held" else piece.outcome,
                "standing": ladder.standing(wording, pieces[:seen], view.history.gap),
                "detail": piece.detail,
            }
