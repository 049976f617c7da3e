"""Why a memory is held: the tree of all that it came from, back to the original words."""

import json
from typing import Any

from substrate.graph.database import Graph
from substrate.ledger.canonical import event_hash, record_digest
from substrate.ledger.keys import EVENT, signed_by
from substrate.memory.engine import Call
from substrate.memory.lookup import load_one
from substrate.model.curating import Ancestor, Provenance, Why

_MOST, _CHARACTERS = 500, 2000


def why(call: Call, request: Why) -> Provenance:
    root = load_one(call.graph, request.id).id
    found: dict[str, Any] = {}
    frontier = [root]
    while frontier and len(found) < _MOST:
        found |= {row["memory"]["id"]: row for row in call.graph.rows("ancestors", ids=frontier[: _MOST - len(found)])}
        frontier = list(dict.fromkeys(i for row in found.values() for _, i in row["parents"] if i not in found))
    tree: list[Ancestor] = []
    shown: set[str] = set()
    waiting: list[tuple[int, str | None, str]] = [(0, None, root)]
    while waiting:
        level, relation, identifier = waiting.pop()
        row, repeated = found[identifier], identifier in shown
        memory, signed = row["memory"], _signed_for(call.graph, row)
        event = signed or row["event"] or {}
        facts = {"level": level, "relation": relation, "repeated": repeated or None, "verified": bool(signed)}
        signing = {name: event.get(name) for name in ("key", "signature")}
        tree.append(Ancestor.model_validate(memory | facts | signing | {"text": memory["content"][:_CHARACTERS]}))
        shown.add(identifier)
        waiting += [(level + 1, how, i) for how, i in reversed(row["parents"]) if i in found and not repeated]
    return Provenance(tree=tree, left_out=len(frontier) or None)


def _signed_for(graph: Graph, row: Any) -> dict[str, Any] | None:
    """The signed event that holds these very words. The chain around that event is for `verify`."""
    digest = record_digest(row["labels"], row["memory"])

    def holds(event: dict[str, Any] | None) -> bool:
        return bool(
            event
            and event.get("hash") == event_hash(event)
            and signed_by(event["key"], EVENT, event["hash"], event["signature"])
            and any(entry.get("digest") == digest for entry in json.loads(event["entries"]))
        )

    if holds(row["event"]):
        return dict(row["event"])
    return next(filter(holds, graph.column("acceptances", after=row["memory"]["event"])), None)
