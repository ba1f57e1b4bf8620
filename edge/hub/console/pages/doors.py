"""How the doors are doing, and orders to them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from fastapi import HTTPException
from fastapi.responses import Response

from edge.core.commands import SelfTest, Unlock
from edge.core.errors import PalmgateError
from edge.hub.console.context import Context, RequestContext, pairing_download
from edge.hub.console.views import Text, Tick, go, page, pages, session_of, tell
from edge.hub.console.wording import sentence
from edge.hub.doors import pairing
from edge.hub.doors.commands import DoorFailed
from edge.hub.doors.reports import door_reports
from edge.system.clock import Clock

PAIRING_SECONDS = 600.0  # for which the file can be fetched

router = pages()


@router.get("/")
@router.get("/doors")
def doors(context: Context) -> Response:
    return page(
        context,
        "doors",
        doors=door_reports(context.hub),
        enrolling=context.console.enrolments.running(),
        has_time=Clock(context.hub.config, context.hub.folder, read_only=True).stamp().clock_trusted,
    )


@router.post("/doors/unlock")
def unlock(context: Context, door: Text) -> Response:
    with _asking(context, f"Could not unlock {door}"):
        context.hub.commands.ask(door, Unlock(), context.by)
        tell(context, f"Unlocked {door}.")
    return go("/doors")


@router.post("/doors/lockdown")
def lock_down(context: Context, door: Text = "", everywhere: Tick = False) -> Response:
    names = [each.name for each in context.hub.terminals.all()] if everywhere else [door]
    unsigned = [each.name for each in context.hub.commands.lock_down(names, context.by)]
    if signed := [name for name in names if name not in unsigned]:
        tell(context, f"In lockdown: {', '.join(signed)}.")
    if unsigned:
        tell(context, f"Not in lockdown yet, but will be on hearing from the hub: {', '.join(unsigned)}.", "warn")
    return go("/doors")


@router.post("/doors/release")
def release(context: Context, door: Text = "", everywhere: Tick = False) -> Response:
    locked = [each.terminal for each in door_reports(context.hub) if each.lockdown or each.lockdown_ordered]
    commands = {name: context.hub.commands.release(name, context.by) for name in (locked if everywhere else [door])}
    for name, command in commands.items():
        withdrawn = f"The order to lock down {name} is withdrawn, but a lockdown that it is in goes on"
        with _asking(context, withdrawn):
            list(context.hub.commands.follow(command))
            tell(context, f"The lockdown at {name} is over.")
    return go("/doors")


@router.post("/doors/selftest")
def selftest(context: Context, door: Text) -> Response:
    with _asking(context, f"Could not test {door}"):
        checks = context.hub.commands.ask(door, SelfTest(), context.by)[-1].checks
        has_failed = any(check.outcome == "failed" for check in checks)
        tell(
            context, f"The self-test at {door} {'failed' if has_failed else 'passed'}.", "bad" if has_failed else "good"
        )
    return go("/doors")


@router.get("/doors/pair")
def pair_form(context: Context) -> Response:
    return _pairing(context, "")


@router.post("/doors/pair")
def pair(context: Context, name: Text = "", replace: Tick = False) -> Response:
    name, known = name.strip(), [door.name.casefold() for door in context.hub.terminals.all()]
    try:
        if replace and name.casefold() not in known:
            raise PalmgateError(f"no door is named {name}, so there is no terminal to replace")
        session_of(context).pairing = name, context.pair(name, replace=replace), time.monotonic() + PAIRING_SECONDS
    except PalmgateError as error:
        return _pairing(context, name, error)
    tell(context, f"Paired {name}.{' Its old terminal is shut out.' if replace else ''}")
    if lockdown := pairing.inherited_lockdown(context.hub, name):
        tell(context, lockdown, "warn")
    return go("/doors/pair")


@router.get("/doors/pair/file")
def pairing_file(context: Context) -> Response:
    if (made := session_of(context).pairing) is None:
        return _pairing(context, "", PalmgateError("that file has gone: pair the door again, and replace its terminal"))
    return pairing_download(made[1])


@router.post("/doors/unpair")
def unpair(context: Context, door: Text) -> Response:
    pairing.remove_terminal(context.hub, door, context.by)
    session = session_of(context)
    if session.pairing and session.pairing[0] == door:
        session.pairing = None
    tell(
        context,
        f"Removed {door}. {pairing.erasure_report(context.hub, door)} Restart the hub's broker too.",
        "warn",
    )
    return go("/doors")


@router.post("/demo")
def show_hand(context: Context, hand: Text, door: Text) -> Response:
    demo = context.console.demo
    if demo is None or hand not in demo.hands or door not in demo.doors:
        raise HTTPException(HTTPStatus.NOT_FOUND)
    demo.show(hand, door)
    return Response(status_code=HTTPStatus.NO_CONTENT)  # so the browser stays on its page


def _pairing(context: RequestContext, name: str, problem: Exception | None = None) -> Response:
    return page(context, "pair", name=name, doors=[door.name for door in context.hub.terminals.all()], problem=problem)


@contextmanager
def _asking(context: RequestContext, failure: str) -> Iterator[None]:
    try:
        yield
    except DoorFailed as error:
        tell(context, sentence(f"{failure}: {error}"), "bad")
