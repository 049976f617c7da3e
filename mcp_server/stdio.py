"""`substrate mcp`: MCP on standard input and output, passed on to the service."""

import contextlib
import importlib
import os
import sys
import threading
import time
from functools import cache
from pathlib import Path

import anyio
from anyio.to_thread import run_sync
from mcp.server.stdio import stdio_server

from mcp_server.tools import Context, build_server, without_lone_surrogates
from substrate.audit.trial import trying_new_checks
from substrate.citations.calls import CitingCalls
from substrate.home.folder import Home
from substrate.home.team_folder import unfollowed_commit
from substrate.home.workplace import client_process, describe_caller, describe_work, recorded_session
from substrate.model.errors import SubstrateError
from substrate.model.wire import ReplyJson
from substrate.transport.client import Client

# Clients allow a call 60 s. A cold Neo4j is worth waiting for; a first download is not.
_PATIENCE, _TIMEOUT = 30, 25
_TRACE_AFTER, _TRACE_SECONDS = 2, 120


class _Input(anyio.AsyncFile[str]):
    async def readline(self) -> str:
        line = await run_sync(sys.stdin.buffer.readline)
        return without_lone_surrogates(line).decode(errors="replace")


class _Output(anyio.AsyncFile[str]):
    """The SDK hands the write and the flush to a thread each, which takes longer than they do."""

    async def write(self, text: str) -> int:
        return self.wrapped.write(text)

    async def flush(self) -> None:
        self.wrapped.flush()


def _agent(configured: str | None, client: str | None) -> str | None:
    """Claude Code also starts the entry that Copilot has in a project's .mcp.json, in place of its own."""
    if configured == "copilot" and client == "claude-code":
        return client
    return configured or client


def serve_stdio(home: Home, folder: str | None = None) -> None:
    client = Client(home, patience=_PATIENCE, download_patience=2, timeout=_TIMEOUT)
    # With no folder open, a client leaves its placeholder for one as it is.
    if not folder or not Path(folder).expanduser().is_dir():
        folder = os.environ.get("CLAUDE_PROJECT_DIR")
    start = str(Path(folder).expanduser().absolute() if folder else Path.cwd())
    caller = describe_caller(folder=start, home=home.path)
    process = None if os.environ.get("SUBSTRATE_SESSION") else client_process()
    project_at = cache(describe_work)

    def calls(agent: str | None) -> CitingCalls:
        # The client's session changes under a running server: at /clear, a resume, or a turn in another chat.
        current = recorded_session(client.folder, process, caller["identity"] or "default")
        named = caller | {
            "agent": _agent(caller["agent"], agent),
            "session": current.get("session") or caller["session"],
        }
        # It works where the hooks do, since a session may move on from where its server was started.
        if "folder" in current:
            named |= project_at(current["folder"], home.path)
        return CitingCalls(trying_new_checks(client.call), named, str(home.path), current.get("folder") or start)

    async def perform(context: Context, operation: str, arguments: dict[str, object]) -> ReplyJson:
        params = context.session.client_params
        agent = params.client_info.name[:100] if params else None
        if operation == "briefing" and not client.remote and unfollowed_commit(str(home.path), caller):
            # A client with no hooks has nothing else that follows the team's files.
            with contextlib.suppress(SubstrateError):
                await run_sync(
                    lambda: client.call("follow_team", {}, caller | {"agent": agent}), abandon_on_cancel=True
                )
        try:
            return await run_sync(lambda: calls(agent).call(operation, arguments), abandon_on_cancel=True)
        except ImportError:
            # Some modules are loaded at their first use, and an installer may have just taken them away.
            importlib.invalidate_caches()
            remedy = "try again in a moment, and if it lasts tell your user to restart this agent"
            raise SubstrateError("SERVICE_UNAVAILABLE", f"Identity Substrate is being reinstalled; {remedy}") from None

    def wake() -> None:
        with contextlib.suppress(SubstrateError):
            if not client.remote:
                client.send({"operation": "status"})
            # Clients start the server with the session, whose briefing comes first.
            time.sleep(_TRACE_AFTER)
            calls(None).trace_old_notes(_TRACE_SECONDS)

    async def serve() -> None:
        server = build_server(perform)
        with os.fdopen(os.dup(1), "w", encoding="utf-8", newline="\n") as wire, contextlib.redirect_stdout(sys.stderr):
            async with stdio_server(_Input(sys.stdin), _Output(wire)) as (incoming, outgoing):
                await server.run(incoming, outgoing, server.create_initialization_options())

    threading.Thread(target=wake, daemon=True).start()
    try:
        anyio.run(serve)
    except* BrokenPipeError:
        # The client has gone.
        pass
