"""An empty identity takes over an export's ids and its chain."""

from functools import partial
from pathlib import Path
from typing import Any

from substrate.graph.database import Graph
from substrate.ledger.draft import store
from substrate.memory.engine import Call
from substrate.model.batches import batches
from substrate.model.errors import SubstrateError
from substrate.model.records import NODE_LABELS, Memory
from substrate.recall.embedder import Embedder
from substrate.recall.indexing import Indexer
from substrate.runtime.settings import OFF
from substrate.transfer.exports.checking import parts_of, record_of
from substrate.transfer.exports.lines import Line, read_header, read_lines


def is_empty(graph: Graph) -> bool:
    return not graph.rows("export_head")


def adopt(call: Call, path: Path) -> None:
    """The file has been verified. It may be larger than a transaction, so one that is cut off starts again."""
    graph, handled = call.graph, read_header(path).get("inbox_handled")
    call.engine.ledger.keys.operator(call.caller.passphrase)
    if not (begun := graph.write("begin_adoption", inbox_handled=handled if isinstance(handled, int) else 0)):
        raise SubstrateError("NOT_EMPTY", f"{graph.identity!r} was written to meanwhile; import again to merge")
    while (
        begun[0]["again"] and graph.write("drop_half_adopted", labels=[*NODE_LABELS, "Event", "Chunk", "Usage"])[0][0]
    ):
        pass
    graph.write("void_copies")
    last: dict[str, Any] = {}
    for lines in batches(read_lines(path, "event")):
        graph.write("add_events", events=[line.value for line in lines])
        last = lines[-1].value
    for lines in batches(read_lines(path, "node", "link")):
        graph.transaction(partial(_add, lines))
    for lines in batches(read_lines(path, "use")):
        graph.write("count_uses", uses=[line.value for line in lines])
    graph.write("void_catalog")
    call.engine.ledger.take_over(graph, last)
    call.engine.stale_briefings.drop(call.caller)
    call.engine.chunks_wait.set()


def _add(lines: list[Line], graph: Graph) -> None:
    """Vectors come afterwards, with progress."""
    store(graph, map(parts_of, lines))
    if memories := [record for record in map(record_of, lines) if isinstance(record, Memory)]:
        Indexer(graph, Embedder(OFF)).add(memories)
