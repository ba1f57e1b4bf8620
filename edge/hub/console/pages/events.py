"""The log, the record of changes, and the charts."""

from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Literal

from fastapi import Query
from fastapi.responses import Response
from pydantic import AfterValidator, BaseModel, Field

from edge.core import limits
from edge.core.errors import PalmgateError
from edge.core.event import EventType
from edge.core.person import person_id
from edge.core.reasons import REASONS, Audit
from edge.gallery.names import names_in
from edge.hub.console import trends as definitions
from edge.hub.console.context import Context, RequestContext
from edge.hub.console.people_search import Found
from edge.hub.console.views import PAGE_ROWS, Start, page, pages
from edge.store.event_log import EventFilter
from edge.store.hub.audit_log import HUB_NAME
from edge.store.hub.event_search import LAST, EventPage, newest

CHARTS = 12  # on a page
CHOICES = 8  # of people

Blank = Literal[""]
Day = Annotated[date, Field(ge=date(1900, 1, 1), lt=date(9999, 1, 1))]

router = pages()


def _known(reason: str) -> str:
    if reason and reason not in REASONS:
        raise ValueError("no such reason")
    return reason


class FilterForm(BaseModel):
    """`first` and `last` are days or minutes on the site's clocks, and both are included."""

    person: str = ""
    door: str = ""
    type: EventType | Blank = ""
    reason: Annotated[str, AfterValidator(_known)] = ""
    first: str = ""
    last: str = ""
    before: Annotated[int, Field(ge=0, le=LAST)] = 0

    def period(self) -> tuple[datetime | None, datetime | None]:
        first, last = _moment(self.first, "From", time.min), _moment(self.last, "To", time(23, 59))
        if first and last and first > last:
            raise PalmgateError("From is later than To")
        return first, last

    def wanted(self, context: RequestContext) -> EventFilter:
        site, (first, last) = context.store.site.get(), self.period()
        since, until = first and site.instant(first), last and site.instant(last + timedelta(minutes=1))
        person = _person(context, self.person) if self.person.strip() else None
        return EventFilter(person, self.door or None, self.type or None, REASONS.get(self.reason), since, until)


class SeveralPeople(PalmgateError):
    def __init__(self, found: Found) -> None:
        super().__init__(f"{found.total:,} people match that: choose one, or type more of the name")
        self.members = found.members


def _moment(text: str, label: str, of_a_day: time) -> datetime | None:
    if not text:
        return None
    with suppress(ValueError):
        moment = datetime.fromisoformat(text) if "T" in text else datetime.combine(date.fromisoformat(text), of_a_day)
        if moment.year in limits.YEARS:
            return moment.replace(tzinfo=None)
    raise PalmgateError(f"{label} is not a date: check its year, which has four digits")


def _person(context: RequestContext, text: str) -> str:
    """An id, even of someone who is erased, or else any part of one person's name."""
    typed = person_id(text)
    if context.store.people.member(typed) or newest(context.store, EventFilter(typed), 1).events:
        return typed
    found = context.console.people_search.search(context.store, text, 0, CHOICES)
    if found.total > 1:
        raise SeveralPeople(found)
    if not found.members:
        raise PalmgateError(f"nobody here has the name or id {typed}")
    return found.members[0].person.id


Filtering = Annotated[FilterForm, Query()]


@router.get("/events")
def events(context: Context, form: Filtering) -> Response:
    return _log(context, "/events", form)


@router.get("/changes")
def changes(context: Context, form: Filtering) -> Response:
    return _log(context, "/changes", form.model_copy(update={"door": HUB_NAME}))


@router.get("/events.csv")
def export(context: Context, form: Filtering) -> Response:
    try:
        return context.export(form.wanted(context), with_names=True)
    except PalmgateError:
        return _log(context, "/events", form)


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
    history, problem, shown = EventPage([], None), None, [form.first, form.last]
    try:
        shown = [each.isoformat(timespec="minutes") if each else "" for each in form.period()]
        history = newest(context.store, form.wanted(context), PAGE_ROWS, form.before or None)
    except PalmgateError as error:
        problem = error
    return page(
        context,
        "events",
        path=path,
        history=history,
        problem=problem,
        period=shown,
        choices=problem.members if isinstance(problem, SeveralPeople) else [],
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
