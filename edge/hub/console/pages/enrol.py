"""Taking a palm at a door, and confirming it."""

import secrets
from typing import Annotated

from fastapi import Form
from fastapi.responses import Response
from pydantic import BaseModel

from edge.core.errors import PalmgateError, Refusal
from edge.core.person import person_id
from edge.core.person_text import parse_update
from edge.hub.console.context import Context, RequestContext
from edge.hub.console.views import Text, Tick, go, page, pages, tell, tell_receipt
from edge.hub.console.wording import sentence, words
from edge.hub.doors.reports import door_reports

CHOICES = 8  # of people

router = pages()


@router.get("/enrol")
def choose_person(context: Context, search: str = "") -> Response:
    found = context.console.people_search.search(context.store, search, 0, CHOICES)
    people = {each.command: (each.door, each.request.person) for each in context.store.waiting_palms.all()}
    waiting = [
        (command, door, context.store.people.get(person.id) or person) for command, (door, person) in people.items()
    ]
    return page(context, "enrol", found=found, search=search, waiting=waiting)


@router.get("/enrol/door")
def choose_door(context: Context, id: str) -> Response:
    return _doors(context, id)


@router.post("/enrol/door")
def begin(context: Context, person: Text, door: Text = "", consent: Text = "", replace: Tick = False) -> Response:
    try:
        update = parse_update({"consent": consent} if consent else {}, label=words)
        (change,) = context.people.change(person_id(person), update).changes
        if not door:
            raise PalmgateError("choose a door")
        if context.store.waiting_palms.all(change.after.id):
            raise PalmgateError("a palm of theirs waits already: confirm or discard that first")
        enrolment = context.console.enrolments.begin(context.hub, change.after, door, context.by, replace=replace)
    except PalmgateError as error:
        return _doors(context, person, error)
    return go("/enrolment", id=enrolment.id)


class VisitorForm(BaseModel):
    name: str = ""
    at: str = ""  # the door at which they stand
    groups: str = ""
    until_time: str = "17:00"
    consents: bool = False


@router.get("/visitor")
def new_visitor(context: Context) -> Response:
    return _visitor(context, VisitorForm())


@router.post("/visitor")
def add_visitor(context: Context, form: Annotated[VisitorForm, Form()]) -> Response:
    """Adds them for today, with that door or their groups, and begins to take their palm."""
    texts = {
        "name": form.name,
        "consent": "today",
        "valid_until": "today",
        "until_time": form.until_time,
        "visitor": "yes",
    }
    try:
        if not (form.name.strip() and form.at and form.consents):
            raise PalmgateError("give their name and the door, and tick that they have agreed")
        context.console.enrolments.check_free(context.hub, form.at)
        texts |= {"groups": form.groups} if form.groups else {"doors": form.at}
        update = parse_update(texts, label=words, today=context.store.site.today)
        receipt = context.people.add(f"visitor-{secrets.token_hex(4)}", update)
        enrolment = context.console.enrolments.begin(
            context.hub, receipt.changes[0].after, form.at, context.by, replace=False
        )
    except PalmgateError as error:
        return _visitor(context, form, error)
    tell_receipt(context, receipt)
    return go("/enrolment", id=enrolment.id)


def _visitor(context: RequestContext, form: VisitorForm, problem: Exception | None = None) -> Response:
    groups = [group.name for group in context.store.groups.all()]
    return page(context, "visitor", form=form, doors=door_reports(context.hub), groups=groups, problem=problem)


@router.get("/enrolment")
def follow(context: Context, id: str) -> Response:
    enrolment = context.enrolment(id)
    member = context.store.people.member(enrolment.person)
    return page(
        context,
        "enrolment",
        enrolment=enrolment,
        member=member,
        name=(member and member.person.name) or enrolment.person,
    )


@router.post("/enrolment/confirm")
def confirm(context: Context, id: Text) -> Response:
    enrolment = context.enrolment(id)
    try:
        receipt = context.console.enrolments.confirm(enrolment, context.by)
    except Refusal as refusal:
        owner = context.store.people.member(refusal.detail)
        why = f"that palm belongs to {owner.person.name or owner.person.id}" if owner else refusal
        tell(context, f"Not enrolled. {sentence(why)}", "bad")
        return go("/enrolment", id=id)
    except PalmgateError as error:
        tell(context, sentence(error), "bad")
        return go("/enrolment", id=id)
    tell(context, "The palm is enrolled, and is on its way to their doors.")
    tell_receipt(context, receipt)
    return go("/person", id=enrolment.person)


@router.post("/enrolment/cancel")
def cancel(context: Context, id: Text) -> Response:
    enrolment = context.enrolment(id)
    try:
        context.console.enrolments.cancel(context.hub, enrolment, context.by)
    except PalmgateError as error:
        tell(context, sentence(error), "bad")
    return go("/enrolment", id=id)


def _doors(context: RequestContext, person: str, problem: Exception | None = None) -> Response:
    member = context.member(person)
    waiting = context.store.waiting_palms.all(member.person.id)
    return page(context, "enrol_door", member=member, doors=door_reports(context.hub), waiting=waiting, problem=problem)
