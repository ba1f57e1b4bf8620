"""Enrolments that the console has begun. A thread follows each, so a page or a program need only ask how it stands."""

import threading
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from edge.core.errors import PalmgateError
from edge.core.person import Person
from edge.core.state import StateFolder
from edge.hub import roll
from edge.hub.hub import Hub
from edge.hub.newcomers import Request

if TYPE_CHECKING:
    from edge.hub.intake import Intake

REMEMBERED = 100  # that have ended
_SAMPLE_TAKEN = "Got it."  # how a door's prompt begins after each sample


@dataclass(slots=True)
class Enrolment:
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

    def __init__(self, folder: StateFolder, hub: Hub) -> None:
        """`hub` is for its use alone."""
        self._folder = folder
        self._hub = hub
        self._intake: Intake | None = None
        self._confirming = threading.Lock()
        self._all: dict[str, Enrolment] = {}

    def begin(self, hub: Hub, person: Person, door: str, by: str, *, replace: bool) -> Enrolment:
        if person.consent is None:
            raise PalmgateError("record the date of their consent first")
        if not hub.doors.get(door).online:
            raise PalmgateError(f"{door} is offline")
        ended = [each.id for each in list(self._all.values()) if each.state != "running"]
        for old in ended[:-REMEMBERED]:
            self._all.pop(old, None)
        with hub.store.database.transaction():
            if hub.store.people.member(person.id) is None:  # confirming would add them again, with no rules
                raise PalmgateError("they have just been removed")
            command = hub.enrol(door, Request(Person(person.id), replace), by)
        enrolment = self._all[command] = Enrolment(command, person.id, door)
        threading.Thread(target=self._follow, args=(enrolment, by), name="enrolment", daemon=True).start()
        return enrolment

    def find(self, hub: Hub, command: str) -> Enrolment | None:
        """A palm that waits is found after a restart too, and so is one that `hub enroll` took.

        None if it no longer waits and was not decided on here, since a command may have confirmed it.
        """
        known = self._all.get(command)
        has_waited = known is not None and known.state == "waiting"  # read first: the palm may arrive meanwhile
        waiting = {each.command: each for each in hub.newcomers.waiting()}.get(command)
        if waiting is not None:
            return self._all.setdefault(command, Enrolment(command, waiting.request.person.id, waiting.door, "waiting"))
        return None if has_waited else known

    def cancel(self, hub: Hub, enrolment: Enrolment, by: str) -> None:
        if enrolment.state in ("running", "waiting"):
            enrolment.state = "cancelled"
            with hub.store.database.transaction():
                if any(each.command == enrolment.id for each in hub.newcomers.waiting(enrolment.person)):
                    roll.reject(hub.store, enrolment.person, by)
                hub.newcomers.drop(enrolment.id)

    def confirm(self, enrolment: Enrolment, by: str) -> None:
        """Raises Refusal, and leaves the palm waiting, if it is someone else's."""
        from edge.hub.intake import Intake

        with self._confirming:
            waiting = [each for each in self._hub.newcomers.waiting(enrolment.person) if each.command == enrolment.id]
            if not waiting:
                raise PalmgateError("that palm does not wait to be confirmed")
            self._intake = self._intake or Intake(self._hub)
            self._intake.confirm(waiting[0], by)
        enrolment.state = "confirmed"

    def _follow(self, enrolment: Enrolment, by: str) -> None:
        try:
            with Hub.open(self._folder) as hub:
                for prompt in hub.prompts(enrolment.terminal, enrolment.id, by, lambda: enrolment.state == "cancelled"):
                    enrolment.prompts.append(prompt)
                    enrolment.samples += prompt.startswith(_SAMPLE_TAKEN)
        except PalmgateError as error:
            enrolment.problem = str(error)
        if enrolment.state == "running":
            enrolment.state = "failed" if enrolment.problem else "waiting"
