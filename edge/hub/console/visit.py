"""One request: its caller, its own connection to the store, and what both pages and the API do with them."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from http import HTTPStatus
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.responses import Response, StreamingResponse

from edge.core.details import parse_detail
from edge.core.errors import PalmgateError
from edge.core.export import event_table
from edge.core.person import person_id
from edge.gallery.amendments import preview
from edge.gallery.people import Member
from edge.gallery.store import Store
from edge.hub import roll, setup
from edge.hub.console.console import Console
from edge.hub.console.enrolments import Enrolment
from edge.hub.console.history import Filter
from edge.hub.hub import Hub


@dataclass(frozen=True, slots=True)
class Visit:
    request: Request
    console: Console
    hub: Hub

    @property
    def store(self) -> Store:
        return self.hub.store

    @property
    def by(self) -> str:
        return str(self.request.state.by)

    def member(self, person: str) -> Member:
        member = self.store.people.member(person_id(person))
        if member is None:
            raise HTTPException(HTTPStatus.NOT_FOUND, f"there is nobody with the id {person}")
        return member

    def enrolment(self, command: str) -> Enrolment:
        enrolment = self.console.enrolments.find(self.hub, command)
        if enrolment is None:
            raise HTTPException(HTTPStatus.NOT_FOUND, "that enrolment is over, or was decided on elsewhere")
        return enrolment

    def amend(self, person: str, texts: Mapping[str, str], *, is_new: bool = False) -> Member:
        """Set the fields given, which are spelt as for `palmgate rules`."""
        changes = {field: _parsed(field, text) for field, text in texts.items()}
        person = person_id(person) if is_new else self.member(person).person.id
        holders = self.console.directory.holders(self.store, str(changes["card"])) if changes.get("card") else []
        amendment = preview(self.store, person, changes, holders)
        with self.store.database.transaction():
            if is_new and self.store.people.member(person):
                raise PalmgateError(f"somebody has the id {person} already")
            if not is_new and amendment.before is None:
                amendment.refuse("they have just been removed")
            (amendment,) = roll.amend(self.store, [amendment], self.by)
        if amendment.problems:
            raise PalmgateError("; ".join(amendment.problems))
        return self.member(person)

    def erase(self, person: str) -> list[str]:
        """Returns what `unsigned` does."""
        if not roll.erase(self.store, person_id(person), self.by):
            raise HTTPException(HTTPStatus.NOT_FOUND, f"there is nobody with the id {person}")
        return self.unsigned(person_id(person))

    def unsigned(self, person: str | None) -> list[str]:
        """The doors that may not yet know of a loss of access."""
        return [door.name for door in self.hub.unsigned(person)]

    def pairing_file(self, name: str, *, replace: bool) -> Response:
        if not replace and self.hub.doors.find(name):
            raise PalmgateError(f"{name} is paired already; choose to replace its terminal, or give another name")
        content = setup.pairing_file(setup.add_terminal(self.hub, name, self.by, replace=replace))
        return Response(content, media_type="application/json", headers=_download("pairing.json"))

    def export(self, wanted: Filter) -> Response:
        def pieces() -> Iterator[str]:
            yield "\N{ZERO WIDTH NO-BREAK SPACE}"  # by which a spreadsheet knows UTF-8
            with Store(self.console.folder, read_only=True) as store:
                yield from event_table(store.events.read(**asdict(wanted)))

        return StreamingResponse(pieces(), media_type="text/csv", headers=_download("events.csv"))


def _parsed(field: str, text: str) -> object:
    try:
        return parse_detail(field, text)
    except PalmgateError as error:
        raise PalmgateError(f"{field.replace('_', ' ')}: {error}") from error


def _download(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}


def _begin(request: Request) -> Iterator[Visit]:
    console: Console = request.app.state.console
    with Hub.open(console.folder) as hub:
        yield Visit(request, console, hub)


Visiting = Annotated[Visit, Depends(_begin, scope="function")]
