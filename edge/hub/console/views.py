"""Filling templates, and what all pages share. Every value is escaped: no template marks anything safe."""

import hmac
import re
import secrets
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
from edge.core.role import Role
from edge.core.rules import Site
from edge.gallery.people_service import Receipt, waiting_vetoes
from edge.gallery.table_plan import old_and_new
from edge.hub.console.authentication import POLL_HEADER, READS
from edge.hub.console.context import RequestContext
from edge.hub.console.once import OnceRoute
from edge.hub.console.permissions import may
from edge.hub.console.sessions import Session, Tone
from edge.hub.console.wording import advice, detail, explained, sentence, words
from edge.store.hub.revisions import NARROWINGS, URGENT

PAGE_ROWS = 50

Text = Annotated[str, Form()]
Tick = Annotated[bool, Form()]
Start = Annotated[int, Query(ge=0, lt=2**31)]


def link(path: str, **query: object) -> str:
    given = urlencode({key: value for key, value in query.items() if value}, doseq=True)
    return f"{path}?{given}" if given else path


def _local(site: Site, time: datetime) -> str:
    local = site.shown(time)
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
templates.filters |= {"words": words, "sentence": sentence, "explained": explained, "texts": detail_texts}
templates.filters |= {"old_and_new": old_and_new, "detail": detail, "advice": advice}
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
        "once": request.headers.get(POLL_HEADER) or secrets.token_hex(8),  # a refresh keeps its page's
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
    unsigned = [door.name for door in receipt.unsigned]
    signed = [door.name for door in context.store.terminals.all() if door.name not in unsigned]
    was_asked = max(map(context.store.revisions.last_statement, (URGENT, NARROWINGS))) > context.revision
    if receipt.takes_access and was_asked and signed:  # with nothing to sign for, even an absent door is not unsigned
        tell(context, f"Confirmed by: {', '.join(signed)}.")
    if doors := ", ".join(unsigned):
        tell(context, f"These doors have not confirmed it yet, and may still let them in: {doors}.", "warn")
    for warning in receipt.warnings:
        tell(context, sentence(_with_names(warning, receipt)), "warn")


def _with_names(warning: str, receipt: Receipt) -> str:
    """A warning about one person calls them by their id."""
    person = receipt.changes[0].after if len(receipt.changes) == 1 else None
    if person and person.name:
        return re.sub(rf"(?<=(?: to| of|for) ){re.escape(person.id)}(?=[ ,.])", lambda _: person.name, warning, count=1)
    return warning


def go(path: str, **query: object) -> Response:
    return RedirectResponse(link(path, **query), HTTPStatus.SEE_OTHER)


def pages(max_body_size: int = limits.REQUEST_BYTES) -> APIRouter:
    """A router whose forms must all carry the session's CSRF token."""
    return APIRouter(
        include_in_schema=False, route_class=OnceRoute, dependencies=[Depends(_check_csrf)], max_body_size=max_body_size
    )


async def _check_csrf(request: Request) -> None:
    if request.method not in READS:
        given = str((await request.form()).get("csrf", ""))
        if not hmac.compare_digest(given.encode(errors="replace"), request.state.session.csrf.encode()):
            raise HTTPException(HTTPStatus.FORBIDDEN, "that form is out of date: load the page again")
