"""The service's side of an import: storing a batch once."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from substrate.ledger.draft import Draft
from substrate.memory.engine import Call
from substrate.memory.writing import commit
from substrate.model.errors import SubstrateError
from substrate.model.imports import ImportBatch, Imported
from substrate.transfer import removals, ties
from substrate.transfer.entries import Placing, Progress

R = TypeVar("R", bound=Imported)
_OF_ONE_LINK = ("CYCLE", "REFLECTION_DEPTH_EXCEEDED", "PROTECTED")


def import_batch(call: Call, request: ImportBatch) -> Imported:
    speakers = sorted({entry.author for entry in request.entries if entry.author})
    call.catalog["authors"] = list(dict.fromkeys([*call.catalog["authors"], *speakers]))
    total = Imported()
    if request.step == "embed":
        if call.engine.embedder.ready:
            call.indexer().prepare(Placing(call, _unstored(call), request, request.entries).preview())
        return total

    def run(name: str, reply: type[R], compose: Callable[[Call, Draft], R]) -> R:
        part = call.part(name)
        part.catalog = call.catalog
        if request.step == "count":
            return compose(part, _unstored(call))
        return commit(part, request, reply, partial(compose, part), repeatable=True)

    def entries(numbers: list[int] | None, part: Call, draft: Draft) -> Progress:
        chosen = request.entries if numbers is None else [request.entries[n] for n in numbers]
        return Placing(part, draft, request, chosen).store(alone=numbers is not None)

    def links(numbers: list[int] | None, part: Call, draft: Draft) -> Progress:
        chosen = request.ties if numbers is None else [request.ties[n] for n in numbers]
        return ties.store(part, draft, request, chosen, alone=numbers is not None)

    if request.entries:
        done = run("entries", Progress, partial(entries, None))
        total.include(done)
        # A rule holds a whole write, so what it holds is written apart from the rest.
        for n in done.later:
            total.include(run(f"entry {n}", Progress, partial(entries, [n])))
    if request.ties:
        done = run("ties", Progress, partial(links, None))
        total.include(done)
        # Cycles and depth are checked against the graph, which must hold each link before the next.
        for n in done.later:
            try:
                total.include(run(f"tie {n}", Progress, partial(links, [n])))
            except SubstrateError as error:
                if error.code not in _OF_ONE_LINK:
                    raise
                ties.refuse(total, request.ties[n], str(error))
    if request.contents:
        total.include(run("contents", Imported, partial(removals.retire, request)))
    return total


def _unstored(call: Call) -> Draft:
    return Draft(call.graph, call.engine.now(), call.graph.rows("rulebook")[0]["rules"])
