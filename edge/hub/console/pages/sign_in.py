"""Signing in and out, an operator's own password, and API tokens."""

from http import HTTPStatus

from fastapi import APIRouter, Request
from fastapi.responses import Response

from edge.core.errors import PalmgateError
from edge.hub.console.accounts import Operators, Tokens
from edge.hub.console.api_types import answer, description
from edge.hub.console.gate import COOKIE, SIGN_IN
from edge.hub.console.sessions import Throttled, WrongPassword
from edge.hub.console.views import Text, go, page, pages, render, session_of, tell
from edge.hub.console.visit import Visit, Visiting

open_router = APIRouter(include_in_schema=False)  # the gate's check of the origin stands in for a CSRF token
router = pages()


@open_router.get(SIGN_IN)
def sign_in_form(request: Request) -> Response:
    return render(request, "sign_in", name="")


@open_router.post(SIGN_IN)
def sign_in(visit: Visiting, name: Text = "", password: Text = "") -> Response:
    try:
        session = visit.console.sessions.sign_in(visit.store, name.strip(), password, _address(visit))
    except (Throttled, WrongPassword) as error:
        status = HTTPStatus.TOO_MANY_REQUESTS if isinstance(error, Throttled) else HTTPStatus.FORBIDDEN
        return render(visit.request, "sign_in", status, name=name, problem=error)
    response, is_tls = go("/"), visit.request.scope["scheme"] == "https"
    response.set_cookie(COOKIE, session.key, secure=is_tls, httponly=True, samesite="strict")
    return response


@router.post("/sign-out")
def sign_out(visit: Visiting) -> Response:
    visit.console.sessions.sign_out(session_of(visit))
    response = go(SIGN_IN)
    response.delete_cookie(COOKIE)
    return response


@router.get("/account")
def account(visit: Visiting) -> Response:
    return _account(visit)


@router.get("/account/openapi.json")
def openapi(request: Request) -> Response:
    return answer(description(request.app))


@router.post("/account/password")
def change_password(visit: Visiting, current: Text = "", new: Text = "", again: Text = "") -> Response:
    """It signs the operator out everywhere else."""
    session, operators = session_of(visit), Operators(visit.store)
    try:
        if new != again:
            raise PalmgateError("the two new passwords differ")
        visit.console.sessions.check_password(visit.store, session.operator, current, _address(visit))
        operators.set_password(session.operator, new, visit.by)
    except PalmgateError as error:
        return _account(visit, problem=error)
    session.stored_hash = operators.stored_hash(session.operator) or b""
    tell(visit, "Your password is changed.")
    return go("/account")


@router.post("/account/tokens")
def add_token(visit: Visiting, name: Text = "") -> Response:
    try:
        return _account(visit, secret=Tokens(visit.store).add(name.strip(), visit.by, session_of(visit).operator))
    except PalmgateError as error:
        return _account(visit, problem=error)


@router.post("/account/revoke")
def revoke_token(visit: Visiting, name: Text) -> Response:
    Tokens(visit.store).revoke(name, visit.by)
    tell(visit, f"Revoked the token {name}.")
    return go("/account")


def _account(visit: Visit, secret: str | None = None, problem: Exception | None = None) -> Response:
    tokens, operators = Tokens(visit.store).all(), Operators(visit.store).names()
    return page(visit, "account", tokens=tokens, operators=operators, secret=secret, problem=problem)


def _address(visit: Visit) -> str:
    return visit.request.client.host if visit.request.client else ""
