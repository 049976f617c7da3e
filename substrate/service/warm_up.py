"""Has Neo4j plan the queries that a session needs first. Just after a start, each takes it up to a second.

Neo4j keeps a plan for each set of parameter types, so the real operations are rehearsed: in a throwaway home, as an
identity that does not exist, with every write rolled back.
"""

import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from substrate.briefing.reading import Outline, Reader
from substrate.engine.call import Call, Engine
from substrate.engine.read_cache import ReadCache
from substrate.home.folder import Home
from substrate.ledger.chain import Ledger
from substrate.ledger.keys import Anchors, Keyring
from substrate.model.clock import Lens
from substrate.model.ids import new_id
from substrate.model.records import EVERYWHERE
from substrate.model.requests import Caller
from substrate.operations import perform
from substrate.search.candidates import Scope
from substrate.search.shortlist import Shortlister, Wanted
from substrate.service.traffic import Traffic

_GIVE_WAY_SECONDS = 10
_WORDS = "Warm up the Neo4j planner"
_OF_A_HOOK = {"sent_at": 1.0, "answered": True}
_REHEARSED: list[tuple[str, dict[str, Any]]] = [
    ("briefing", {}),
    ("prompted", {"text": _WORDS, **_OF_A_HOOK}),
    ("recall", {"query": _WORDS}),
    ("session_started", {"source": "startup", "size": 8000, **_OF_A_HOOK}),
    ("remember", {"content": _WORDS}),
    ("briefing", {"task": _WORDS}),
    ("cure_for", {"error": _WORDS}),
    ("session_ended", _OF_A_HOOK),
]


def warm_up(engine: Engine, traffic: Traffic, stopping: threading.Event) -> None:
    def when_callers_are_served(step: Callable[[], object]) -> None:
        traffic.await_lull(_GIVE_WAY_SECONDS)
        if not stopping.is_set():
            step()

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as threads:
        home = Home(folder)
        home.create()
        ledger = Ledger(Keyring(home.keys), Anchors(home.anchors))
        stage = Engine(home, engine.settings, engine.database.rolling_back(), ledger, engine.embedder, engine.judge)

        def call(operation: str) -> Call:
            return Call(stage, Caller(identity=new_id(), session=new_id()), operation, new_id())

        steps: list[Callable[[], object]] = [partial(perform, call(name), arguments) for name, arguments in _REHEARSED]
        list(threads.map(when_callers_are_served, [*steps, *_after_a_hit(call("recall"))]))
    if engine.derived:
        when_callers_are_served(engine.derived.prepare_for_hooks)


def _after_a_hit(call: Call) -> list[Callable[[], object]]:
    """An empty identity never gets as far as these."""
    graph, scope, ids = call.graph, Scope(Lens.of(call.engine.now(), None, None), [EVERYWHERE]), [new_id()]
    everything, reader = scope.parameters(), Reader(graph, ReadCache(), scope, call.engine.embedder.name, 0)
    of_a_write = dict.fromkeys(("reply", "operator", "seal", "agent", "call", "session", "request"), "")
    return [
        lambda: graph.rows("few_stamped_chunks", after={}, few=1, most=1),
        lambda: Shortlister(graph, scope).fetch(Wanted([], [(ids[0], 0)])),
        lambda: graph.rows("near_notes", chunks=[[ids[0], 0]], **scope.steady_parameters()),
        lambda: reader.entries(ids),
        lambda: reader.vectors([Outline(ids[0], "calibration", False, 0, "", 0, [(0, ids[0])])]),
        lambda: reader.candidates_among(ids),
        lambda: graph.rows("talk_around", places=[[ids[0], 0]], session="", **everything),
        lambda: graph.rows("what_outdates", ids=ids, **everything),
        lambda: graph.write("plain_write", records=[], chunks=[], memories=[], events=[], **of_a_write),
    ]
