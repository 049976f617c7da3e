"""What the tests of `substrate serve` share."""

import socket
import uuid
from contextlib import asynccontextmanager, closing

import httpx2
import mcp
from mcp.client.streamable_http import streamable_http_client

from benchmarks.serving import Line

LISTING = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


def new_token(shell, name="remote", **options):
    with shell.api(operator=True) as operator:
        return operator.create_token(name, **options)


def stranger(shell):
    return shell.but(SUBSTRATE_IDENTITY=uuid.uuid4().hex)


def bearer(token):
    return {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}


def browserless(url, **options):
    return httpx2.Client(base_url=url, trust_env=False, timeout=60, **options)


def status_with(http, token, **headers):
    return http.post("/mcp", json=LISTING, headers=bearer(token) | headers).status_code


def line(serving, token):
    return closing(Line(serving.port, token))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@asynccontextmanager
async def sdk_client(url, *, mode="auto", **options):
    async with (
        httpx2.AsyncClient(trust_env=False, timeout=60, **options) as http,
        mcp.Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client
