"""The routes at one address. OAuth's metadata names that address, so each has a set of its own."""

from functools import partial

from mcp.server.auth.middleware.bearer_auth import BearerAuthBackend, RequireAuthMiddleware
from mcp.server.auth.routes import build_resource_metadata_url, create_auth_routes, create_protected_resource_routes
from mcp.server.auth.settings import ClientRegistrationOptions, RevocationOptions
from mcp.server.transport_security import RequestBodyLimitMiddleware
from pydantic import AnyHttpUrl, ConfigDict, TypeAdapter
from starlette.middleware.authentication import AuthenticationMiddleware
from starlette.middleware.exceptions import ExceptionMiddleware
from starlette.routing import Route, Router
from starlette.types import ASGIApp

from mcp_server.web.endpoints import BODY_BYTES, Endpoints
from mcp_server.web.limits import RateLimit
from mcp_server.web.oauth import SCOPES, SIGN_IN_PATH, Provider
from mcp_server.web.sign_in import sign_in

_FORM_BYTES = 16 << 10
# An issuer is compared as text, so it must not gain a slash.
_URL = TypeAdapter(AnyHttpUrl, config=ConfigDict(url_preserve_empty_path=True))


def build_routes(provider: Provider, endpoints: Endpoints, attempts: RateLimit) -> tuple[ASGIApp, set[str]]:
    """The app, and its paths."""
    issuer, resource = _URL.validate_python(provider.origin), _URL.validate_python(provider.resource)
    registration = ClientRegistrationOptions(enabled=True, valid_scopes=SCOPES, default_scopes=SCOPES)
    (described,) = create_protected_resource_routes(resource, [issuer], SCOPES, "Identity Substrate")
    public = [
        *create_auth_routes(provider, issuer, None, registration, RevocationOptions(enabled=True)),
        described,
        # Older clients look for it here.
        Route(described.path.removesuffix("/mcp"), described.app, methods=["GET", "OPTIONS"]),
        Route(SIGN_IN_PATH, partial(sign_in, provider, attempts), methods=["GET", "POST"]),
    ]
    # The metadata has now listed our scopes. With the list in place, the SDK would refuse a client that adds another.
    registration.valid_scopes = None

    def guarded(app: ASGIApp) -> ASGIApp:
        required = RequireAuthMiddleware(app, ["read"], build_resource_metadata_url(resource), scopes_supported=SCOPES)
        return AuthenticationMiddleware(required, BearerAuthBackend(provider))

    routes = [
        Route("/mcp", guarded(endpoints.mcp)),
        Route("/call", guarded(RequestBodyLimitMiddleware(endpoints.call, BODY_BYTES)), methods=["POST"]),
        *(Route(r.path, RequestBodyLimitMiddleware(r.app, _FORM_BYTES), methods=r.methods) for r in public),
    ]
    return ExceptionMiddleware(Router(routes, redirect_slashes=False)), {route.path for route in routes}
