"""Records as plain rows, and rows as data frames."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from substrate.analysis.history import View
from substrate.model.clock import open_ended
from substrate.model.records import Link, Memory

_TIMES = ("at", "valid_from", "valid_until", "recorded_at")
MEMORY = (
    *("id", "type", "kind", "content", "title", "status", "project", "tags", "importance", "confidence"),
    *("tier", "depth", "agent", "origin", "session", "reason", *_TIMES),
)
LINK = ("id", "source", "relation", "target", "label", "status", *_TIMES[1:])
EVIDENCE = ("id", "subject", "outcome", "prompted", "under_pressure", "detail", "agent", "session", "recorded_at")


def row(view: View, record: Memory | Link) -> dict[str, Any]:
    """In the state that it had at `known_at`."""
    state = view.state(record)
    fields = vars(record) | state._asdict() | {"valid_until": open_ended(state.valid_until)}
    if isinstance(record, Link):
        return {name: fields[name] for name in LINK}
    fields |= {"type": record.labels[-1], "project": view.history.projects[record.project], "tags": list(record.tags)}
    fields["title"] = record.title or fields.get("name")
    return {name: fields[name] for name in MEMORY}


def frame(rows: Iterable[Mapping[str, Any]], columns: Iterable[str]) -> pd.DataFrame:
    """It has its columns even when it is empty, and is indexed by `id` if that is one."""
    table = pd.DataFrame(list(rows), columns=list(columns))
    for name in table.columns.intersection(list(_TIMES)):
        # Microseconds, since nanoseconds reach only from 1677 to 2262.
        moments = [at.removesuffix("Z") if isinstance(at, str) else None for at in table[name]]
        table[name] = pd.Series(moments, dtype="datetime64[us]").dt.tz_localize("UTC")
    return table.set_index("id") if "id" in table else table


def summary(view: View, identifier: str, **more: Any) -> dict[str, Any]:
    return row(view, view.known[identifier]) | more
