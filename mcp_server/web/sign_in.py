"""The sign-in and consent page. It sets no cookie, so another site has no signed-in state to ride on."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from mcp.server.auth.provider import AuthorizationParams, construct_redirect_uri
from mcp.shared.auth import InvalidRedirectUriError
from pydantic import AnyUrl, ValidationError
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from mcp_server.web.limits import RateLimit, RateLimitedError
from mcp_server.web.oauth import Provider
from mcp_server.web.watch import visit_of
from substrate.runtime.remote import is_loopback

_HEADERS = {
    # No form-action: browsers apply it to the redirect back to the client too.
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'; base-uri 'none'",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_WRONG_TOKEN = "That token is unknown, revoked or expired. Check it, or make a new one."


async def sign_in(provider: Provider, attempts: RateLimit, request: Request) -> Response:
    try:
        params = AuthorizationParams.model_validate_json(request.query_params.get("request", ""))
        client = await provider.get_client(request.query_params.get("client", ""))
        target = client and client.validate_redirect_uri(params.redirect_uri)
    except (ValidationError, InvalidRedirectUriError):
        target = None
    if not target or not client:
        return _page(400)
    wants_write = not params.scopes or "write" in params.scopes
    shown = {"client": client.label, "target": _place(target), "wants_write": wants_write, "write": wants_write}
    if request.method != "POST":
        return _page(200, **shown)
    async with request.form(max_files=0) as form:
        typed, denied, write = str(form.get("token", "")).strip(), "deny" in form, wants_write and "write" in form
    answer = {"error": "access_denied"}
    if not denied:
        visit, shown["write"] = visit_of(request.scope), write
        try:
            attempts.take(visit.network)
        except RateLimitedError as error:
            page = _page(429, problem=f"Too many attempts. Try again in {error.seconds} s.", **shown)
            page.headers["Retry-After"] = str(error.seconds)
            return page
        if not (parent := await provider.backend.find(typed, "bearer")):
            return _page(403, problem=_WRONG_TOKEN, **shown)
        attempts.give_back(visit.network)
        visit.grant = parent
        answer = {"code": await provider.approve(client, params, parent, write=write)}
    back = construct_redirect_uri(str(target), **answer, state=params.state, iss=provider.origin)
    return RedirectResponse(back, 303, _HEADERS)


def _place(uri: AnyUrl) -> str:
    if uri.scheme not in ("http", "https"):
        return f"the app that opens {uri.scheme}: links"
    return "a program on this computer" if is_loopback(uri.host) else str(uri.host)


def _page(status: int, **shown: Any) -> HTMLResponse:
    return HTMLResponse(_template().render(shown), status, _HEADERS)


@cache
def _template() -> jinja2.Template:
    text = Path(__file__).with_name("sign_in.html").read_text(encoding="utf-8")
    return jinja2.Environment(autoescape=True).from_string(text)
