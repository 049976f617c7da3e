"""The two routes that need a token: MCP for agents, and /call for `substrate mcp` and the hooks."""

from typing import Any

from mcp import types
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import RequestBodyLimitMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import Message, Receive, Scope, Send

from mcp_server.tools import Context, build_server, without_lone_surrogates
from mcp_server.web.calls import REACHABLE, Calls, RemoteCall
from mcp_server.web.limits import RateLimit, RateLimitedError
from mcp_server.web.watch import visit_of
from substrate.model import limits
from substrate.model.access import Grant
from substrate.model.errors import SubstrateError

BODY_BYTES = 4 * limits.CONTENT_BYTES
_STATUSES = {
    "UNAUTHORIZED": 401,
    "NOT_REMOTE": 403,
    "READ_ONLY": 403,
    "QUOTA_EXCEEDED": 403,
    "WRONG_ORIGIN": 403,
    "TOO_LARGE": 413,
    "WRONG_HOST": 421,
    "RATE_LIMITED": 429,
    "INTERNAL": 500,
}


class Endpoints:
    def __init__(self, calls: Calls, rate: float) -> None:
        self._calls = calls
        self._rate = RateLimit(rate, "requests with this token")
        server = build_server(self._perform_tool, may_write=lambda context: _grant(_scope(context)).write)
        # With no state between requests, any service can answer the next one.
        self.manager = StreamableHTTPSessionManager(
            server, json_response=True, stateless=True, max_request_body_size=BODY_BYTES
        )

    async def mcp(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._admit(scope)
        # The limit also gathers the body into one message, so that no escape is cut in two.
        await RequestBodyLimitMiddleware(self._mended_mcp, BODY_BYTES)(scope, receive, send)

    async def _mended_mcp(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def mended() -> Message:
            message = await receive()
            if "body" in message:
                message["body"] = without_lone_surrogates(message["body"])
            return message

        await self.manager.handle_request(scope, mended, send)

    async def call(self, scope: Scope, receive: Receive, send: Send) -> None:
        grant = self._admit(scope)
        if grant.parent:
            raise SubstrateError("UNAUTHORIZED", "a sign-in holds for /mcp alone; use a token from `substrate token`")
        try:
            call = RemoteCall.read(await Request(scope, receive).json())
        except (ValueError, RecursionError):
            raise SubstrateError("INVALID_ARGUMENT", "the body is not JSON; send one object") from None
        if call.operation == "whoami":
            reply = {"identity": grant.identity, "agent": grant.agent, "read_only": not grant.write}
        else:
            reply = await self._perform(scope, call)
        await JSONResponse({"reply": reply})(scope, receive, send)

    def _admit(self, scope: Scope) -> Grant:
        grant = visit_of(scope).grant = _grant(scope)
        # Signing in again earns no second allowance.
        self._rate.take(grant.parent or grant.id)
        return grant

    async def _perform_tool(self, context: Context, operation: str, arguments: dict[str, Any]) -> dict[str, Any]:
        return await self._perform(_scope(context), RemoteCall(operation=operation, arguments=arguments))

    async def _perform(self, scope: Scope, call: RemoteCall) -> dict[str, Any]:
        visit = visit_of(scope)
        visit.operation = call.operation if call.operation in REACHABLE else "other"
        try:
            reply = await self._calls.perform(_grant(scope), call)
        except SubstrateError as error:
            visit.outcome = error.code
            raise
        visit.outcome = "ok"
        return reply


def refusal(error: SubstrateError, path: str) -> JSONResponse:
    """In the shape that the route's callers read."""
    status = _STATUSES.get(error.code, 503 if error.retryable else 400)
    wait = error.seconds if isinstance(error, RateLimitedError) else 2
    described = {"code": error.code, "message": error.message, "retryable": error.retryable}
    body: dict[str, Any] = {"error": described}
    if path == "/mcp":
        fault = {"code": types.INTERNAL_ERROR, "message": str(error), "data": described}
        body = {"jsonrpc": "2.0", "id": None, "error": fault}
    elif path != "/call":
        name = "temporarily_unavailable" if error.retryable else "server_error" if status == 500 else "invalid_request"
        body = {"error": name, "error_description": str(error)}
    return JSONResponse(body, status, {"Retry-After": str(wait)} if error.retryable else None)


def _scope(context: Context) -> Scope:
    assert isinstance(context.request, Request)
    return context.request.scope


def _grant(scope: Scope) -> Grant:
    grant: Grant = scope["user"].access_token.grant
    return grant
