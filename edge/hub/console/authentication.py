"""What every request passes before its body is read or a route sees it.

Invariant: whatever is not in OPEN needs a caller, so a new route is shut by default. A cookie never counts at the API,
and a token never counts at a page.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from ipaddress import ip_address
from urllib.parse import quote, urlsplit, urlunsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from edge.core.errors import StoreFault
from edge.hub.console.accounts import token_digest
from edge.hub.console.console import Console
from edge.hub.console.permissions import least_role, may
from edge.store.store import Store

COOKIE = "palmgate_session"
NEXT_COOKIE, UNSENT_COOKIE = "palmgate_next", "palmgate_unsent"  # the page to go back to, and that a form was lost
API = "/api/"
SIGN_IN = "/sign-in"
OPEN = (SIGN_IN, "/static/console.css", "/static/icon.svg")
POLL_HEADER = "x-live"  # on a page's own refreshes, which do not keep a session alive
READS = ("GET", "HEAD")

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self';"
        " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_OVER_TLS = {"Strict-Transport-Security": "max-age=31536000"}


class Authentication:
    def __init__(self, app: ASGIApp, console: Console, refuse: Callable[[Request, str], Response]) -> None:
        self._app = app
        self._refuse = refuse
        self._console = console

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS | (_OVER_TLS if scope["scheme"] == "https" else {}))
            await send(message)

        request = Request(scope)
        refusal = self._misdirected(request)
        if refusal is None and scope["path"] not in OPEN:
            refusal = await run_in_threadpool(self._unknown, request) or self._forbidden(request)
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _misdirected(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not self._is_ours(host):
            return PlainTextResponse("Unknown host name. Add it to `console.hosts`.", HTTPStatus.MISDIRECTED_REQUEST)
        if self._console.settings.tls_proxy and request.scope["scheme"] != "https":
            return PlainTextResponse("Use https, through the proxy.", HTTPStatus.FORBIDDEN)
        if request.method not in READS and origin not in (None, f"{request.scope['scheme']}://{host}"):
            return PlainTextResponse("That request came from another site.", HTTPStatus.FORBIDDEN)
        return None

    def _forbidden(self, request: Request) -> Response | None:
        path, role = request.scope["path"], request.state.role
        if may(role, path, request.method):
            return None
        return self._refuse(request, f"that needs the role of {least_role(request.method, path)}, and yours is {role}")

    def _is_ours(self, host: str) -> bool:
        """Another site can point its own name at this machine, but cannot make an address its own."""
        with suppress(ValueError):
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._console.hosts or bool(ip_address(name))
        return False

    def _unknown(self, request: Request) -> Response | None:
        try:
            with Store(self._console.folder, read_only=True) as store:
                check = self._without_token if request.scope["path"].startswith(API) else self._without_session
                return check(request, store)
        except (OSError, StoreFault):
            return PlainTextResponse("The hub's store cannot be read.", HTTPStatus.SERVICE_UNAVAILABLE)

    def _without_token(self, request: Request, store: Store) -> Response | None:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        token = store.accounts.token(token_digest(secret)) if scheme.lower() == "bearer" else None
        if token is None:
            detail = {"detail": "send `Authorization: Bearer TOKEN`, with a token that has not been revoked"}
            return JSONResponse(detail, HTTPStatus.UNAUTHORIZED, {"WWW-Authenticate": "Bearer"})
        request.state.by, request.state.role = f"{token.name} (API)", token.role
        return None

    def _without_session(self, request: Request, store: Store) -> Response | None:
        session = self._console.sessions.find(store, request.cookies.get(COOKIE, ""), time.monotonic())
        if session is None:
            return _to_sign_in(request)
        if POLL_HEADER not in request.headers:
            session.used = time.monotonic()
        request.state.session, request.state.by = session, f"{session.operator} (console)"
        request.state.role = store.accounts.role(session.operator)
        return None


def _to_sign_in(request: Request) -> Response:
    response = RedirectResponse(SIGN_IN, HTTPStatus.SEE_OTHER)
    if "text/html" in request.headers.get("accept", "") and request.scope["path"] != "/sign-out":
        with suppress(ValueError):
            is_form = request.method not in READS
            page = urlsplit(request.headers.get("referer", "") if is_form else str(request.url))
            response.set_cookie(
                NEXT_COOKIE, quote(urlunsplit(("", "", *page[2:4], "")), ""), httponly=True, samesite="strict"
            )
            if is_form:
                response.set_cookie(UNSENT_COOKIE, "1", httponly=True, samesite="strict")
    return response
