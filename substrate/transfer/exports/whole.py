"""Writes one identity, ledger and all, as it stood at one event. Writers go on meanwhile."""

from collections import Counter
from pathlib import Path
from typing import IO, Any

from substrate.graph.database import Graph
from substrate.ledger.verify import Properties
from substrate.memory.audit import records
from substrate.model.owning import Exported
from substrate.model.records import LINK, STATE_PROPERTIES, Record, state_properties
from substrate.transfer.exports.checking import verify_file
from substrate.transfer.exports.lines import replacing, write_header, write_line

_UNVERIFIED = (
    "{} does not verify ({}), so it cannot be imported; mend the store, as `substrate verify` says, and repeat this."
)


def export_identity(graph: Graph, path: Path) -> Exported:
    """Only an erasure or an accepted edit can change the past under it. Then it is done again, with writers held."""

    def holding_writers(held: Graph) -> Exported:
        held.rows("hold_writers")
        return _export(held, path)

    done = _export(graph, path)
    return graph.transaction(holding_writers) if done.warnings else done


def _export(graph: Graph, path: Path) -> Exported:
    with replacing(path) as file:
        counts = _write(graph, file)
    problems = verify_file(path).problems
    return Exported(
        path=str(path),
        **{name: counts[name] for name in ("memories", "links", "events")},
        warnings=[_UNVERIFIED.format(f"The export of {graph.identity}", problems[0].message)] if problems else None,
    )


def _write(graph: Graph, file: IO[bytes]) -> Counter[str]:
    seq, at, handled = next(map(tuple, graph.rows("export_head")), (0, "", None))
    write_header(file, scope="identity", identity=graph.identity, inbox_handled=handled or 0)
    counts, head = Counter[str](), ""
    for (event,) in graph.stream("all_events"):
        if event["seq"] <= seq:
            write_line(file, "event", _own(event))
            counts["events"], head = counts["events"] + 1, event.get("hash")
    for labels, properties in records(graph):
        if isinstance(event := properties.get("event"), int) and event > seq:
            continue
        if LINK in labels:
            write_line(file, "link", _as_it_stood(properties, at))
        else:
            write_line(file, "node", {"labels": sorted(labels), "properties": _as_it_stood(properties, at)})
        counts.update(links=LINK in labels, memories="Memory" in labels)
    for (use,) in graph.stream("all_uses"):
        write_line(file, "use", use)
    write_line(file, "end", {"head": head})
    return counts


def _own(properties: Properties) -> dict[str, Any]:
    return {name: value for name, value in properties.items() if name != "identity"}


def _as_it_stood(properties: Properties, at: str) -> dict[str, Any]:
    if str(properties.get("state_at", [""])[-1]) <= at:
        return _own(properties)
    timeline = [moment for moment in Record.model_validate(properties).timeline() if moment[0] <= at]
    return {n: value for n, value in _own(properties).items() if n not in STATE_PROPERTIES} | state_properties(timeline)
