"""The operations that show and check the ledger."""

import json
from collections.abc import Iterator
from itertools import chain, islice

from substrate.graph.database import Graph
from substrate.ledger import verify as checks
from substrate.memory.engine import Call
from substrate.model import replies, requests
from substrate.model.caller import OPERATOR
from substrate.model.records import LINK, NODE_LABELS
from substrate.model.replies import LoggedEvent, Problem, Verified
from substrate.recall.indexing import Indexer

_PROBLEMS = 20


def log(call: Call, request: requests.Log) -> replies.Log:
    keys = call.engine.ledger.keys
    signers = {keys.operator_public: OPERATOR, keys.service.public: "service"}
    events = []
    for event, agent in call.graph.rows("latest_events", limit=request.limit, before=request.before or 2**62):
        entries = json.loads(event["entries"])
        events.append(
            LoggedEvent(
                **{name: event[name] for name in ("seq", "at", "operation", "hash")},
                agent=agent or signers.get(event["key"], event["key"]),
                added=[f"{entry['type']} {entry['add'][:16]}" for entry in entries if "add" in entry],
                changed=[f"{entry['change']} {entry['state'][0]}" for entry in entries if "change" in entry],
                erased=[entry["erase"] for entry in entries if "erase" in entry] or None,
                accepted=[entry["accept"] for entry in entries if "accept" in entry] or None,
                refused=[entry["refused"] for entry in entries if "refused" in entry] or None,
            )
        )
    return replies.Log(events=events)


def verify(call: Call, request: requests.Nothing) -> Verified:
    """Writers are held back only when a first pass, which they may have run through, finds something."""

    def holding_writers(graph: Graph) -> Verified:
        graph.rows("hold_writers")
        return _verify(call, graph)

    verdict = _verify(call, call.graph)
    return verdict if verdict.ok else call.graph.transaction(holding_writers)


def _verify(call: Call, graph: Graph) -> Verified:
    ledger = call.engine.ledger
    replay, problems = replayed(call, graph)
    if not problems:
        found = list(islice(checks.compare(replay.promises, records(graph)), 10_000))
        problems = sorted(found, key=lambda problem: problem.event or 2**62)[:_PROBLEMS]
    problems = problems or list(islice(_index_problems(Indexer(graph, call.engine.embedder)), _PROBLEMS))
    if not problems and replay.head.seq:
        ledger.anchors.advance(graph.identity, replay.head)
    return Verified(
        ok=not problems,
        events=replay.head.seq,
        records=len(replay.promises),
        head=replay.head.hash or None,
        problems=problems,
    )


def replayed(call: Call, graph: Graph) -> tuple[checks.Replay, list[Problem]]:
    """What the chain promises, and what is wrong with the chain itself."""
    ledger, events = call.engine.ledger, (row[0] for row in graph.stream("all_events"))
    replay = checks.replay(events, ledger.keys.operator_public, ledger.anchors.seen(graph.identity).heads)
    return replay, [replay.problem] if replay.problem else _head_problems(graph, replay)


def records(graph: Graph) -> Iterator[tuple[list[str], checks.Properties]]:
    nodes = ((row["labels"], row["properties"]) for row in graph.stream("all_records", labels=NODE_LABELS))
    links = (([LINK] if row["inside"] else [LINK, "Outside"], row["properties"]) for row in graph.stream("all_links"))
    return chain(nodes, links)


def _head_problems(graph: Graph, replay: checks.Replay) -> list[Problem]:
    head = next((tuple(row) for row in graph.rows("head") if row["seq"] is not None), (0, ""))
    if head == replay.head:
        return []
    seq = replay.head.seq + 1
    return [
        Problem(
            event=seq,
            message=f"event {seq} is missing: the identity's head is event {head[0]}, which the chain does not end in",
        )
    ]


def _index_problems(indexer: Indexer) -> Iterator[Problem]:
    remedy = "`substrate reindex` rebuilds them"
    for identifier in indexer.damaged():
        yield Problem(id=identifier, message=f"the search chunks of {identifier} were edited or deleted; {remedy}")
    if strays := indexer.graph.value("stray_chunks"):
        yield Problem(message=f"{strays} search chunks are forged: they belong to no one memory; {remedy}")
