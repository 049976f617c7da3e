"""What the service does unasked: landing the spool, refreshing cached briefings and dropping old working state."""

import logging
import threading
import time
from pathlib import Path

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

_log = logging.getLogger(__name__)
_DAY = 86400
_TIDY_SECONDS = 600


class Chores:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._landing = threading.Lock()
        self._tidied = 0.0

    def run(self, *, last: bool = False) -> None:
        try:
            self.land_spool()
            if last or time.monotonic() - self._tidied > _TIDY_SECONDS:
                self._tidied = time.monotonic()
                self._tidy()
            self._engine.uses.save(self._engine.database)
            refresh_cached(self._engine, at_once=last)
        except Exception:
            _log.exception("a chore failed")

    def land_spool(self) -> None:
        """Every call does this first, so it sees what hooks left before it."""
        home = str(self._engine.home.path)
        if not spool.waiting(home):
            return
        with self._landing:
            for path in map(Path, spool.waiting(home)):
                message = read_state(path)
                try:
                    call = Call(self._engine, Caller.read(message["caller"]), message["operation"], message["key"])
                    perform(call, message["arguments"])
                except Exception as error:
                    if isinstance(error, SubstrateError) and error.retryable:
                        raise
                    _log.warning("%s was set aside: %r", path.name, error)
                    path.replace(path.with_suffix(".refused"))
                path.unlink(missing_ok=True)

    def _tidy(self) -> None:
        engine = self._engine
        day_ago, month_ago = (clock.shift(engine.now(), -days * _DAY) for days in (1, 30))
        for identity in engine.database.unscoped("identities"):
            call = Call(engine, Caller(identity=identity, session=new_id()), "checkpoint", new_id())
            save_others(call, live_ones=False)
            call.graph.write("drop_old_activity", before=day_ago)
            call.graph.write(
                "drop_old_working_state", heard=clock.shift(engine.now(), -heard.KEPT_SECONDS), receipts=month_ago
            )
        for file in engine.home.path.glob("processes/[0-9]*.json"):
            if not is_alive(file.stem):
                file.unlink(missing_ok=True)
        for file in (*engine.home.path.glob("sessions/*.json"), *engine.home.path.glob("spool/*.refused")):
            if time.time() - file.stat().st_mtime > 7 * _DAY:
                file.unlink(missing_ok=True)
