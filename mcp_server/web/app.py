"""What every request passes through: the checks of Host and Origin, the limits on strangers, and the log."""

import hmac
from asyncio import CancelledError
from functools import lru_cache

from prometheus_client import CONTENT_TYPE_LATEST
from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mcp_server.web.backend import Backend
from mcp_server.web.calls import Calls
from mcp_server.web.endpoints import Endpoints, refusal
from mcp_server.web.limits import RateLimit
from mcp_server.web.oauth import Provider
from mcp_server.web.options import WebOptions
from mcp_server.web.routes import build_routes
from mcp_server.web.watch import Visit, Watch
from substrate.model.errors import SubstrateError

_SIGN_INS_A_MINUTE, _REGISTRATIONS_A_MINUTE, _OAUTH_REQUESTS_A_MINUTE = 10, 30, 600
PROBES = ("/healthz", "/readyz", "/metrics")


class App:
    def __init__(self, backend: Backend, options: WebOptions, watch: Watch) -> None:
        self._backend, self._options, self._watch = backend, options, watch
        self.endpoints = Endpoints(Calls(backend, options), options.rate)
        self._attempts = RateLimit(_SIGN_INS_A_MINUTE, "attempts to sign in")
        oauth = RateLimit(_OAUTH_REQUESTS_A_MINUTE, "requests from this address")
        self._by_address = dict.fromkeys(("/authorize", "/sign-in", "/token", "/revoke"), oauth) | {
            "/register": RateLimit(_REGISTRATIONS_A_MINUTE, "registrations from this address")
        }
        self._routes_at = lru_cache(16)(self._build_routes)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        address = (scope.get("client") or ["unknown"])[0]
        visit = scope["substrate.visit"] = Visit(address, scope["method"], "other")

        async def noting(message: Message) -> None:
            if message["type"] == "http.response.start":
                visit.status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-content-type-options", b"nosniff")]
            await send(message)

        try:
            with self._watch.in_flight.track_inprogress():
                app = await self._choose(scope, visit)
                await app(scope, receive, noting)
        except SubstrateError as error:
            visit.outcome = error.code
            await refusal(error, scope["path"])(scope, receive, noting)
        except CancelledError:
            # Only a shutdown that has waited long enough does this, and the task ends here anyway.
            stopping = SubstrateError("SERVICE_UNAVAILABLE", "the service is stopping; try again")
            await refusal(stopping, scope["path"])(scope, receive, noting)
        except ClientDisconnect:
            visit.status = 499
        finally:
            self._watch.record(visit)

    async def check_ready(self) -> bool:
        ready = await self._backend.is_ready()
        self._watch.ready.set(ready)
        return ready

    async def _choose(self, scope: Scope, visit: Visit) -> ASGIApp:
        path, headers = scope["path"], Headers(scope=scope)
        origin = self._options.origin_for(",".join(headers.getlist("host")))
        # A load balancer or a scraper asks by a bare address.
        if path in PROBES:
            visit.route = path
            return await self._metrics(headers, origin) if path == "/metrics" else await self._health(path)
        if not origin:
            raise SubstrateError("WRONG_HOST", "the Host header is not this service's; use its --public-url")
        app, paths = self._routes_at(origin)
        visit.route = path if path in paths else "other"
        if not set(headers.getlist("origin")) <= {origin, *self._options.allow_origin}:
            raise SubstrateError("WRONG_ORIGIN", "pages of that origin may not call this service; see --allow-origin")
        if limit := self._by_address.get(path):
            limit.take(visit.network)
        return app

    def _build_routes(self, origin: str) -> tuple[ASGIApp, set[str]]:
        return build_routes(Provider(self._backend, origin), self.endpoints, self._attempts)

    async def _health(self, path: str) -> Response:
        ok = path == "/healthz" or await self.check_ready()
        return JSONResponse({"ok": ok}, 200 if ok else 503)

    async def _metrics(self, headers: Headers, origin: str | None) -> Response:
        """They count all identities together, so no identity's token opens them."""
        if secret := self._options.metrics_token:
            allowed = hmac.compare_digest(headers.get("authorization", "").encode(), f"Bearer {secret}".encode())
        else:
            allowed = bool(origin) and not self._options.public_url
        if not allowed:
            raise SubstrateError("UNAUTHORIZED", "the metrics need SUBSTRATE_METRICS_TOKEN; send it as a bearer token")
        await self.check_ready()
        return Response(self._watch.metrics(), media_type=CONTENT_TYPE_LATEST)


def with_cors(app: App, origins: list[str]) -> ASGIApp:
    exposed = ["WWW-Authenticate", "Retry-After"]
    return CORSMiddleware(app, origins, ["GET", "POST", "DELETE"], ["*"], expose_headers=exposed) if origins else app
