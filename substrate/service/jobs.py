"""The service's own work: storing the events that hooks left in the spool, tidying, backups and curating."""

import logging
import math
import threading
import time
from contextlib import suppress
from pathlib import Path
from weakref import WeakValueDictionary

from substrate.admin.backups import back_up_if_due
from substrate.curator import curate
from substrate.debrief import spending
from substrate.debrief.queue import MOST_BAD_ANSWERS
from substrate.engine.call import Call, Engine
from substrate.graph.background import side_work
from substrate.home import debrief_switch, working_files
from substrate.home.files import read_state, spooled
from substrate.home.folder import synced_identity
from substrate.model import clock
from substrate.model.debriefs import ENDPOINT
from substrate.model.errors import SubstrateError
from substrate.model.ids import new_id
from substrate.model.replies import RunReport
from substrate.model.requests import Caller
from substrate.operations import OPERATIONS, TOOL_USED, perform
from substrate.report import deliveries
from substrate.rules import orders
from substrate.sessions.checkpoints import save_others
from substrate.sessions.old_work import file_old_work_once
from substrate.sync.exchange import SyncRun
from substrate.sync.operations import sync_lock
from substrate.sync.state import saved_state
from substrate.transport.spawn import spawn_debriefing

_log = logging.getLogger(__name__)
_DAY = 86400
_TIDY_SECONDS = 600


class Upkeep:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._landing: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._lock = threading.Lock()
        self._tidied = -math.inf
        self._filed: set[str] = set()

    def run(self, *, last: bool = False) -> None:
        engine = self._engine
        for identity, files in self._spooled().items():
            self._land(identity, files)
        if last or time.monotonic() - self._tidied > _TIDY_SECONDS:
            self._tidied = time.monotonic()
            with side_work("tidying the store"):
                for identity in engine.database.unscoped("identities"):
                    self._tidy(identity)
            with side_work("asking for a sync"):
                self._ask_for_a_sync()
            with side_work("tidying the home"):
                working_files.tidy(engine.home.path)
        engine.uses.save(engine.database)
        if engine.derived:
            engine.derived.catch_up(at_once=last)

    def _ask_for_a_sync(self) -> None:
        """A session that is left open has no handoff, and its work must reach the other machines too."""
        engine, identity = self._engine, synced_identity(self._engine.home)
        if identity and engine.derived:
            caller = Caller(identity=identity, session=new_id())
            save_others(engine.database.scoped(identity), caller, new_id(), engine.now(), engine.writer, live_ones=True)
            engine.derived.sync_soon(identity)

    def land_spool(self, identity: str, before: str | None = None) -> bool:
        """Store an identity's spooled events `before` an operation. Return whether all that it needs are stored."""
        self._file_old_work(identity)
        files = self._spooled().get(identity, [])
        # Amid work, nearly every call comes straight after a tool event. The next round of upkeep stores that.
        can_wait = before in OPERATIONS and not OPERATIONS[before].needs_tool_events
        if can_wait and all(read_state(file).get("operation") == TOOL_USED.name for file in files):
            return True
        return self._land(identity, files)

    def _file_old_work(self, identity: str) -> None:
        if identity not in self._filed:
            with side_work(f"filing the old work of {identity}"):
                writer = self._engine.writer(Caller(identity=identity, session=new_id()), "file_old_work", new_id())
                file_old_work_once(writer, str(self._engine.home.path))
                self._filed.add(identity)

    def _spooled(self) -> dict[str, list[Path]]:
        files: dict[str, list[Path]] = {}
        for path in spooled(str(self._engine.home.path)):
            caller = read_state(path).get("caller")
            identity = caller.get("identity", "default") if isinstance(caller, dict) else ""
            files.setdefault(str(identity), []).append(Path(path))
        return files

    def _land(self, identity: str, files: list[Path]) -> bool:
        """The events are stored in order, so one that must be retried holds back the later ones."""
        with self._lock:
            landing = self._landing.setdefault(identity, threading.Lock())
        with side_work(f"landing the spool of {identity}"), landing:
            for file in files:
                if file.exists():
                    self._perform(file)
            return True
        return False

    def _perform(self, file: Path) -> None:
        message = read_state(file)
        try:
            call = Call(self._engine, Caller.read(message["caller"]), message["operation"], message["key"])
            perform(call, message["arguments"])
        except Exception as error:
            if isinstance(error, SubstrateError) and error.retryable:
                raise
            _log.warning("%s was set aside: %r", file.name, error)
            file.replace(file.with_suffix(".refused"))
        file.unlink(missing_ok=True)

    def _tidy(self, identity: str) -> None:
        engine, now = self._engine, self._engine.now()
        day_ago, month_ago = clock.shift(now, -_DAY), clock.shift(now, -30 * _DAY)
        self._file_old_work(identity)
        with side_work(f"tidying {identity}"):
            graph = engine.database.scoped(identity)
            save_others(
                graph, Caller(identity=identity, session=new_id()), new_id(), now, engine.writer, live_ones=False
            )
            graph.write("drop_old_activity", before=day_ago)
            graph.write("expire_tasks", now=now)
            graph.write("drop_old_model_calls", before=clock.shift(now, -spending.KEPT_SECONDS))
            deliveries.drop_old(graph, now)
            graph.write("drop_old_sessions", before=month_ago)
            graph.write("drop_old_working_state", heard=clock.shift(now, -orders.HEARD_SECONDS), receipts=month_ago)


def sync_unasked(engine: Engine, identity: str) -> None:
    """Nobody is there to give a passphrase, so what needs a locked key waits.

    A failure is kept for `status`. The worker must not back off from it, or the next session's sync would wait too.
    """
    with suppress(SubstrateError), sync_lock(engine.home):
        state = saved_state(engine.home)
        if state and state.identity == identity:
            SyncRun(engine, state, is_unlocked=not engine.ledger.keys.is_locked()).run()


def back_up_and_curate(engine: Engine) -> None:
    with side_work("the backup"):
        done = back_up_if_due(engine.home, engine.settings, engine.database, engine.now())
        if done and done.warnings:
            _log.warning("%s", "; ".join(done.warnings))
    with side_work("listing the identities to curate"):
        for identity in engine.database.unscoped("identities"):
            with side_work(f"starting the debrief of {identity}"):
                _debrief_if_due(engine, identity)
            with side_work(f"the curator of {identity}"):
                report = curate_if_due(engine, identity)
                for note in report.notes if report else ():
                    _log.warning("the curator of %s: %s", identity, note)


def _debrief_if_due(engine: Engine, identity: str) -> None:
    """An endpoint needs no hook to start it, so it also serves remote callers, and is tried again after a failure."""
    home, graph = str(engine.home.path), engine.database.scoped(identity)
    if debrief_switch.saved(home) != ENDPOINT or not engine.settings.llm_url:
        return
    waits = any(row["tasks"] > row["set_aside"] for row in graph.rows("waiting_tasks", most_bad=MOST_BAD_ANSWERS))
    spent = spending.Spending.read(graph, engine.now()).of(hints=False)
    if waits and not spent.objection(ENDPOINT, engine.settings.debrief_calls, at_once=False):
        threading.Thread(target=spawn_debriefing(home, identity).wait, daemon=True).start()


def curate_if_due(engine: Engine, identity: str) -> RunReport | None:
    call = Call(engine, Caller(identity=identity, session=new_id()), "curate", new_id())
    request = curate.due(call.graph, engine.settings, engine.now())
    return curate.curate(call, request) if request else None
