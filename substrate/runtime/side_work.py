"""Work that no caller asked for must fail no caller, and no other such work."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from substrate.model.errors import SubstrateError

_log = logging.getLogger(__name__)


@contextmanager
def side_work(what: str) -> Iterator[None]:
    """A failure is logged and goes no further. An outage is not worth a line for each attempt."""
    try:
        yield
    except SubstrateError as error:
        _log.log(logging.INFO if error.retryable else logging.WARNING, "%s stopped: %s", what, error)
    except Exception:
        _log.exception("%s failed", what)
