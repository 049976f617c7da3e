"""What the service does unasked: landing the spool, refreshing cached briefings and dropping old working state."""

import logging
import math
import threading
import time
from pathlib import Path
from weakref import WeakValueDictionary

from substrate.briefing.arrival import refresh_cached
from substrate.continuity.handoffs import save_others
from substrate.memory.engine import Call, Engine
from substrate.model import clock
from substrate.model.caller import Caller
from substrate.model.errors import SubstrateError
from substrate.model.ids import new_id
from substrate.operations import perform
from substrate.rules import heard
from substrate.runtime import spool
from substrate.runtime.client_process import is_alive
from substrate.runtime.home_path import read_state
from substrate.runtime.side_work import side_work

_log = logging.getLogger(__name__)
_DAY = 86400
_TIDY_SECONDS = 600


class Chores:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._landing: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._lock = threading.Lock()
        self._tidied = -math.inf

    def run(self, *, last: bool = False) -> None:
        engine = self._engine
        for identity, files in self._spooled().items():
            self._land(identity, files)
        if last or time.monotonic() - self._tidied > _TIDY_SECONDS:
            self._tidied = time.monotonic()
            with side_work("tidying the store"):
                for identity in engine.database.unscoped("identities"):
                    self._tidy(identity)
            with side_work("tidying the home"):
                self._tidy_home()
        engine.uses.save(engine.database)
        refresh_cached(engine, at_once=last)

    def land_spool(self, identity: str) -> bool:
        """Every call does this first, so it sees what its identity's hooks left. Return whether none of it waits."""
        return self._land(identity, self._spooled().get(identity, []))

    def _spooled(self) -> dict[str, list[Path]]:
        files: dict[str, list[Path]] = {}
        for path in spool.waiting(str(self._engine.home.path)):
            caller = read_state(path).get("caller")
            identity = caller.get("identity", "default") if isinstance(caller, dict) else ""
            files.setdefault(str(identity), []).append(Path(path))
        return files

    def _land(self, identity: str, files: list[Path]) -> bool:
        """In order, so one that must wait holds back the rest of its identity's."""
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
        engine = self._engine
        day_ago, month_ago = (clock.shift(engine.now(), -days * _DAY) for days in (1, 30))
        with side_work(f"tidying {identity}"):
            call = Call(engine, Caller(identity=identity, session=new_id()), "checkpoint", new_id())
            save_others(call, live_ones=False)
            call.graph.write("drop_old_activity", before=day_ago)
            call.graph.write("drop_old_sessions", before=month_ago)
            call.graph.write(
                "drop_old_working_state", heard=clock.shift(engine.now(), -heard.KEPT_SECONDS), receipts=month_ago
            )

    def _tidy_home(self) -> None:
        home = self._engine.home.path
        for file in home.glob("processes/[0-9]*.json"):
            with side_work(f"removing {file.name}"):
                if not is_alive(file.stem):
                    file.unlink(missing_ok=True)
        for file in (*home.glob("sessions/*.json"), *home.glob("spool/*.refused")):
            with side_work(f"removing {file.name}"):
                if time.time() - file.stat().st_mtime > 7 * _DAY:
                    file.unlink(missing_ok=True)
