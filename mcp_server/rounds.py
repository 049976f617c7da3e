"""The slow work that the service does unasked, on a thread of its own: backups and the curator's runs."""

import logging

from substrate.curator.schedule import curate_if_due
from substrate.memory.engine import Engine
from substrate.runtime.side_work import side_work
from substrate.transfer.backups.taking import back_up_if_due

_log = logging.getLogger(__name__)


def make_round(engine: Engine) -> None:
    with side_work("the backup"):
        done = back_up_if_due(engine)
        if done and done.warnings:
            _log.warning("%s", "; ".join(done.warnings))
    with side_work("a round"):
        for identity in engine.database.unscoped("identities"):
            with side_work(f"the curator of {identity}"):
                report = curate_if_due(engine, identity)
                for note in report.notes if report else ():
                    _log.warning("the curator of %s: %s", identity, note)
