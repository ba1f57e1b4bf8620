"""Enrolments that the console has begun. A thread follows each, so a page or a program need only ask how it stands."""

import threading
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from edge.core.errors import PalmgateError
from edge.core.person import Person
from edge.gallery.people_service import Receipt
from edge.hub.enrolment import at_door
from edge.hub.hub import Hub
from edge.store.hub.waiting_palms import PalmRequest

if TYPE_CHECKING:
    from edge.gallery.gallery import Gallery

REMEMBERED = 100  # that have ended


@dataclass(slots=True)
class EnrolmentStatus:
    """`waiting` means that the palm is at the hub, and opens nothing until it is confirmed."""

    id: str
    person: str
    terminal: str
    state: Literal["running", "waiting", "confirmed", "cancelled", "failed"] = "running"
    samples: int = 0
    prompts: list[str] = field(default_factory=list)
    problem: str | None = None


class Enrolments:
    """For any thread."""

    def __init__(self, hub: Hub) -> None:
        """`hub` is for its use alone."""
        self._hub = hub
        self._gallery: Gallery | None = None
        self._confirming = threading.Lock()
        self._all: dict[str, EnrolmentStatus] = {}

    def begin(self, hub: Hub, person: Person, door: str, by: str, *, replace: bool) -> EnrolmentStatus:
        if person.consent is None:
            raise PalmgateError("record the date of their consent first")
        self.check_free(hub, door)
        ended = [each.id for each in list(self._all.values()) if each.state != "running"]
        for old in ended[:-REMEMBERED]:
            self._all.pop(old, None)
        with hub.store.database.transaction():
            if hub.store.people.member(person.id) is None:  # confirming would add them again, with no rules
                raise PalmgateError("they have just been removed")
            command = at_door.begin(hub, door, PalmRequest(Person(person.id), replace), by)
        enrolment = self._all[command] = EnrolmentStatus(command, person.id, door)
        threading.Thread(target=self._follow, args=(enrolment, by), name="enrolment", daemon=True).start()
        return enrolment

    def check_free(self, hub: Hub, door: str) -> None:
        if not hub.terminals.get(door).online:
            raise PalmgateError(f"{door} is offline")
        if door in self.running():
            raise PalmgateError(f"{door} is enrolling someone: wait for that, or cancel it")

    def running(self) -> dict[str, EnrolmentStatus]:
        """By door."""
        return {each.terminal: each for each in list(self._all.values()) if each.state == "running"}

    def find(self, hub: Hub, command: str) -> EnrolmentStatus | None:
        """A palm that waits is found after a restart too, and so is one that `hub enroll` took.

        None if it no longer waits and was not decided on here, since a command may have confirmed it.
        """
        known = self._all.get(command)
        has_waited = known is not None and known.state == "waiting"  # read first: the palm may arrive meanwhile
        waiting = {each.command: each for each in hub.store.waiting_palms.all()}.get(command)
        if waiting is not None:
            return self._all.setdefault(
                command, EnrolmentStatus(command, waiting.request.person.id, waiting.door, "waiting")
            )
        return None if has_waited else known

    def cancel(self, hub: Hub, enrolment: EnrolmentStatus, by: str) -> None:
        if enrolment.state == "confirmed":
            raise PalmgateError("nothing was discarded: someone has confirmed that palm already")
        if enrolment.state in ("running", "waiting"):
            enrolment.state = "cancelled"
            with hub.store.database.transaction():
                if any(each.command == enrolment.id for each in hub.store.waiting_palms.all(enrolment.person)):
                    at_door.reject(hub, enrolment.person, by)
                hub.store.waiting_palms.drop(enrolment.id)

    def confirm(self, enrolment: EnrolmentStatus, by: str) -> Receipt:
        """Raises Refusal, and leaves the palm waiting, if it is someone else's."""
        from edge.gallery.gallery import Gallery
        from edge.hub.enrolment.confirmation import confirm

        with self._confirming:
            waiting = [
                each for each in self._hub.store.waiting_palms.all(enrolment.person) if each.command == enrolment.id
            ]
            if not waiting:
                raise PalmgateError("that palm does not wait to be confirmed")
            self._gallery = self._gallery or Gallery(self._hub.store)
            receipt = confirm(self._hub, self._gallery, waiting[0], by)
        enrolment.state = "confirmed"
        return receipt

    def _follow(self, enrolment: EnrolmentStatus, by: str) -> None:
        try:
            with Hub.open(self._hub.folder) as hub:
                for prompt in at_door.prompts(
                    hub, enrolment.terminal, enrolment.id, by, lambda: enrolment.state == "cancelled"
                ):
                    enrolment.prompts.append(prompt.text)
                    enrolment.samples = prompt.samples
        except PalmgateError as error:
            enrolment.problem = str(error)
        if enrolment.state == "running":
            enrolment.state = "failed" if enrolment.problem else "waiting"
