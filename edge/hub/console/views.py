"""Filling templates, and what all pages share. Every value is escaped: no template marks anything safe."""

import hmac
from datetime import datetime
from functools import partial
from http import HTTPStatus
from typing import Annotated
from urllib.parse import urlencode

import jinja2
from fastapi import APIRouter, Depends, Form, HTTPException, Query, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from edge.core import limits
from edge.core.person_text import detail_texts
from edge.core.reasons import REASONS
from edge.core.role import Role
from edge.core.rules import Site
from edge.gallery.people_service import Receipt, waiting_vetoes
from edge.gallery.table_plan import old_and_new
from edge.hub.console.authentication import POLL_HEADER, READS
from edge.hub.console.context import RequestContext
from edge.hub.console.permissions import may
from edge.hub.console.sessions import Session, Tone

PAGE_ROWS = 50

Text = Annotated[str, Form()]
Tick = Annotated[bool, Form()]
Start = Annotated[int, Query(ge=0, lt=2**31)]

_FOR_PAGES = {
    "give --date-order": "say how dates are written",
    "; `palmgate hub terminals` lists them": "",
    "give --column 'THAT HEADING=person'": "enter THAT HEADING=person under your own headings",
    "give --add-erased": "tick that choice",
    "give --lift-suspensions": "tick that choice",
    "give --return-cards": "tick that choice",
}


def link(path: str, **query: object) -> str:
    given = urlencode({key: value for key, value in query.items() if value}, doseq=True)
    return f"{path}?{given}" if given else path


def sentence(message: object) -> str:
    """A message that was written for a command line."""
    text = str(message)
    for before, after in _FOR_PAGES.items():
        text = text.replace(before, after)
    return f"{text[:1].upper()}{text[1:].removesuffix('.')}."


def _words(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _explained(reason: str) -> str:
    return REASONS[reason].explanation if reason in REASONS else reason


def _local(site: Site, time: datetime) -> str:
    try:
        local = site.local(time)
    except (OverflowError, ValueError):  # a door can send any time
        return time.isoformat()
    return f"{local.day} {local:%b %Y, %H:%M:%S}"


templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals |= {"link": link, "limits": limits, "PAGE_ROWS": PAGE_ROWS}
templates.filters |= {"words": _words, "sentence": sentence, "explained": _explained, "texts": detail_texts}
templates.filters |= {"old_and_new": old_and_new}
templates.filters |= {"count": "{:,}".format, "percent": lambda rate: "–" if rate is None else f"{rate:.0%}"}


def session_of(context: RequestContext) -> Session:
    session: Session = context.request.state.session
    return session


def render(request: Request, template: str, status: int = HTTPStatus.OK, **values: object) -> Response:
    session: Session | None = getattr(request.state, "session", None)
    notices: list[tuple[Tone, str]] = []
    if session is not None and POLL_HEADER not in request.headers:
        notices, session.notices = session.notices, []
    common = {
        "session": session,
        "may": partial(may, getattr(request.state, "role", Role.VIEWER)),
        "notices": notices,
        "demo": request.app.state.console.demo,
        "problem": None,
        "unstored": {},
    }
    return HTMLResponse(templates.get_template(f"{template}.html").render(common | values), status)


def page(context: RequestContext, template: str, **values: object) -> Response:
    """With a `problem`, it is a form shown again."""
    status = HTTPStatus.BAD_REQUEST if values.get("problem") else HTTPStatus.OK
    waiting = waiting_vetoes(context.store)
    values = {"unstored": waiting, **values}
    return render(context.request, template, status, local=partial(_local, context.store.site.get()), **values)


def tell(context: RequestContext, text: str, tone: Tone = "good") -> None:
    session_of(context).notices.append((tone, text))


def tell_receipt(context: RequestContext, receipt: Receipt) -> None:
    if doors := ", ".join(door.name for door in receipt.unsigned):
        tell(context, f"These doors have not confirmed it yet, and may still let them in: {doors}.", "warn")
    for warning in receipt.warnings:
        tell(context, sentence(warning), "warn")


def go(path: str, **query: object) -> Response:
    return RedirectResponse(link(path, **query), HTTPStatus.SEE_OTHER)


def pages(max_body_size: int = limits.REQUEST_BYTES) -> APIRouter:
    """A router whose forms must all carry the session's CSRF token."""
    return APIRouter(include_in_schema=False, dependencies=[Depends(_check_csrf)], max_body_size=max_body_size)


async def _check_csrf(request: Request) -> None:
    if request.method not in READS:
        given = str((await request.form()).get("csrf", ""))
        if not hmac.compare_digest(given.encode(errors="replace"), request.state.session.csrf.encode()):
            raise HTTPException(HTTPStatus.FORBIDDEN, "that form is out of date: load the page again")
