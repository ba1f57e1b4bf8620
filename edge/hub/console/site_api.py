"""The API's routes for groups, the site's settings and audits."""

from datetime import date
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Query
from fastapi.responses import Response
from pydantic import Field, StrictBool, StrictInt

from edge.core.calendar import parse_days, parse_zone
from edge.core.group import EVERY_DOOR
from edge.core.person import person_id
from edge.core.person_text import door_names
from edge.core.schedule import schedule_text
from edge.gallery import audits
from edge.gallery.group_service import GroupService, hours_by_door
from edge.gallery.site_service import SiteService
from edge.hub.console.api_types import Body, Done, answer, giving
from edge.hub.console.context import Context, RequestContext

router = APIRouter(prefix="/api")


class GroupDoors(Body):
    """Each door, or `all`, with its hours, the name of a schedule, or `always`."""

    doors: Annotated[dict[str, str], Field(examples=[{"front": "Mon-Fri 18:00-22:00"}])]


class NamedHours(Body):
    schedule: str


class SiteChanges(Body):
    """A field that is left out stays as it is. A holiday is a date, or two with `..` between them."""

    time_zone: str = ""
    add_holidays: tuple[str, ...] = ()
    remove_holidays: tuple[str, ...] = ()
    yearly: StrictBool = False
    erase_leavers_after_days: StrictInt | None = None


class Passphrase(Body):
    passphrase: str


class GroupRecord(msgspec.Struct):
    group: str
    members: int
    doors: dict[str, str]


class SiteRecord(msgspec.Struct):
    time_zone: str | None
    holidays: list[date]
    yearly_holidays: list[str]
    erase_leavers_after_days: int | None


def group_records(context: RequestContext) -> list[GroupRecord]:
    groups = context.store.groups
    return [GroupRecord(group.name, groups.size(group.name), hours_by_door(group)) for group in groups.all()]


def site_record(context: RequestContext) -> SiteRecord:
    site, policy = context.store.site.get(), context.store.site.policy()
    yearly = policy.yearly_texts()
    return SiteRecord(site.named().time_zone, policy.single_holidays(site), yearly, policy.erase_leavers_after_days)


def by_door(hours: dict[str, str]) -> dict[str, str]:
    return {door if door == EVERY_DOOR else door_names([door])[0]: text for door, text in hours.items()}


@router.get("/groups", responses=giving(list[GroupRecord]))
def list_groups(context: Context) -> Response:
    return answer(group_records(context))


@router.put("/groups/{group}", responses=giving(Done))
def put_group(context: Context, group: str, body: GroupDoors) -> Response:
    """Make it, or replace its doors."""
    return answer(Done.of(GroupService(context.people).put(group, by_door(body.doors))))


@router.delete("/groups/{group}", responses=giving(Done))
def remove_group(context: Context, group: str) -> Response:
    return answer(Done.of(GroupService(context.people).remove(group)))


@router.get("/schedules", responses=giving(dict[str, str]))
def list_schedules(context: Context) -> Response:
    return answer({name: schedule_text(hours) for name, hours in context.store.site.policy().schedules.items()})


@router.put("/schedules/{name}", responses=giving(Done))
def put_schedule(context: Context, name: str, body: NamedHours) -> Response:
    """Every group that follows it changes with it."""
    return answer(Done.of(GroupService(context.people).set_schedule(name, body.schedule)))


@router.delete("/schedules/{name}")
def remove_schedule(context: Context, name: str) -> None:
    GroupService(context.people).remove_schedule(name)


@router.get("/site", responses=giving(SiteRecord))
def read_site(context: Context) -> Response:
    return answer(site_record(context))


@router.patch("/site", responses=giving(SiteRecord))
def change_site(context: Context, body: SiteChanges) -> Response:
    service, zone = (
        SiteService(context.store, context.by),
        parse_zone(body.time_zone) if body.time_zone else msgspec.UNSET,
    )
    added, removed = (
        {day for text in texts for day in parse_days(text)} for texts in (body.add_holidays, body.remove_holidays)
    )
    with context.store.database.transaction():
        if body.time_zone or added or removed:
            service.set_calendar(zone, added, removed, yearly=body.yearly)
        if "erase_leavers_after_days" in body.model_fields_set:
            service.erase_leavers_after(body.erase_leavers_after_days)
    return answer(site_record(context))


@router.post("/backups", response_class=Response, responses={200: {"content": {"application/octet-stream": {}}}})
def make_backup(context: Context, body: Passphrase) -> Response:
    return context.backup(body.passphrase)


@router.get("/doors/{terminal}/people", responses=giving(list[audits.Entrant]))
def who_may_enter(context: Context, terminal: str) -> Response:
    return answer(list(audits.entrants(context.store, context.hub.terminals.get(terminal).name)))


@router.get("/attendance", responses=giving(list[audits.Attendance]))
def read_attendance(
    context: Context, first: date, last: date, exits: Annotated[list[str] | None, Query()] = None
) -> Response:
    """First in and last out for each person and day. `exits` are the doors by which people leave."""
    return answer(audits.attendance(context.store, first, last, exits or ()))


@router.get("/exports/{person:path}", responses=giving(dict[str, Any]))
def export_person(context: Context, person: str) -> Response:
    """All that is held about them."""
    return answer(audits.all_about(context.store, person_id(person)))


@router.get("/palms", responses=giving(list[audits.ListedPalm]))
def list_palms(context: Context, person: str) -> Response:
    return answer(audits.listed_palms(context.store, context.member(person).person.id))


@router.delete("/palms/{palm}", responses=giving(Done))
def erase_palm(context: Context, palm: int, person: str) -> Response:
    return answer(Done.of(context.people.erase_palm(person_id(person), palm)))
