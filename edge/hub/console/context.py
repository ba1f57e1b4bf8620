"""One request: its caller, its own connection to the store, and what both pages and the API do with them."""

import secrets
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from itertools import chain
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.responses import Response, StreamingResponse

from edge.core.errors import PalmgateError
from edge.core.event_table import event_table
from edge.core.person import person_id
from edge.core.reasons import Audit
from edge.gallery.names import named_table
from edge.gallery.people_service import NoSuchPerson, PeopleService
from edge.hub.console.console import Console
from edge.hub.console.enrolments import EnrolmentStatus
from edge.hub.doors import pairing
from edge.hub.hub import Hub
from edge.store.backup.archive import PIECE_BYTES
from edge.store.backup.save import save
from edge.store.event_log import EventFilter
from edge.store.people import Member
from edge.store.store import Store


@dataclass(frozen=True, slots=True)
class RequestContext:
    request: Request
    console: Console
    hub: Hub
    revision: int  # the latest when the request began

    @property
    def store(self) -> Store:
        return self.hub.store

    @property
    def by(self) -> str:
        return str(self.request.state.by)

    @property
    def people(self) -> PeopleService:
        return self.hub.people(self.by)

    def member(self, person: str) -> Member:
        member = self.store.people.member(person_id(person))
        if member is None:
            raise NoSuchPerson(person)
        return member

    def enrolment(self, command: str) -> EnrolmentStatus:
        enrolment = self.console.enrolments.find(self.hub, command)
        if enrolment is None:
            raise HTTPException(HTTPStatus.NOT_FOUND, "that enrolment is over, or was decided on elsewhere")
        return enrolment

    def pair(self, name: str, *, replace: bool) -> bytes:
        """Returns the pairing file."""
        if not replace and self.hub.terminals.find(name):
            raise PalmgateError(f"{name} is paired already; choose to replace its terminal, or give another name")
        return pairing.pairing_file(pairing.add_terminal(self.hub, name, self.by, replace=replace))

    def backup(self, passphrase: str) -> Response:
        """The file has lost its name before it is sent, so it cannot be left behind."""
        folder = self.console.folder
        target = folder.path / f"download-{secrets.token_hex(8)}.new"
        try:
            save(folder, self.console.config_file, target, passphrase, self.people.here())
            file = target.open("rb")
        finally:
            target.unlink(missing_ok=True)
        self.store.audit_log.change(Audit.BACKUP_DOWNLOADED, self.by)

        def pieces() -> Iterator[bytes]:
            with file:
                yield from iter(partial(file.read, PIECE_BYTES), b"")

        name = f"palmgate-{self.store.site.today()}.backup"
        return StreamingResponse(pieces(), media_type="application/octet-stream", headers=download(name))

    def export(self, wanted: EventFilter, *, with_names: bool) -> Response:
        def pieces() -> Iterator[str]:
            with Store(self.console.folder, read_only=True) as store:
                yield from (partial(named_table, store) if with_names else event_table)(store.events.read(wanted))

        return table_download("events.csv", pieces())


def table_download(name: str, pieces: Iterable[str]) -> Response:
    mark = "\N{ZERO WIDTH NO-BREAK SPACE}"  # by which a spreadsheet knows UTF-8
    return StreamingResponse(chain([mark], pieces), media_type="text/csv", headers=download(name))


def pairing_download(content: bytes) -> Response:
    return Response(content, media_type="application/json", headers=download("pairing.json"))


def download(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}


def _begin(request: Request) -> Iterator[RequestContext]:
    console: Console = request.app.state.console
    with Hub.open(console.folder, console.config) as hub:
        yield RequestContext(request, console, hub, hub.store.revisions.latest())


Context = Annotated[RequestContext, Depends(_begin, scope="function")]
