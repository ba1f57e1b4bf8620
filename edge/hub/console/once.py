"""A form that is sent twice acts once, and both get its answer.

Each page has a token of its own in its forms, so the same form from a later page acts again.
"""

import asyncio
import hashlib
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request
from fastapi.responses import Response
from fastapi.routing import APIRoute

from edge.hub.console.sessions import Notice, Session

KEEP_SECONDS = 10.0  # after the answer. A click that comes later is meant
_REPEATABLE = ("/demo", "/import", "/site/backup")  # these change nothing, or leave the browser on its page

Handler = Callable[[Request], Coroutine[Any, Any, Response]]


class OnceRoute(APIRoute):
    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def act(request: Request, session: Session, key: bytes) -> tuple[Response, list[Notice]]:
            earlier = list(session.notices)
            try:
                return await handle(request), [each for each in session.notices if each not in earlier]
            finally:
                asyncio.get_running_loop().call_later(KEEP_SECONDS, session.answers.pop, key)

        async def once(request: Request) -> Response:
            if request.method != "POST" or request.scope["path"] in _REPEATABLE or "once" not in await request.form():
                return await handle(request)
            session: Session = request.state.session
            key = hashlib.sha256(ascii((request.scope["path"], (await request.form()).multi_items())).encode()).digest()
            if key not in session.answers:
                session.answers[key] = asyncio.ensure_future(act(request, session, key))
            response, notices = await asyncio.shield(session.answers[key])
            session.notices += [
                each for each in notices if each not in session.notices
            ]  # a lost page may have had them
            return response

        return once
