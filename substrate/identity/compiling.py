"""Makes the file of checks that hooks read."""

import json
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from substrate.engine.projects import Projects
from substrate.engine.writing import Change
from substrate.graph.background import side_work
from substrate.graph.database import Database
from substrate.home import trigger_file
from substrate.home.files import write_private
from substrate.home.folder import Home
from substrate.identity.orders import StandingOrder, standing_orders
from substrate.language.terms import flat
from substrate.ledger.chain import Ledger
from substrate.model.ids import short
from substrate.model.records import Alias, Evidence, Memory, Project, Record
from substrate.model.requests import Caller
from substrate.triggers.checks import Check, compile_checks, label_of

if TYPE_CHECKING:
    from substrate.home.trigger_file import CompiledFile, ScopedRules

SHOWN_CHARACTERS = 600
CHANGES_CHECKS = ("triggers", "quiet", "keep")
# With more identities than this, each gets its first file when a session of its own starts.
_COMPILED_AT_START = 20


class TriggerCompiler:
    """Keeps each identity's compiled file. A write that changes it is acknowledged only once it is up to date."""

    def __init__(self, home: Home, database: Database, ledger: Ledger, embedder: str) -> None:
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
        for identity in list(self._doubtful):
            self._doubtful.discard(identity)
            self._compile(identity)

    def _has_a_file(self, identity: str) -> bool:
        return Path(trigger_file.path(str(self._home.path), identity)).exists()

    def _compile(self, identity: str) -> None:
        path, graph = trigger_file.path(str(self._home.path), identity), self._database.scoped(identity)
        with self._lock:
            with side_work(f"compiling the triggers of {identity}"):
                orders = standing_orders(graph, self._ledger.now())
                (catalog,) = graph.rows("catalog", embedder=self._embedder)
                projects = Projects(Caller(session="triggers"), catalog["projects"], catalog["aliases"])
                write_private(path, json.dumps(compiled_file(orders, projects)), durable=False)
                # Format 2 kept its derived triggers beside the file, and they may be of an order that is now erased.
                Path(f"{path}.derived").unlink(missing_ok=True)
                return
            # The old file may hold what was just retired. The next session's start makes a new one.
            with side_work(f"removing the triggers of {identity}"):
                for file in (path, f"{path}.derived"):
                    Path(file).unlink(missing_ok=True)


def _changes_triggers(record: Record) -> bool:
    if isinstance(record, Evidence):
        return record.outcome in CHANGES_CHECKS
    return isinstance(record, Memory) and record.is_order


def compiled_file(orders: list[StandingOrder], projects: Projects) -> "CompiledFile":
    applied = [order for order in orders if order.is_applied]
    probe = [Check([f"tool {trigger_file.PROBE}"])]
    scoped: dict[tuple[str, ...], ScopedRules] = {}
    for order in reversed(orders):
        if order.state == "none" and order.file and order.scope and not order.only_describes:
            empty: ScopedRules = {"file": order.file, "scope": order.scope, "orders": []}
            scoped.setdefault((order.project, order.file, *order.scope), empty)["orders"].append(
                _entry(order, projects)
            )
    return {
        "version": trigger_file.VERSION,
        "checks": compile_checks([*((order.checks, order.scope) for order in applied), (probe, [])]),
        "orders": [*(_entry(order, projects) for order in applied), trigger_file.PROBE_ENTRY],
        "scoped": list(scoped.values()),
        "projects": {project: [*projects.keys(project), *projects.name_keys(project)] for project in projects.all()},
    }


def _entry(order: StandingOrder, projects: Projects) -> str:
    memory, text = order.memory, flat(order.memory.content)
    if len(text) > SHOWN_CHARACTERS:
        text = f"{text[:SHOWN_CHARACTERS]}… (read {short(memory.id)} for the rest)"
    source = flat(order.file).replace("]", "") if order.file else memory.origin
    line = f"- [{short(memory.id)} {memory.kind}, from {source}] {text}"
    project, label = projects.canonical(order.project), label_of(order.checks)
    return trigger_file.entry(memory.id, order.state, project, memory.valid_from, memory.valid_until, label, line)
