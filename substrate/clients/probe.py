"""Tries a connection end to end, by running what the client's own files say to run."""

import json
import os
import subprocess
import sys

import anyio
import mcp

from substrate.clients.connections import Connection
from substrate.model.errors import SubstrateError

# Without these less is recorded, and nothing else is amiss.
_DISPENSABLE = ("failure", "reply")


def probe(connection: Connection) -> str:
    """Say what worked, or raise what did not."""
    client = connection.client
    again = f"substrate connect {client.name}" + (f" --project {connection.project}" if connection.project else "")
    again += f" --remote {connection.remote.url or 'URL'}" if connection.remote else ""
    if harm := connection.harm():
        raise SubstrateError("OUTDATED", f"{harm}; run `{again}`")
    commands, server = connection.configured()
    unhooked = {event: moment for event, moment in client.events if event not in commands}
    missing = [event for event, moment in unhooked.items() if moment not in _DISPENSABLE]
    if not server:
        missing.append("the MCP server")
    if missing:
        raise SubstrateError("NOT_CONNECTED", f"its settings lack {', '.join(missing)}; run `{again}`")
    assert server
    # A client passes on none of our variables, so neither does this.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SUBSTRATE_")}
    folder = connection.project or str(connection.home.path)
    parameters = mcp.StdioServerParameters(
        command=server["command"], args=list(server["args"]), env=environment | dict(server.get("env", {})), cwd=folder
    )
    try:
        refusal = anyio.run(_call_a_tool, parameters)
    except Exception as error:
        raise SubstrateError(
            "NOT_CONNECTED", f"its MCP server does not run ({type(error).__name__}); run `{again}`"
        ) from None
    if refusal:
        raise SubstrateError("NOT_CONNECTED", f"its MCP server answers {refusal}")
    if not client.events:
        return "its MCP server answers"
    start = client.events[0][0]
    event = {"hook_event_name": start, "source": "doctor", "session_id": "doctor", "cwd": str(connection.home.path)}
    shell = ["powershell", "-NoProfile", "-Command"] if sys.platform == "win32" else ["/bin/sh", "-c"]
    done = subprocess.run(
        [*shell, commands[start]],
        input=json.dumps(event),
        # A hook gives up within seconds, which on a busy machine would read as a broken connection.
        env=environment | {"_SUBSTRATE_HOOK_PATIENCE": "10"},
        capture_output=True,
        text=True,
        timeout=60,
    )
    if "Identity Substrate briefing" not in done.stdout:
        raise SubstrateError("NOT_CONNECTED", f"its start hook gave no briefing; run `{again}`")
    worked = "its MCP server answers, and its start hook gives the briefing"
    if unhooked:
        worked += f"; `{again}` would add {' and '.join(unhooked)}"
    return f"{worked}. {client.condition}" if client.condition else worked


async def _call_a_tool(parameters: mcp.StdioServerParameters) -> str | None:
    with anyio.fail_after(90):
        async with mcp.Client(parameters) as client:
            result = await client.call_tool("recall", {"limit": 1})
    return "".join(getattr(block, "text", "") for block in result.content) if result.is_error else None
