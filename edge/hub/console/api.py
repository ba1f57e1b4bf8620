"""The HTTP API. The gate has checked the token."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, UploadFile
from fastapi.responses import Response
from pydantic import AwareDatetime

from edge.core import limits
from edge.core.dates import DateOrder
from edge.core.event import EventType
from edge.core.person import person_id
from edge.core.reasons import Reason
from edge.hub import roll
from edge.hub.console import api_types as types
from edge.hub.console.api_types import PersonRecord, Unsigned, answer, giving
from edge.hub.console.enrolments import Enrolment
from edge.hub.console.history import LAST, Filter, History, newest
from edge.hub.console.importing import Preview
from edge.hub.console.views import PAGE_ROWS, Start
from edge.hub.console.visit import Visiting
from edge.hub.doors import SelfTestResult
from edge.hub.reports import DoorReport, door_reports
from edge.link import protocol

router = APIRouter(prefix="/api")
upload_router = APIRouter(prefix="/api", max_body_size=limits.UPLOAD_BYTES)

Count = Annotated[int, Query(ge=1, le=1000)]


def _filter(
    person: str | None = None,
    terminal: str | None = None,
    event_type: EventType | None = None,
    reason: Reason | None = None,
    since: AwareDatetime | None = None,
    until: AwareDatetime | None = None,
) -> Filter:
    return Filter(person_id(person) if person else None, terminal or None, event_type, reason, since, until)


Wanted = Annotated[Filter, Depends(_filter)]


@router.get("/openapi.json", include_in_schema=False)
def openapi(request: Request) -> Response:
    return answer(types.description(request.app))


@router.get("/people", responses=giving(types.PeopleFound))
def search_people(visit: Visiting, search: str = "", start: Start = 0, count: Count = PAGE_ROWS) -> Response:
    """Those whose name, id or card holds every word, in order of name."""
    found = visit.console.directory.search(visit.store, search, start, count)
    return answer(types.PeopleFound(found.total, list(map(PersonRecord.of, found.members))))


@router.post("/people", responses=giving(PersonRecord))
def add_person(visit: Visiting, body: types.NewPerson) -> Response:
    return answer(PersonRecord.of(visit.amend(body.person, body.texts(), is_new=True)))


@router.get("/people/{person:path}", responses=giving(PersonRecord))
def read_person(visit: Visiting, person: str) -> Response:
    return answer(PersonRecord.of(visit.member(person)))


@router.patch("/people/{person:path}", responses=giving(Unsigned))
def change_person(visit: Visiting, person: str, body: types.Changes) -> Response:
    return answer(Unsigned(visit.unsigned(visit.amend(person, body.texts()).person.id)))


@router.delete("/people/{person:path}", responses=giving(Unsigned))
def erase_person(visit: Visiting, person: str) -> Response:
    return answer(Unsigned(visit.erase(person)))


@upload_router.post("/imports", responses=giving(types.Imported))
def import_people(
    visit: Visiting, table: UploadFile, dry_run: bool = False, date_order: DateOrder | None = None
) -> Response:
    """A CSV file, as `palmgate rules --csv` reads it. Rows with problems are left out, and come first."""
    preview = Preview.of(visit.store, "table", table.file.read(), date_order)
    done = preview.amendments if dry_run else list(roll.amend(visit.store, preview.amendments, visit.by))
    rows = [types.ImportedRow(each.after.id, each.outcome, each.problems) for each in done]
    has_changed = preview.totals["changed"] and not dry_run
    return answer(types.Imported(rows, preview.warnings, visit.unsigned(None) if has_changed else []))


@router.post("/enrolments", responses=giving(Enrolment))
def begin_enrolment(visit: Visiting, body: types.NewEnrolment) -> Response:
    """The person must have a date of consent. Read the enrolment until it is `waiting`, then confirm it."""
    person = visit.member(body.person).person
    return answer(visit.console.enrolments.begin(visit.hub, person, body.terminal, visit.by, replace=body.replace))


@router.get("/enrolments/{enrolment}", responses=giving(Enrolment))
def read_enrolment(visit: Visiting, enrolment: str) -> Response:
    return answer(visit.enrolment(enrolment))


@router.post("/enrolments/{enrolment}/confirm", responses=giving(Enrolment))
def confirm_enrolment(visit: Visiting, enrolment: str) -> Response:
    visit.console.enrolments.confirm(found := visit.enrolment(enrolment), visit.by)
    return answer(found)


@router.delete("/enrolments/{enrolment}", responses=giving(Enrolment))
def cancel_enrolment(visit: Visiting, enrolment: str) -> Response:
    visit.console.enrolments.cancel(visit.hub, found := visit.enrolment(enrolment), visit.by)
    return answer(found)


@router.get("/doors", responses=giving(list[DoorReport]))
def list_doors(visit: Visiting) -> Response:
    return answer(door_reports(visit.hub))


@router.post("/doors")
def pair_door(visit: Visiting, body: types.NewDoor) -> Response:
    """Gives the file for `palmgate pair`, which holds the terminal's keys."""
    return visit.pairing_file(body.terminal, replace=body.replace)


@router.post("/doors/{terminal}/unlock")
def unlock_door(visit: Visiting, terminal: str) -> None:
    """Open it once. 409 if it refuses or does not answer."""
    visit.hub.ask(terminal, protocol.Unlock(), visit.by)


@router.post("/doors/{terminal}/lockdown", responses=giving(Unsigned))
def lock_down_door(visit: Visiting, terminal: str) -> Response:
    """A door that is offline obeys when it is back."""
    return answer(Unsigned([door.name for door in visit.hub.lock_down([terminal], visit.by)]))


@router.post("/doors/{terminal}/release")
def release_door(visit: Visiting, terminal: str) -> None:
    """End its lockdown. 409 if it does not answer, and then it stays in lockdown."""
    list(visit.hub.orders.follow(visit.hub.release(terminal, visit.by)))


@router.post("/doors/{terminal}/selftest", responses=giving(SelfTestResult))
def check_door(visit: Visiting, terminal: str) -> Response:
    visit.hub.ask(terminal, protocol.SelfTest(), visit.by)
    return answer(visit.hub.doors.get(terminal).selftest)


@router.get("/events", responses=giving(History))
def list_events(
    visit: Visiting,
    wanted: Wanted,
    count: Count = PAGE_ROWS,
    before: Annotated[int | None, Query(ge=1, le=LAST)] = None,
) -> Response:
    """Newest first: by arrival with no filter, and by time with one. Pass `older` as `before` for the next page."""
    return answer(newest(visit.store, wanted, count, before))


@router.get("/events.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def export_events(visit: Visiting, wanted: Wanted) -> Response:
    return visit.export(wanted)


@router.get("/trends", responses=giving(types.Quality))
def read_trends(visit: Visiting) -> Response:
    """First-try acceptance and denial reasons for each door, and the people who often need a second try."""
    trends, now, doors = visit.console.trends, datetime.now(UTC), [door.name for door in visit.hub.doors.all()]
    return answer(types.Quality(trends.of(visit.store, doors, now), trends.strugglers(visit.store, now)))
