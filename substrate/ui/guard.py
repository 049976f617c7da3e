"""Who may see the pages. They act as the operator, so only the one browser that opened the link may."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_COOKIE = "substrate"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With no-referrer, a browser would not name the origin of our own forms.
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_LOCKED = (
    "The link that `substrate ui` prints works only in the browser that first used it, until that browser quits.\n"
    "For a new link, stop `substrate ui` and run it again.\n"
)


class Guard:
    """Serves `pages` under a secret folder.

    A browser sends a host's cookies to every port of it. Ours is kept to that folder, so that no other server on this
    machine is ever sent it. So the link is not sent it either: the browser that used the link finds the folder again
    because it has cached where the link led.
    """

    def __init__(self, pages: ASGIApp, port: int) -> None:
        self._pages = pages
        self._hosts = (f"127.0.0.1:{port}", f"localhost:{port}")
        self._key: str | None = secrets.token_urlsafe(24)
        self._cookie, self._folder = secrets.token_urlsafe(32), f"/{secrets.token_urlsafe(12)}"
        self._entrance = f"/?key={self._key}"
        self.link = f"http://{self._hosts[0]}{self._entrance}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        answer = self._answer(Request(scope)) or self._pages
        await answer({**scope, "root_path": self._folder}, receive, send_with_headers)

    def _answer(self, request: Request) -> Response | None:
        """None lets the request through."""
        host, origin, path = request.headers.get("host"), request.headers.get("origin"), request.scope["path"]
        if host not in self._hosts:
            return PlainTextResponse(f"This page answers only at http://{self._hosts[0]}.\n", 421)
        if origin != f"http://{host}" and (origin or request.method not in ("GET", "HEAD")):
            return PlainTextResponse("That was sent by another page, so nothing was done.\n", 403)
        if path == "/" and request.method == "GET" and _same(request.query_params.get("key"), self._key):
            self._key = None
            opened = RedirectResponse(f"{self._folder}/", 301, {"Cache-Control": "private, max-age=31536000"})
            opened.set_cookie(_COOKIE, self._cookie, path=self._folder, httponly=True, samesite="lax")
            return opened
        if path == "/" and self._key is None and not request.query_params:
            # The key is spent, so it is no secret any more.
            return RedirectResponse(self._entrance, 303)
        is_inside = _same(path[: len(self._folder) + 1], f"{self._folder}/")
        if is_inside and _same(request.cookies.get(_COOKIE), self._cookie):
            return None
        return PlainTextResponse(_LOCKED, 403)


def _same(given: str | None, secret: str | None) -> bool:
    return bool(given and secret and secrets.compare_digest(given.encode(errors="replace"), secret.encode()))
