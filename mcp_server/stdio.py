"""`substrate mcp`: MCP on standard input and output, passed on to the service."""

import contextlib
import os
import threading
from typing import Any

import anyio
from anyio.to_thread import run_sync
from mcp.server.stdio import stdio_server

from mcp_server.tools import Context, build_server
from substrate.model.errors import SubstrateError
from substrate.runtime.client import Client
from substrate.runtime.client_process import client_process, recorded_session
from substrate.runtime.home import Home
from substrate.runtime.workplace import describe_caller

# Clients allow a call 60 s. A cold Neo4j is worth waiting for; a first download is not.
_PATIENCE, _TIMEOUT = 30, 25


def serve_stdio(home: Home) -> None:
    client = Client(home, patience=_PATIENCE, download_patience=2, timeout=_TIMEOUT)
    caller = describe_caller(folder=os.environ.get("CLAUDE_PROJECT_DIR"), home=home.path)
    process = None if os.environ.get("SUBSTRATE_SESSION") else client_process()

    async def perform(context: Context, operation: str, arguments: dict[str, Any]) -> dict[str, Any]:
        params = context.session.client_params
        named = caller | {"agent": caller["agent"] or (params.client_info.name[:100] if params else None)}
        # The client's session changes under a running server, at /clear or a resume.
        named["session"] = recorded_session(client.folder, process) or caller["session"]
        return await run_sync(client.call, operation, arguments, named, abandon_on_cancel=True)

    def wake() -> None:
        with contextlib.suppress(SubstrateError):
            client.send({"operation": "status"})

    async def serve() -> None:
        server = build_server(perform)
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    if not client.remote:
        threading.Thread(target=wake, daemon=True).start()
    anyio.run(serve)
