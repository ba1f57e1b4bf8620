"""Signing in and out, an operator's own password, and API tokens."""

import re
from http import HTTPStatus
from typing import Annotated
from urllib.parse import unquote

from fastapi import APIRouter, Form, Request
from fastapi.responses import Response

from edge.core.errors import PalmgateError
from edge.core.role import Role
from edge.hub.console.accounts import AccountService
from edge.hub.console.api_types import answer, description
from edge.hub.console.authentication import COOKIE, NEXT_COOKIE, SIGN_IN, UNSENT_COOKIE
from edge.hub.console.context import Context, RequestContext
from edge.hub.console.sessions import Throttled, WrongPassword, device_cookie
from edge.hub.console.views import Text, go, page, pages, render, session_of, tell

_OWN_PAGE = re.compile(r"(/[a-z]+)+(\?[!-~]*)?")
DEVICE_COOKIE = "palmgate_device"
DEVICE_SECONDS = 400 * 86_400  # the longest that browsers allow

open_router = APIRouter(include_in_schema=False)  # `Authentication`'s check of the origin stands in for a CSRF token
router = pages()


@open_router.get(SIGN_IN)
def sign_in_form(request: Request) -> Response:
    return render(request, "sign_in", name="")


@open_router.post(SIGN_IN)
def sign_in(context: Context, name: Text = "", password: Text = "") -> Response:
    try:
        session = context.console.sessions.sign_in(
            context.store, name.strip(), password, _address(context), _device(context)
        )
    except (Throttled, WrongPassword) as error:
        status = HTTPStatus.TOO_MANY_REQUESTS if isinstance(error, Throttled) else HTTPStatus.FORBIDDEN
        return render(context.request, "sign_in", status, name=name, problem=error)
    cookies, is_tls = context.request.cookies, context.request.scope["scheme"] == "https"
    asked = unquote(cookies.get(NEXT_COOKIE, ""))
    response = go(asked if _OWN_PAGE.fullmatch(asked) else "/")
    if UNSENT_COOKIE in cookies:
        session.notices.append(("warn", "You had been signed out, so your last form was not sent. Do that again."))
    response.set_cookie(COOKIE, session.key, secure=is_tls, httponly=True, samesite="strict")
    device = device_cookie(session.stored_hash)
    response.set_cookie(DEVICE_COOKIE, device, DEVICE_SECONDS, secure=is_tls, httponly=True, samesite="strict")
    for cookie in {NEXT_COOKIE, UNSENT_COOKIE}.intersection(cookies):
        response.delete_cookie(cookie)
    return response


@router.post("/sign-out")
def sign_out(context: Context) -> Response:
    context.console.sessions.sign_out(session_of(context))
    response = go(SIGN_IN)
    response.delete_cookie(COOKIE)
    return response


@router.get("/account")
def account(context: Context) -> Response:
    return _account(context)


@router.get("/account/openapi.json")
def openapi(request: Request) -> Response:
    return answer(description(request.app))


@router.post("/account/password")
def change_password(context: Context, current: Text = "", new: Text = "", again: Text = "") -> Response:
    """It signs the operator out everywhere else."""
    session = session_of(context)
    try:
        if new != again:
            raise PalmgateError("the two new passwords differ")
        context.console.sessions.check_password(
            context.store, session.operator, current, _address(context), _device(context)
        )
        AccountService(context.store, context.by).set_password(session.operator, new)
    except PalmgateError as error:
        return _account(context, problem=error)
    session.stored_hash = context.store.accounts.password_hash(session.operator) or b""
    tell(context, "Your password is changed.")
    return go("/account")


@router.post("/account/tokens")
def add_token(context: Context, name: Text = "", role: Annotated[Role, Form()] = Role.VIEWER) -> Response:
    try:
        secret = AccountService(context.store, context.by).add_token(name.strip(), session_of(context).operator, role)
        return _account(context, secret)
    except PalmgateError as error:
        return _account(context, problem=error)


@router.post("/account/revoke")
def revoke_token(context: Context, name: Text) -> Response:
    AccountService(context.store, context.by).revoke_token(name)
    tell(context, f"Revoked the token {name}.")
    return go("/account")


def _account(context: RequestContext, secret: str | None = None, problem: Exception | None = None) -> Response:
    accounts = context.store.accounts
    tokens, operators = accounts.tokens(), {name: accounts.role(name) for name in accounts.operators()}
    return page(
        context, "account", tokens=tokens, operators=operators, roles=list(Role), secret=secret, problem=problem
    )


def _address(context: RequestContext) -> str:
    return context.request.client.host if context.request.client else ""


def _device(context: RequestContext) -> str:
    return context.request.cookies.get(DEVICE_COOKIE, "")
