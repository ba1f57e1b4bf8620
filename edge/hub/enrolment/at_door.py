"""Having a door take a palm. It waits at the hub, and opens nothing, until `confirmation` lets it in."""

from collections.abc import Callable, Iterator
from functools import partial

from msgspec.structs import replace

from edge.core.commands import Cancel, Enrol, Response
from edge.core.reasons import Audit
from edge.hub.doors.commands import DoorFailed
from edge.hub.hub import Hub
from edge.store.hub.waiting_palms import PalmRequest

_NOT_EXPECTED = "the person was removed, or their enrolment begun again"


def begin(hub: Hub, door: str, request: PalmRequest, by: str) -> str:
    """Returns the command's id. An earlier palm that waits is erased, so one confirmation never lets in two."""
    with hub.store.database.transaction():
        planned = hub.people(by).allowed(request.person.id, request.update)
        hub.store.waiting_palms.drop_person(request.person.id)
        command = hub.commands.send(door, Enrol(request.person.id), by)
        hub.store.waiting_palms.expect(command, door, replace(request, before=planned.before))
    return command


def prompts(hub: Hub, door: str, command: str, by: str, is_abandoned: Callable[[], bool]) -> Iterator[Response]:
    """What the door says, until the palm waits here. Raises DoorFailed, and then the door gets its camera back."""
    is_expected = partial(hub.store.waiting_palms.is_expected, command)
    try:
        for response in hub.commands.follow(command, lambda: is_abandoned() or not is_expected()):
            if not is_expected():
                raise DoorFailed(_NOT_EXPECTED)
            if response.text:
                yield response
    except DoorFailed:
        is_given_up = is_abandoned() or is_expected()
        hub.store.waiting_palms.drop(command)
        hub.commands.send(door, Cancel(command), by)
        if is_given_up:
            raise
        raise DoorFailed(_NOT_EXPECTED) from None


def reject(hub: Hub, person: str, by: str) -> None:
    """Erase the palm that waits."""
    with hub.store.database.transaction():
        if hub.store.waiting_palms.drop_person(person):
            hub.store.audit_log.change(Audit.REJECTED, by, person)
