"""How the doors are doing, and orders to them."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from fastapi import HTTPException
from fastapi.responses import Response

from edge.core.errors import PalmgateError
from edge.hub import setup
from edge.hub.console.views import Text, Tick, go, page, pages, tell
from edge.hub.console.visit import Visit, Visiting
from edge.hub.orders import DoorFailed
from edge.hub.reports import door_reports
from edge.link import protocol

router = pages()


@router.get("/")
@router.get("/doors")
def doors(visit: Visiting) -> Response:
    return page(visit, "doors", doors=door_reports(visit.hub), has_time=visit.console.has_time())


@router.post("/doors/unlock")
def unlock(visit: Visiting, door: Text) -> Response:
    with _asking(visit, f"Could not unlock {door}"):
        visit.hub.ask(door, protocol.Unlock(), visit.by)
        tell(visit, f"Unlocked {door}.")
    return go("/doors")


@router.post("/doors/lockdown")
def lock_down(visit: Visiting, door: Text = "", everywhere: Tick = False) -> Response:
    names = [each.name for each in visit.hub.doors.all()] if everywhere else [door]
    unsigned = [each.name for each in visit.hub.lock_down(names, visit.by)]
    if signed := [name for name in names if name not in unsigned]:
        tell(visit, f"In lockdown: {', '.join(signed)}.")
    if unsigned:
        tell(visit, f"Not in lockdown yet, but will be on hearing from the hub: {', '.join(unsigned)}.", "warn")
    return go("/doors")


@router.post("/doors/release")
def release(visit: Visiting, door: Text) -> Response:
    with _asking(visit, f"Could not end the lockdown at {door}"):
        list(visit.hub.orders.follow(visit.hub.release(door, visit.by)))
        tell(visit, f"The lockdown at {door} is over.")
    return go("/doors")


@router.post("/doors/selftest")
def selftest(visit: Visiting, door: Text) -> Response:
    with _asking(visit, f"Could not test {door}"):
        checks = visit.hub.ask(door, protocol.SelfTest(), visit.by)[-1].checks
        has_failed = any(check.outcome == "failed" for check in checks)
        tell(visit, f"The self-test at {door} {'failed' if has_failed else 'passed'}.", "bad" if has_failed else "good")
    return go("/doors")


@router.get("/doors/pair")
def pair_form(visit: Visiting) -> Response:
    return _pairing(visit, "")


@router.post("/doors/pair")
def pair(visit: Visiting, name: Text = "", replace: Tick = False) -> Response:
    try:
        return visit.pairing_file(name.strip(), replace=replace)
    except PalmgateError as error:
        return _pairing(visit, name, error)


@router.post("/doors/unpair")
def unpair(visit: Visiting, door: Text) -> Response:
    setup.remove_terminal(visit.hub, door, visit.by)
    tell(visit, f"Removed {door}. It keeps the people it has, so take it off its door. Restart Mosquitto too.", "warn")
    return go("/doors")


@router.post("/demo")
def show_hand(visit: Visiting, hand: Text, door: Text) -> Response:
    stage = visit.console.stage
    if stage is None or hand not in stage.hands or door not in stage.doors:
        raise HTTPException(HTTPStatus.NOT_FOUND)
    stage.show(hand, door)
    return Response(status_code=HTTPStatus.NO_CONTENT)  # so the browser stays on its page


def _pairing(visit: Visit, name: str, problem: Exception | None = None) -> Response:
    return page(visit, "pair", name=name, doors=[door.name for door in visit.hub.doors.all()], problem=problem)


@contextmanager
def _asking(visit: Visit, failure: str) -> Iterator[None]:
    try:
        yield
    except DoorFailed as error:
        tell(visit, f"{failure}: {error}.", "bad")
