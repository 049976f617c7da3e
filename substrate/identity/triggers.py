"""Standing orders with their triggers: the file that hooks read, what hooks saw, and the operator's settings."""

import json
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from substrate import operations
from substrate.engine.call import Call
from substrate.engine.projects import Projects
from substrate.engine.writing import Change
from substrate.graph.background import side_work
from substrate.graph.database import Database, Graph
from substrate.home import trigger_file
from substrate.home.files import read_state, write_private
from substrate.home.folder import Home
from substrate.language import derived_triggers
from substrate.language.embedder import Embedder
from substrate.language.terms import flat
from substrate.ledger.chain import Draft, Ledger
from substrate.memory.lookup import attest, load, load_one, require_current
from substrate.model import hook_events, ladder, limits, requests
from substrate.model.errors import SubstrateError
from substrate.model.ids import short
from substrate.model.kinds import STANDING_ORDERS
from substrate.model.records import CURRENT, EVERYWHERE, Alias, Evidence, Memory, Project, Record, memory_from
from substrate.model.replies import CompiledTriggers, Order, Orders, Reply, Tally
from substrate.model.requests import Caller
from substrate.triggers.calls import read_call
from substrate.triggers.matching import compile_orders, matches

_SHOWN_CHARACTERS = 600
# With more identities than this, each gets its first file when a session of its own starts.
_COMPILED_AT_START = 20
_CHANGES_TRIGGERS = ("triggers", "quiet", "keep")


@dataclass
class StandingOrder:
    memory: Memory
    when: list[str]
    unless: list[str]
    derived: bool
    state: Literal["pauses", "enforced", "quiet", "off", "none"]

    @property
    def project(self) -> str:
        """Where its triggers apply."""
        memory = self.memory
        return memory.learned_in if memory.only_there and memory.learned_in else memory.project


class _Stored(NamedTuple):
    memory: dict[str, Any]
    setting: dict[str, Any] | None
    quiet: bool


def standing_orders(
    graph: Graph, home: Home, embedder: Embedder, now: str, only: str | None = None
) -> list[StandingOrder]:
    return _with_triggers(_stored(graph, now, only), _Derived(home, graph.identity, embedder))


def _stored(graph: Graph, now: str, only: str | None = None) -> list[_Stored]:
    limit = limits.ORDERS_WITH_TRIGGERS
    return graph.typed(_Stored, "standing_orders", kinds=STANDING_ORDERS, now=now, id=only, limit=limit)


def _with_triggers(rows: list[_Stored], derived: "_Derived") -> list[StandingOrder]:
    """The operator's triggers come first, then those given with the order, then those derived from its words."""
    orders = []
    for row in rows:
        memory, setting = memory_from(row.memory), row.setting or {}
        when, unless = setting.get("when", memory.when), setting.get("unless", memory.unless) or []
        order = StandingOrder(memory, when or [], unless, when is None, "pauses")
        if when == []:
            order.state = "off"
        elif setting.get("enforced"):
            order.state = "enforced"
        elif order.derived and row.quiet:
            order.state = "quiet"
        orders.append(order)
    # A profile describes the person, and orders nothing.
    lacking = [order for order in orders if order.derived and order.memory.kind != "profile"]
    for order, (when, unless) in zip(lacking, derived.of([order.memory for order in lacking]), strict=True):
        order.when, order.unless = when, order.unless or unless
    for order in orders:
        if order.derived and not order.when:
            order.state = "none"
    return orders


class _Derived:
    """Derived triggers by their order's id. They are a copy, kept beside the compiled file to spare a restart."""

    def __init__(self, home: Home, identity: str, embedder: Embedder) -> None:
        self._path = trigger_file.path(str(home.path), identity) + ".derived"
        self._embedder = embedder
        kept = read_state(self._path)
        self.made_by = _made_by(embedder)
        # What was derived with the model is better than what could be derived while it loads.
        usable = kept.get("made_by") in (self.made_by, f"{derived_triggers.VERSION} {embedder.name}")
        self._known: dict[str, tuple[list[str], list[str]]] = kept.get("orders", {}) if usable else {}
        self._used: dict[str, tuple[list[str], list[str]]] = {}

    def of(self, memories: list[Memory]) -> list[tuple[list[str], list[str]]]:
        new = [memory for memory in memories if memory.id not in self._known]
        if new:
            found = derived_triggers.derive([(m.content, m.title) for m in new], self._embedder.documents)
            self._known |= {memory.id: triggers for memory, triggers in zip(new, found, strict=True)}
        self._used = {memory.id: self._known[memory.id] for memory in memories}
        return list(self._used.values())

    def save(self) -> None:
        """Only those last asked for, so that nothing stays of an erased order."""
        write_private(self._path, json.dumps({"made_by": self.made_by, "orders": self._used}), durable=False)


def _made_by(embedder: Embedder) -> str:
    return f"{derived_triggers.VERSION} {embedder.name if embedder.ready else 'words alone'}"


class TriggerCompiler:
    """Keeps each identity's compiled file. A write that changes it is acknowledged only once it is up to date."""

    def __init__(self, home: Home, database: Database, ledger: Ledger, embedder: Embedder) -> None:
        self._home, self._database, self._ledger, self._embedder = home, database, ledger, embedder
        self._lock = threading.Lock()
        self._doubtful: set[str] = set()

    def follow(self, change: Change) -> None:
        identity = change.caller.identity
        if (
            change.sweeping
            or any(map(_changes_triggers, change.records))
            or (any(isinstance(record, Project | Alias) for record in change.records) and self._has_a_file(identity))
            or (change.arrival and trigger_file.read(str(self._home.path), identity) is None)
        ):
            self._compile(identity)
        elif change.arrival:
            # Another service on the same database may have stored an order.
            self._doubtful.add(identity)

    def recover(self) -> None:
        identities = self._database.unscoped("identities")
        self._doubtful |= {i for i in identities if len(identities) <= _COMPILED_AT_START or self._has_a_file(i)}

    def catch_up(self, *, at_once: bool = False) -> None:
        for identity in list(self._doubtful) if self._embedder.state != "loading" or at_once else ():
            self._doubtful.discard(identity)
            self._compile(identity)

    def _has_a_file(self, identity: str) -> bool:
        return Path(trigger_file.path(str(self._home.path), identity)).exists()

    def _compile(self, identity: str) -> None:
        path, graph = trigger_file.path(str(self._home.path), identity), self._database.scoped(identity)
        with self._lock:
            with side_work(f"compiling the triggers of {identity}"):
                if self._embedder.state == "loading":
                    self._doubtful.add(identity)
                derived = _Derived(self._home, identity, self._embedder)
                orders = _with_triggers(_stored(graph, self._ledger.now()), derived)
                (catalog,) = graph.rows("catalog", embedder=self._embedder.name)
                projects = Projects(Caller(session="triggers"), catalog["projects"], catalog["aliases"])
                write_private(path, json.dumps(_compiled(orders, projects)), durable=False)
                derived.save()
                return
            # The old file may hold what was just retired. The next session's start makes a new one.
            with side_work(f"removing the triggers of {identity}"):
                for file in (path, f"{path}.derived"):
                    Path(file).unlink(missing_ok=True)


def _changes_triggers(record: Record) -> bool:
    if isinstance(record, Evidence):
        return record.outcome in _CHANGES_TRIGGERS
    return isinstance(record, Memory) and record.is_order


def _compiled(orders: Iterable[StandingOrder], projects: Projects) -> dict[str, Any]:
    pausing = [order for order in orders if order.state in ("pauses", "enforced")]
    entries = [
        trigger_file.entry(
            order.memory.id,
            "enforced" if order.state == "enforced" else "pauses",
            projects.canonical(order.project),
            order.memory.valid_from,
            order.memory.valid_until,
            _line(order.memory),
            derived=order.derived,
        )
        for order in pausing
    ]
    triggers = [(order.when, order.unless) for order in pausing]
    return {
        "version": trigger_file.VERSION,
        "triggers": compile_orders([*triggers, ([f"tool {trigger_file.PROBE}"], [])]),
        "orders": [*entries, trigger_file.PROBE_ENTRY],
        "projects": {project: [*projects.keys(project), *projects.name_keys(project)] for project in projects.all()},
    }


def _line(memory: Memory) -> str:
    text = flat(memory.content)
    if len(text) > _SHOWN_CHARACTERS:
        text = f"{text[:_SHOWN_CHARACTERS]}… (read {short(memory.id)} for the rest)"
    return f"- [{short(memory.id)} {memory.kind}, from {memory.origin}] {text}"


@operations.COMPILED_TRIGGERS.handler
def compiled_triggers(call: Call, request: requests.Nothing) -> CompiledTriggers:
    """For hooks on another machine, and for `doctor`."""
    call.engine.announce(Change(call.caller, arrival=True))
    return CompiledTriggers(file=json.dumps(trigger_file.read(str(call.engine.home.path), call.caller.identity)))


@operations.TRIGGER_OBSERVED.handler
def trigger_observed(call: Call, request: hook_events.TriggerObserved) -> Reply:
    def compose(draft: Draft) -> Reply:
        # The order may have been erased or retired while this waited in the spool.
        rows = _stored(draft.graph, draft.now, request.id)
        order = memory_from(rows[0].memory) if rows else None
        if order is None or order.status not in CURRENT:
            return Reply()
        evidence = attest(draft, order, outcome=request.outcome, prompted=request.prompted, observed=True)
        setting = rows[0].setting or {}
        is_derived = setting.get("when", order.when) is None
        looked_at = max((n + 1 for n, piece in enumerate(evidence) if piece.outcome in _CHANGES_TRIGGERS), default=0)
        overrides = ladder.sessions_that("overridden", evidence[looked_at:], call.gap)
        if is_derived and overrides >= ladder.SEPARATE_SESSIONS and not setting.get("enforced"):
            attest(draft, order, outcome="quiet", observed=True)
        return Reply()

    return call.writer.commit(request, Reply, compose)


@operations.TRIGGERS.handler
def list_triggers(call: Call, request: requests.Nothing) -> Orders:
    orders = standing_orders(call.graph, call.engine.home, call.engine.embedder, call.engine.now())
    views = [_view(order, call.projects) for order in _applying(orders, call.projects)]
    tallies = {row["id"]: row["tally"] for row in call.graph.rows("order_tallies", ids=[view.id for view in views])}
    for view in views:
        if view.id in tallies:
            view.sessions = Tally(**tallies[view.id])
    return Orders(orders=views)


@operations.TRY_CALL.handler
def try_call(call: Call, request: requests.TryCall) -> Orders:
    """What the hook would find, with nothing paused and nothing recorded."""
    now, checkout = call.engine.now(), call.caller.checkout
    orders = _applying(standing_orders(call.graph, call.engine.home, call.engine.embedder, now), call.projects)
    orders = [order for order in orders if order.state in ("pauses", "enforced") and order.memory.valid_from <= now]
    tool_call = read_call(request.tool, request.input, request.folder or checkout or "", checkout or "")
    found = matches(compile_orders([(order.when, order.unless) for order in orders]), tool_call)
    return Orders(orders=[_view(orders[index], call.projects, followed=followed) for index, followed in found])


@operations.SET_TRIGGERS.handler
def set_triggers(call: Call, request: requests.SetTriggers) -> Orders:
    engine, (memory,) = call.engine, load(call.graph, [request.id])
    before = standing_orders(call.graph, engine.home, engine.embedder, engine.now(), only=memory.id)
    if not before and memory.status in CURRENT:
        raise SubstrateError(
            "INVALID_ARGUMENT", f"{memory.id} is a {memory.kind}, not a standing order; store its point with calibrate"
        )
    if request.enforced and before and not (before[0].when if request.when is None else request.when):
        raise SubstrateError("INVALID_ARGUMENT", f"{memory.id} has no trigger to enforce; give it one with when")

    def compose(draft: Draft) -> Reply:
        order = require_current(draft.graph, load_one(draft.graph, memory.id))
        earlier = draft.graph.typed(Evidence, "trigger_settings", ids=[order.id])
        fields = earlier[0].model_dump(include={"when", "unless", "enforced"}) if earlier else {}
        if request.when is not None:
            fields |= {"unless": [], "enforced": bool(request.when) and fields.get("enforced")}
        attest(draft, order, outcome="triggers", **fields | request.model_dump(exclude={"id"}, exclude_none=True))
        return Reply()

    call.writer.commit(request, Reply, compose)
    after = standing_orders(call.graph, engine.home, engine.embedder, engine.now(), only=memory.id)
    return Orders(orders=[_view(order, call.projects) for order in after])


def _applying(orders: list[StandingOrder], projects: Projects) -> list[StandingOrder]:
    readable = projects.readable(None)
    return [order for order in orders if order.project in readable]


def _view(order: StandingOrder, projects: Projects, *, followed: bool | None = None) -> Order:
    memory = order.memory
    return Order(
        id=memory.id,
        kind=memory.kind,
        text=memory.content[:_SHOWN_CHARACTERS],
        origin=memory.origin,
        project=None if order.project == EVERYWHERE else projects.name(order.project),
        when=order.when,
        unless=order.unless,
        derived=order.derived,
        state=order.state,
        followed=followed,
    )
