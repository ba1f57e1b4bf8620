"""The log, the record of changes, and the charts."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from fastapi import Query
from fastapi.responses import Response
from pydantic import AfterValidator, BaseModel, Field

from edge.core.event import EventType
from edge.core.person import person_id
from edge.core.reasons import REASONS, Audit
from edge.core.rules import Site
from edge.gallery.names import names_in
from edge.hub.console import trends as definitions
from edge.hub.console.context import Context, RequestContext
from edge.hub.console.views import PAGE_ROWS, Start, page, pages
from edge.store.event_log import EventFilter
from edge.store.hub.audit_log import HUB_NAME
from edge.store.hub.event_search import LAST, newest

CHARTS = 12  # on a page

Blank = Literal[""]
Day = Annotated[date, Field(ge=date(1900, 1, 1), lt=date(9999, 1, 1))]

router = pages()


def _known(reason: str) -> str:
    if reason and reason not in REASONS:
        raise ValueError("no such reason")
    return reason


class FilterForm(BaseModel):
    """Both days are included, and are the site's."""

    person: str = ""
    door: str = ""
    type: EventType | Blank = ""
    reason: Annotated[str, AfterValidator(_known)] = ""
    first: Day | Blank = ""
    last: Day | Blank = ""
    before: Annotated[int, Field(ge=0, le=LAST)] = 0

    def wanted(self, site: Site) -> EventFilter:
        zone = ZoneInfo(site.time_zone) if site.time_zone else None
        days = (self.first, self.last and self.last + timedelta(1))
        since, until = (datetime.combine(day, time(), zone).astimezone(UTC) if day else None for day in days)
        person = person_id(self.person) if self.person.strip() else None
        return EventFilter(person, self.door or None, self.type or None, REASONS.get(self.reason), since, until)


Filtering = Annotated[FilterForm, Query()]


@router.get("/events")
def events(context: Context, form: Filtering) -> Response:
    return _log(context, "/events", form)


@router.get("/changes")
def changes(context: Context, form: Filtering) -> Response:
    return _log(context, "/changes", form.model_copy(update={"door": HUB_NAME}))


@router.get("/events.csv")
def export(context: Context, form: Filtering) -> Response:
    return context.export(form.wanted(context.store.site.get()))


@router.get("/trends")
def trends(context: Context, start: Start = 0) -> Response:
    totals, now = context.console.trends, datetime.now(UTC)
    doors = totals.of(context.store, [door.name for door in context.hub.terminals.all()], now)
    frequent_retries = totals.frequent_retries(context.store, now)
    names = _names(context, {each.person for each in frequent_retries})
    shown = {"doors": doors[start : start + CHARTS], "start": start, "total": len(doors), "size": CHARTS}
    return page(
        context, "trends", **shown, frequent_retries=frequent_retries, names=names, days=totals.days, rules=definitions
    )


def _log(context: RequestContext, path: str, form: FilterForm) -> Response:
    site = context.store.site.get()
    history = newest(context.store, form.wanted(site), PAGE_ROWS, form.before or None)
    return page(
        context,
        "events",
        path=path,
        history=history,
        form=form,
        query=form.model_dump(exclude={"before"}),
        values={
            event.id: change.values
            for event in history.events
            if event.person and event.reason is Audit.PERSON_CHANGED
            for change in context.store.history.of(event.person, event.id)
        },
        names=names_in(context.store, history.events),
        doors=list(
            dict.fromkeys(filter(None, [*(door.name for door in context.hub.terminals.all()), HUB_NAME, form.door]))
        ),
        types=list(EventType),
        reasons=sorted(REASONS.values()),
    )


def _names(context: RequestContext, people: set[str]) -> dict[str, str]:
    """Someone who was erased has none."""
    members = filter(None, map(context.store.people.member, people))
    return {member.person.id: member.person.name or member.person.id for member in members}
