"""The log, the record of changes, and the charts."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from fastapi import Query
from fastapi.responses import Response
from pydantic import BaseModel, Field

from edge.core.event import EventType
from edge.core.person import person_id
from edge.core.reasons import Reason
from edge.core.rules import Site
from edge.hub.console import trends as definitions
from edge.hub.console.history import LAST, Filter, newest
from edge.hub.console.views import PAGE_ROWS, Start, page, pages
from edge.hub.console.visit import Visit, Visiting
from edge.hub.identity import HUB_NAME

CHARTS = 12  # on a page

Blank = Literal[""]
Day = Annotated[date, Field(ge=date(1900, 1, 1), lt=date(9999, 1, 1))]

router = pages()


class FilterForm(BaseModel):
    """Both days are included, and are the site's."""

    person: str = ""
    door: str = ""
    type: EventType | Blank = ""
    reason: Reason | Blank = ""
    first: Day | Blank = ""
    last: Day | Blank = ""
    before: Annotated[int, Field(ge=0, le=LAST)] = 0

    def wanted(self, site: Site) -> Filter:
        zone = ZoneInfo(site.time_zone) if site.time_zone else None
        days = (self.first, self.last and self.last + timedelta(1))
        since, until = (datetime.combine(day, time(), zone).astimezone(UTC) if day else None for day in days)
        person = person_id(self.person) if self.person.strip() else None
        return Filter(person, self.door or None, self.type or None, self.reason or None, since, until)


Filtering = Annotated[FilterForm, Query()]


@router.get("/events")
def events(visit: Visiting, form: Filtering) -> Response:
    return _log(visit, "/events", form)


@router.get("/changes")
def changes(visit: Visiting, form: Filtering) -> Response:
    return _log(visit, "/changes", form.model_copy(update={"door": HUB_NAME}))


@router.get("/events.csv")
def export(visit: Visiting, form: Filtering) -> Response:
    return visit.export(form.wanted(visit.store.site.get()))


@router.get("/trends")
def trends(visit: Visiting, start: Start = 0) -> Response:
    totals, now = visit.console.trends, datetime.now(UTC)
    doors = totals.of(visit.store, [door.name for door in visit.hub.doors.all()], now)
    strugglers = totals.strugglers(visit.store, now)
    names = _names(visit, {each.person for each in strugglers})
    shown = {"doors": doors[start : start + CHARTS], "start": start, "total": len(doors), "size": CHARTS}
    return page(visit, "trends", **shown, strugglers=strugglers, names=names, days=totals.days, rules=definitions)


def _log(visit: Visit, path: str, form: FilterForm) -> Response:
    site = visit.store.site.get()
    history = newest(visit.store, form.wanted(site), PAGE_ROWS, form.before or None)
    return page(
        visit,
        "events",
        path=path,
        history=history,
        form=form,
        query=form.model_dump(exclude={"before"}),
        names=_names(visit, {event.person for event in history.events if event.person}),
        doors=list(dict.fromkeys(filter(None, [*(door.name for door in visit.hub.doors.all()), HUB_NAME, form.door]))),
        types=list(EventType),
        reasons=sorted(Reason),
    )


def _names(visit: Visit, people: set[str]) -> dict[str, str]:
    """Someone who was erased has none."""
    members = filter(None, map(visit.store.people.member, people))
    return {member.person.id: member.person.name or member.person.id for member in members}
