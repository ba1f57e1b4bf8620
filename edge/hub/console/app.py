"""The web application, and serving it."""

import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http import HTTPStatus
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartParser

from edge.core import limits
from edge.core.config import ConsoleSettings
from edge.core.errors import PalmgateError, Refusal, StoreFault
from edge.gallery.people_service import NoSuchPerson
from edge.hub.console import api, metrics, site_api, views
from edge.hub.console.authentication import API, Authentication
from edge.hub.console.console import Console
from edge.hub.console.once import FORM_FIELDS
from edge.hub.console.pages import audits, doors, enrol, events, groups, imports, people, sign_in, site
from edge.hub.console.wording import words
from edge.hub.doors.commands import DoorFailed

STOP_SECONDS = 2

_STATUSES: dict[type[Exception], int] = {
    NoSuchPerson: HTTPStatus.NOT_FOUND,
    StoreFault: HTTPStatus.SERVICE_UNAVAILABLE,
    DoorFailed: HTTPStatus.CONFLICT,
    Refusal: HTTPStatus.CONFLICT,
    PalmgateError: HTTPStatus.BAD_REQUEST,
}


def application(console: Console) -> FastAPI:
    MultiPartParser.spool_max_size = limits.UPLOAD_BYTES  # an upload holds names, so it must not spill to a disk
    app = FastAPI(
        openapi_url=None,  # and so no documentation pages, which would load scripts from the internet
        redirect_slashes=False,
        max_body_size=limits.REQUEST_BYTES,
        form_limits={"max_fields": FORM_FIELDS, "max_files": 1},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.console = console
    routers = [
        sign_in.open_router,
        imports.upload_router,
        api.router,
        api.upload_router,
        site_api.router,
        metrics.router,
    ]
    for router in (
        *routers,
        *(module.router for module in (sign_in, people, imports, enrol, doors, events, groups, site, audits)),
    ):
        app.include_router(router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in (*_STATUSES, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    for name in views.templates.list_templates():
        views.templates.get_template(name)
    return app


@contextmanager
def serving(console: Console) -> Iterator[str]:
    """Serve from a thread while the block runs. It yields the address."""
    settings, app = console.settings, application(console)
    config = uvicorn.Config(
        Authentication(app, console, partial(_forbid, app)),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,  # an address can hold a name that was searched for
        server_header=False,
        proxy_headers=settings.tls_proxy is not None,
        forwarded_allow_ips=settings.tls_proxy,
        limit_concurrency=limits.CONSOLE_CONNECTIONS,
        timeout_graceful_shutdown=STOP_SECONDS,
        ssl_certfile=settings.cert_file,
        ssl_keyfile=settings.key_file,
    )
    try:
        config.load()
    except (OSError, ssl.SSLError) as error:
        raise PalmgateError(f"the console cannot use {settings.cert_file} and its key: {error}") from error
    with _listener(settings) as listener:
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), name="console", daemon=True)
        host = f"[{settings.listen}]" if listener.family == socket.AF_INET6 else settings.listen
        address = f"{'https' if settings.cert_file else 'http'}://{host}:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


def _listener(settings: ConsoleSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.listen else socket.AF_INET
    try:
        listener = socket.create_server((settings.listen, settings.port), family=family)
    except OSError as error:
        raise PalmgateError(f"the console cannot listen: {error.strerror}; see `console.port`") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer's body waits 40 ms
    return listener


def _forbid(app: FastAPI, request: Request, why: str) -> Response:
    request.scope["app"] = app
    return _explain(request, HTTPException(HTTPStatus.FORBIDDEN, why))


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, text = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        problems = (f"{each['loc'][-1]!r}: {each['msg']}" for each in error.errors())
        status, text = HTTPStatus.UNPROCESSABLE_ENTITY, "; ".join(problems)
        if not request.scope["path"].startswith(API):
            field = (*error.errors()[0]["loc"], "form")[1]
            text = f"go back, and check “{words(str(field))}”: it is missing, or cannot be read"
    else:
        status, text = next(code for kind, code in _STATUSES.items() if isinstance(error, kind)), str(error)
    if request.scope["path"].startswith(API):
        return JSONResponse({"detail": text}, status)
    return views.render(request, "error", status, problem=text)
