"""How the doors are doing, and orders to them."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from fastapi import HTTPException
from fastapi.responses import Response

from edge.core.commands import SelfTest, Unlock
from edge.core.errors import PalmgateError
from edge.hub.console.context import Context, RequestContext
from edge.hub.console.views import Text, Tick, go, page, pages, tell
from edge.hub.doors import pairing
from edge.hub.doors.commands import DoorFailed
from edge.hub.doors.reports import door_reports
from edge.system.clock import Clock

router = pages()


@router.get("/")
@router.get("/doors")
def doors(context: Context) -> Response:
    return page(
        context,
        "doors",
        doors=door_reports(context.hub),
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
def release(context: Context, door: Text) -> Response:
    with _asking(context, f"Could not end the lockdown at {door}"):
        list(context.hub.commands.follow(context.hub.commands.release(door, context.by)))
        tell(context, f"The lockdown at {door} is over.")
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
    try:
        return context.pairing_file(name.strip(), replace=replace)
    except PalmgateError as error:
        return _pairing(context, name, error)


@router.post("/doors/unpair")
def unpair(context: Context, door: Text) -> Response:
    pairing.remove_terminal(context.hub, door, context.by)
    tell(context, f"Removed {door}. {pairing.erasure_report(context.hub, door)} Restart Mosquitto too.", "warn")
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
        tell(context, f"{failure}: {error}.", "bad")
