"""What came of each pause."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from substrate.graph.database import Graph
from substrate.identity.orders import StandingOrder
from substrate.model.hook_events import How
from substrate.model.ids import short
from substrate.model.lessons import Outcome
from substrate.model.report import PausedOrder, Pauses


class Pause(NamedTuple):
    project: str
    how: How
    characters: int
    ids: list[str]
    heeded: list[str]
    repeated: list[str]

    def outcome(self, order: str | None = None) -> Outcome:
        """For one of the orders that it showed, or for the whole."""
        if self.how not in ("paused", "sent_back"):
            return self.how
        ids = {order} if order else set(self.ids)
        if ids & set(self.repeated):
            return "repeated"
        return "changed" if ids and ids <= set(self.heeded) else "unknown"


def counted(outcomes: Iterable[str]) -> Pauses:
    counts = Counter(outcomes)
    return Pauses(total=counts.total(), **counts)


def by_order(graph: Graph, pauses: list[Pause], standing: dict[str, StandingOrder]) -> list[PausedOrder]:
    """The one that paused most comes first."""
    outcomes: dict[str, list[str]] = {}
    for pause in pauses:
        for identifier in pause.ids:
            outcomes.setdefault(identifier, []).append(pause.outcome(identifier))
    rows = []
    for identifier, text in graph.rows("paused_orders", ids=list(outcomes)):
        order, counts = standing.get(short(identifier)), counted(outcomes[short(identifier)])
        file, state = (order.file, order.state) if order else (None, None)
        rows.append(PausedOrder(id=identifier, text=text, file=file, state=state, pauses=counts))
    return sorted(rows, key=lambda row: (-row.pauses.total, row.id))
