"""A form that is sent twice acts once, and both get its answer.

Each page has a token of its own in its forms, so the same form from a later page acts again. So does a form whose
answer is older than the hub's latest change, which may have undone it: a second Lock down must never be swallowed.
"""

import asyncio
import hashlib
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from fastapi import Request
from fastapi.responses import Response
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool

from edge.core import limits
from edge.core.errors import StoreFault
from edge.hub.console.sessions import Answer, Session
from edge.store.event_log import EventFilter
from edge.store.hub.audit_log import HUB_NAME
from edge.store.hub.event_search import newest
from edge.store.store import Store

KEEP_SECONDS = 10.0  # after the answer. A click that comes later is meant
FORM_FIELDS = 4 * limits.DOORS_A_PERSON
_REPEATABLE = ("/demo", "/import", "/site/backup")  # these change nothing, or leave the browser on its page

Handler = Callable[[Request], Coroutine[Any, Any, Response]]


class OnceRoute(APIRoute):
    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def act(request: Request, session: Session, key: bytes) -> Answer:
            earlier, own, keep_seconds = list(session.notices), asyncio.current_task(), 0.0

            def forget() -> None:
                if session.answers.get(key) is own:
                    del session.answers[key]

            try:
                response = await handle(request)
                notices, keep_seconds = [each for each in session.notices if each not in earlier], KEEP_SECONDS
                return Answer(response, notices, await run_in_threadpool(_latest_change, request))
            finally:
                asyncio.get_running_loop().call_later(keep_seconds, forget)

        async def once(request: Request) -> Response:
            if request.method != "POST" or request.scope["path"] in _REPEATABLE:
                return await handle(request)
            form = await request.form(max_fields=FORM_FIELDS, max_files=1)  # the first reading's limits are what count
            if "once" not in form:
                return await handle(request)
            session: Session = request.state.session
            key = hashlib.sha256(ascii((request.scope["path"], form.multi_items())).encode()).digest()
            if (first := session.answers.get(key)) and first.done() and not first.exception():
                is_outdated = first.result().latest_change != await run_in_threadpool(_latest_change, request)
                if is_outdated and session.answers.get(key) is first:
                    del session.answers[key]
            if key not in session.answers:
                session.answers[key] = asyncio.ensure_future(act(request, session, key))
            answer = await asyncio.shield(session.answers[key])
            lost = [each for each in answer.notices if each not in session.notices]  # with a page that nobody saw
            session.notices += lost
            return answer.response

        return once


def _latest_change(request: Request) -> object:
    """In the hub's own log, whoever made it. If that cannot be read, it equals no other."""
    with suppress(OSError, StoreFault), Store(request.app.state.console.folder, read_only=True) as store:
        return [event.id for event in newest(store, EventFilter(None, HUB_NAME), 1).events]
    return object()
