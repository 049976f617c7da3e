"""What a token may ask, and as whom."""

import json
from typing import Any

from mcp_server.web.backend import Backend
from mcp_server.web.limits import Quota
from mcp_server.web.options import WebOptions
from substrate.model import clock
from substrate.model.access import Grant
from substrate.model.errors import SubstrateError
from substrate.model.fields import Name, Request, Text, Texts
from substrate.model.ids import fingerprint, new_id
from substrate.operations import OPERATIONS

_HOOKS = {"session_started", "prompted", "tool_used", "turn_ended", "before_compaction", "session_ended"}
REACHABLE = frozenset(
    name
    for name, operation in OPERATIONS.items()
    if (operation.tool or name == "lane" or name in _HOOKS) and operation.access != "operator"
)
_FREE_OF_QUOTA = {"forget", "inbox", "session_started", "session_ended"}


class Place(Request):
    """All that a caller may say about itself. The token says the rest."""

    session: Name | None = None
    project_key: Name | None = None
    project_name: Name | None = None
    other_keys: Texts = []  # noqa: RUF012 (pydantic copies it)


class RemoteCall(Request):
    operation: Name
    arguments: dict[str, Any]
    caller: Place = Place()
    key: Text | None = None


class Calls:
    def __init__(self, backend: Backend, options: WebOptions) -> None:
        self._backend = backend
        self._idle_seconds = 60 * options.session_minutes
        self._quota = Quota(options.quota_mb, lambda identity: backend.desk("stored_size", identity=identity))

    async def perform(self, grant: Grant, call: RemoteCall) -> dict[str, Any]:
        arguments = await self._allowed(grant, call.operation, call.arguments)
        session = await self._session(grant)
        if call.caller.session:
            # One token cannot speak in another's session, nor collect its replies.
            session = fingerprint(grant.id, call.caller.session)
        caller = call.caller.model_dump() | {"identity": grant.identity, "agent": grant.agent, "session": session}
        key = fingerprint(grant.id, call.operation, call.key) if call.key else new_id()
        return await self._backend.perform(
            {"operation": call.operation, "arguments": arguments, "caller": caller, "key": key}
        )

    async def _allowed(self, grant: Grant, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        if name not in REACHABLE:
            raise SubstrateError(
                "NOT_REMOTE", f"a token reaches only the tools and the hooks, not {name[:40]!r}; run it on the server"
            )
        OPERATIONS[name].request.read(arguments)
        if name == "session_started":
            # A process on another machine would look dead from here, and no briefing is cached there.
            arguments = arguments | {"process": None, "served": None}
            if not grant.write:
                # These two sources give the briefing and record nothing.
                return arguments | {"source": "subagent" if arguments["source"] == "subagent" else "doctor"}
        if OPERATIONS[name].access == "write":
            if not grant.write:
                raise SubstrateError("READ_ONLY", f"this token may only read, and {name} writes; ask for another token")
            if name not in _FREE_OF_QUOTA:
                await self._quota.charge(grant.identity, len(json.dumps(arguments, ensure_ascii=False)))
        return arguments

    async def _session(self, grant: Grant) -> str:
        """Use is noted now and then, so that a read need not write."""
        noted = grant.used_at and clock.seconds_between(grant.used_at, clock.now()) < self._idle_seconds / 30
        if noted and grant.session:
            return grant.session
        session: str = await self._backend.desk(
            "touch", identity=grant.identity, id=grant.id, idle_seconds=self._idle_seconds
        )
        return session
