"""The home's service, as the web app calls it."""

import logging
import time
from typing import Any

import anyio
from anyio.to_thread import run_sync

from substrate.model.access import PREFIX, Grant, hashed
from substrate.model.errors import SubstrateError
from substrate.runtime.client import Client
from substrate.runtime.home import Home

_log = logging.getLogger(__name__)
_PATIENCE, _RETRY_SECONDS = 3, 0.2
_DESK_SECONDS, _CALL_SECONDS = 8, 45
# More calls at once than this only make the service's threads fight, so the rest wait their turn here.
_AT_ONCE = 8
# Their messages name the server's files and addresses, and remedies that only its operator has.
_OUR_FAULTS = ("INTERNAL", "SERVICE_FAILED", "SETTINGS_", "DATABASE_", "BAD_", "NEO4J_", "STORE_", "FOREIGN_LEDGER")


class Backend:
    def __init__(self, home: Home) -> None:
        self._client = Client(home, patience=0, download_patience=0, timeout=_CALL_SECONDS)
        # The desk has lines of its own, so that a token is checked however long the calls take.
        self._desk_turns, self._call_turns = anyio.CapacityLimiter(_AT_ONCE), anyio.CapacityLimiter(_AT_ONCE)

    async def perform(self, message: dict[str, Any]) -> dict[str, Any]:
        return await self._send(message, self._call_turns, _CALL_SECONDS)

    async def desk(self, action: str, /, **arguments: Any) -> Any:
        """Call a method of `substrate.access.desk.Desk`."""
        message = {"operation": "desk", "action": action, "arguments": arguments}
        slow = action == "stored_size"
        return (await (self.perform(message) if slow else self._send(message, self._desk_turns, _DESK_SECONDS)))["it"]

    async def find(self, secret: str, *kinds: str) -> Grant | None:
        found = await self.desk("find", hash=hashed(secret), kinds=kinds) if secret.startswith(PREFIX) else None
        return Grant(**found) if found else None

    async def is_ready(self) -> bool:
        try:
            await self._send({"operation": "ready"}, self._desk_turns, _DESK_SECONDS, patience=0)
        except SubstrateError:
            return False
        return True

    async def _send(
        self, message: dict[str, Any], turns: anyio.CapacityLimiter, seconds: float, patience: float = _PATIENCE
    ) -> dict[str, Any]:
        started = time.monotonic()
        with anyio.move_on_after(seconds):
            while True:
                try:
                    return await run_sync(self._client.send, message, limiter=turns, abandon_on_cancel=True)
                except SubstrateError as error:
                    if not error.retryable or time.monotonic() - started >= patience:
                        raise _for_strangers(error) from None
                # It waits here, where it holds no turn.
                await anyio.sleep(_RETRY_SECONDS)
        raise SubstrateError("SERVICE_UNAVAILABLE", "the service or its database did not answer in time; try again")


def _for_strangers(error: SubstrateError) -> SubstrateError:
    if error.retryable:
        return SubstrateError(error.code, "the service or its database is not answering; try again in a moment")
    if error.code.startswith(_OUR_FAULTS):
        _log.error("%s", error)
        return SubstrateError("INTERNAL", f"the service failed ({error.code}); tell its operator, whose log says why")
    return error
