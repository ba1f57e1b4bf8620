"""The HTTP API. `Authentication` has checked the token."""

from datetime import UTC, datetime
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request, UploadFile
from fastapi.responses import Response
from pydantic import AwareDatetime

from edge.core import limits
from edge.core.commands import SelfTest, Unlock
from edge.core.dates import DateOrder
from edge.core.event import EventType
from edge.core.person import person_id
from edge.core.reasons import REASONS
from edge.gallery.people_service import Receipt
from edge.gallery.table_plan import MayRestore
from edge.hub.console import api_types as types
from edge.hub.console.api_types import Done, PersonRecord, answer, giving
from edge.hub.console.context import Context, pairing_download
from edge.hub.console.enrolments import EnrolmentStatus
from edge.hub.console.import_preview import Preview
from edge.hub.console.views import PAGE_ROWS, Start
from edge.hub.doors.reports import DoorReport, door_reports
from edge.store.event_log import EventFilter
from edge.store.hub.event_search import LAST, EventPage, newest
from edge.store.hub.terminals import SelfTestResult

router = APIRouter(prefix="/api")
upload_router = APIRouter(prefix="/api", max_body_size=limits.UPLOAD_BYTES)

Count = Annotated[int, Query(ge=1, le=1000)]


def _filter(
    person: str | None = None,
    terminal: str | None = None,
    event_type: EventType | None = None,
    reason: Annotated[str | None, Query(json_schema_extra={"enum": sorted(REASONS)})] = None,
    since: AwareDatetime | None = None,
    until: AwareDatetime | None = None,
) -> EventFilter:
    if reason is not None and reason not in REASONS:
        raise HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, f"{reason!r} is not a reason")
    person = person_id(person) if person else None
    return EventFilter(person, terminal or None, event_type, REASONS.get(reason or ""), since, until)


Wanted = Annotated[EventFilter, Depends(_filter)]


@router.get("/openapi.json", include_in_schema=False)
def openapi(request: Request) -> Response:
    return answer(types.description(request.app))


@router.get("/people", responses=giving(types.PeopleFound))
def search_people(context: Context, search: str = "", start: Start = 0, count: Count = PAGE_ROWS) -> Response:
    """Those whose name, id or card holds every word, in order of name."""
    found = context.console.people_search.search(context.store, search, start, count)
    return answer(types.PeopleFound(found.total, list(map(PersonRecord.of, found.members))))


@router.post("/people", responses=giving(PersonRecord))
def add_person(context: Context, body: types.NewPerson) -> Response:
    receipt = context.people.add(person_id(body.person), body.update())
    return answer(PersonRecord.of(context.member(body.person), receipt.warnings))


@router.get("/people/{person:path}", responses=giving(PersonRecord))
def read_person(context: Context, person: str) -> Response:
    return answer(PersonRecord.of(context.member(person)))


@router.patch("/people/{person:path}", responses=giving(Done))
def change_person(context: Context, person: str, body: types.Changes) -> Response:
    return answer(Done.of(context.people.change(person_id(person), body.update())))


@router.delete("/people/{person:path}", responses=giving(Done))
def erase_person(context: Context, person: str) -> Response:
    return answer(Done.of(context.people.erase(person_id(person))))


@upload_router.post("/imports", responses=giving(types.Imported))
def import_people(
    context: Context,
    table: UploadFile,
    dry_run: bool = False,
    date_order: DateOrder | None = None,
    add_erased: bool = False,
    lift_suspensions: bool = False,
    return_cards: bool = False,
    suspend_missing: bool = False,
    column: Annotated[list[str] | None, Query(examples=[["Badge No=card"]])] = None,
) -> Response:
    """A CSV or .xlsx file, as `palmgate rules --csv` reads it. Rows with problems are left out, and come first."""
    preview = Preview.of(
        context.people,
        table,
        date_order,
        MayRestore(lift_suspensions, add_erased, return_cards),
        column or (),
        suspend_missing=suspend_missing,
    )
    receipt = Receipt(preview.changes) if dry_run else preview.carry_out(context.people)
    rows = list(map(types.ImportedRow.of, receipt.changes))
    warnings = list(dict.fromkeys([*preview.warnings, *receipt.warnings]))
    return answer(types.Imported(rows, warnings, [door.name for door in receipt.unsigned]))


@router.post("/enrolments", responses=giving(EnrolmentStatus))
def begin_enrolment(context: Context, body: types.NewEnrolment) -> Response:
    """The person must have a date of consent. Read the enrolment until it is `waiting`, then confirm it."""
    person = context.member(body.person).person
    return answer(
        context.console.enrolments.begin(context.hub, person, body.terminal, context.by, replace=body.replace)
    )


@router.get("/enrolments/{enrolment}", responses=giving(EnrolmentStatus))
def read_enrolment(context: Context, enrolment: str) -> Response:
    return answer(context.enrolment(enrolment))


@router.post("/enrolments/{enrolment}/confirm", responses=giving(EnrolmentStatus))
def confirm_enrolment(context: Context, enrolment: str) -> Response:
    context.console.enrolments.confirm(found := context.enrolment(enrolment), context.by)
    return answer(found)


@router.delete("/enrolments/{enrolment}", responses=giving(EnrolmentStatus))
def cancel_enrolment(context: Context, enrolment: str) -> Response:
    context.console.enrolments.cancel(context.hub, found := context.enrolment(enrolment), context.by)
    return answer(found)


@router.get("/doors", responses=giving(list[DoorReport]))
def list_doors(context: Context) -> Response:
    return answer(door_reports(context.hub))


@router.post("/doors")
def pair_door(context: Context, body: types.NewDoor) -> Response:
    """Gives the file for `palmgate pair`, which holds the terminal's keys."""
    return pairing_download(context.pair(body.terminal, replace=body.replace))


@router.post("/doors/{terminal}/unlock")
def unlock_door(context: Context, terminal: str) -> None:
    """Open it once. 409 if it refuses or does not answer."""
    context.hub.commands.ask(terminal, Unlock(), context.by)


@router.post("/doors/{terminal}/lockdown", responses=giving(Done))
def lock_down_door(context: Context, terminal: str) -> Response:
    """A door that is offline obeys when it is back."""
    return answer(Done([door.name for door in context.hub.commands.lock_down([terminal], context.by)]))


@router.post("/doors/{terminal}/release")
def release_door(context: Context, terminal: str) -> None:
    """End its lockdown. 409 if it does not answer, and then it stays in lockdown."""
    list(context.hub.commands.follow(context.hub.commands.release(terminal, context.by)))


@router.post("/doors/{terminal}/selftest", responses=giving(SelfTestResult))
def check_door(context: Context, terminal: str) -> Response:
    context.hub.commands.ask(terminal, SelfTest(), context.by)
    return answer(context.hub.terminals.get(terminal).selftest)


@router.get("/events", responses=giving(EventPage))
def list_events(
    context: Context,
    wanted: Wanted,
    count: Count = PAGE_ROWS,
    before: Annotated[int | None, Query(ge=1, le=LAST)] = None,
) -> Response:
    """Newest first: by arrival with no filter, and by time with one. Pass `older` as `before` for the next page."""
    return answer(newest(context.store, wanted, count, before))


@router.get("/events.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def export_events(context: Context, wanted: Wanted, names: bool = False) -> Response:
    """`names` adds the columns `name` and `local_time`."""
    return context.export(wanted, with_names=names)


@router.get("/trends", responses=giving(types.TrendReport))
def read_trends(context: Context) -> Response:
    """First-try acceptance and denial reasons for each door, and the people who often need a second try."""
    trends, now, doors = context.console.trends, datetime.now(UTC), [door.name for door in context.hub.terminals.all()]
    return answer(types.TrendReport(trends.of(context.store, doors, now), trends.frequent_retries(context.store, now)))
