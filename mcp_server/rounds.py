"""The slow work that the service does unasked, on a thread of its own: backups and the curator's runs."""

import logging

from substrate.curator.schedule import curate_if_due
from substrate.memory.engine import Engine
from substrate.model.errors import SubstrateError
from substrate.transfer.backups.taking import back_up_if_due

_log = logging.getLogger(__name__)


def make_round(engine: Engine) -> None:
    try:
        for warning in (done.warnings or ()) if (done := back_up_if_due(engine)) else ():
            _log.warning("%s", warning)
    except Exception:
        _log.exception("the backup failed")
    try:
        for identity in engine.database.unscoped("identities"):
            try:
                report = curate_if_due(engine, identity)
            except SubstrateError as error:
                _log.log(logging.INFO if error.retryable else logging.WARNING, "the curator stopped: %s", error)
                continue
            for note in report.notes if report else ():
                _log.warning("the curator: %s", note)
    except Exception:
        _log.exception("a round failed")
