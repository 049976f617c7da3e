"""Work beside a request: queries that run meanwhile, and jobs whose failure must reach no caller."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from substrate.model.errors import SubstrateError

background = ThreadPoolExecutor(32, thread_name_prefix="query")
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
