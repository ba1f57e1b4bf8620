"""Finding, adding, changing and erasing people."""

from collections.abc import Mapping
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Literal

from fastapi import Form
from fastapi.responses import Response
from msgspec.structs import replace
from pydantic import BaseModel

from edge.core.errors import PalmgateError
from edge.core.group import grants_at
from edge.core.person import Person, person_id
from edge.core.person_text import detail_texts, door_names, parse_update
from edge.core.person_update import PersonUpdate
from edge.gallery.audits import listed_palms
from edge.hub.console.context import Context, RequestContext
from edge.hub.console.views import PAGE_ROWS, Start, Text, Tick, go, page, pages, tell, tell_receipt
from edge.hub.console.wording import words
from edge.store.event_log import EventFilter
from edge.store.hub.event_search import newest
from edge.store.people import Member

RECENT_EVENTS = 8

_BLANK = {"name": "", "card": "none", "consent": "none", "doors": "all", "schedule": "always"}
_BLANK |= {"valid_from": "none", "valid_until": "none", "card_alone": "no"}
_BLANK |= {"groups": "none", "until_time": "none", "visitor": "no"}

router = pages()


class PersonForm(BaseModel):
    """`was` holds what the form showed. Only what differs is saved, so an old form undoes nothing."""

    person: str = ""
    name: str = ""
    card: str = ""
    card_alone: str = ""
    consent: str = ""
    reach: Literal["all", "chosen"] = "chosen"
    door: list[str] = []
    schedule: str = ""
    valid_from: str = ""
    valid_until: str = ""
    groups: str = ""
    until_time: str = ""
    visitor: str = ""
    was: list[str] = []

    def texts(self) -> dict[str, str]:
        given = self.model_dump() | {"doors": "all" if self.reach == "all" else ", ".join(sorted(self.door)) or "none"}
        return {field: given[field].strip() or blank for field, blank in _BLANK.items()}

    def update(self, shown: Mapping[str, str] | None = None) -> PersonUpdate:
        """Of the fields that differ from `shown`. The doors stay a list throughout."""
        edited = {field: text for field, text in self.texts().items() if shown is None or text != shown[field]}
        doors = {"doors": None if self.reach == "all" else door_names(self.door)}
        is_as_shown = edited.pop("doors", None) is None
        update = parse_update(edited, label=words)
        return update if is_as_shown else replace(update, **doors)

    def shown(self) -> dict[str, str]:
        if len(self.was) != len(_BLANK):
            raise PalmgateError("that form is incomplete: load the page again")
        return {field: text.removeprefix(":") for field, text in zip(_BLANK, self.was, strict=True)}


@router.get("/people")
def people(context: Context, search: str = "", start: Start = 0) -> Response:
    found = context.console.people_search.search(context.store, search, start, PAGE_ROWS)
    return page(
        context,
        "people",
        found=found,
        erased=context.hub.revisions.unconfirmed_erasures(RECENT_EVENTS),
        search=search,
        start=start,
        standing=partial(_standing, context),
    )


@router.get("/people/new")
def new_person(context: Context) -> Response:
    return _form(context, None, "", _BLANK | {"doors": "none"}, _BLANK)


@router.post("/people/new")
def add_person(context: Context, form: Annotated[PersonForm, Form()]) -> Response:
    try:
        receipt = context.people.add(person_id(form.person), form.update())
    except PalmgateError as error:
        return _form(context, None, form.person, form.texts(), _BLANK, error)
    person = receipt.changes[0].after
    tell(context, f"Added {person.name or person.id}. Next, enrol a palm.")
    tell_receipt(context, receipt)
    return go("/person", id=person.id)


@router.get("/person")
def show_person(context: Context, id: str) -> Response:
    member = context.member(id)
    return _form(context, member, member.person.id, _texts(member.person), _texts(member.person))


@router.post("/person")
def change_person(context: Context, form: Annotated[PersonForm, Form()]) -> Response:
    member, texts, shown = context.member(form.person), form.texts(), form.shown()
    try:
        receipt = context.people.change(member.person.id, form.update(shown))
    except PalmgateError as error:
        return _form(context, member, form.person, texts, shown, error)
    tell(context, "Saved.")
    tell_receipt(context, receipt)
    return go("/person", id=member.person.id)


@router.post("/person/suspend")
def suspend(context: Context, person: Text, suspended: Tick) -> Response:
    receipt = context.people.change(person_id(person), PersonUpdate(suspended=suspended))
    after = receipt.changes[0].after
    tell(context, f"{after.name or after.id} is {'suspended' if suspended else 'no longer suspended'}.")
    tell_receipt(context, receipt)
    return go("/person", id=after.id)


@router.get("/person/erase")
def ask_to_erase(context: Context, id: str) -> Response:
    return page(context, "erase", member=context.member(id))


@router.post("/person/erase")
def erase(context: Context, person: Text) -> Response:
    receipt = context.people.erase(person_id(person))
    tell(context, f"Erased {person}.")
    tell_receipt(context, receipt)
    return go("/people")


@router.post("/person/palm/erase")
def erase_palm(context: Context, person: Text, palm: Annotated[int, Form()]) -> Response:
    receipt = context.people.erase_palm(person_id(person), palm)
    tell(context, f"Erased palm {palm}.")
    tell_receipt(context, receipt)
    return go("/person", id=person)


def _standing(context: RequestContext, member: Member) -> tuple[str, str]:
    """A badge's text and tone."""
    person, rules, now = member.person, member.person.rules, context.store.site.get().shown(datetime.now(UTC))
    groups = context.store.groups.of(person)
    doors = [door.name for door in context.hub.terminals.all()]
    is_late = rules.valid_until == now.date() and person.until_time is not None and person.until_time <= now.time()
    if rules.suspended:
        return "Suspended", "bad"
    if is_late or (rules.valid_until and rules.valid_until < now.date()):
        return "Expired", "bad"
    if not (any(grants_at(door, rules, groups) for door in doors) if doors else rules.doors != () or groups):
        return "No door", "warn"
    if not member.palms:
        return "No palm yet", "warn"
    return ("Not started", "") if rules.valid_from and rules.valid_from > now.date() else ("Active", "good")


def _texts(person: Person) -> dict[str, str]:
    given = {"name": person.name, **detail_texts(person)}
    return {field: given.get(field, blank) for field, blank in _BLANK.items()}


def _form(
    context: RequestContext,
    member: Member | None,
    person: str,
    texts: Mapping[str, str],
    shown: Mapping[str, str],
    problem: Exception | None = None,
) -> Response:
    chosen = set() if texts["doors"] in ("all", "none") else set(texts["doors"].split(", "))
    holders = context.hub.revisions.holders(member.person) if member else {}
    return page(
        context,
        "person",
        holding=[door for door, has_signed in holders.items() if has_signed],
        awaiting=[door for door, has_signed in holders.items() if not has_signed],
        unconfirmed=context.hub.revisions.unconfirmed(person) if member else [],
        member=member,
        person=person,
        fields={field: "" if text == _BLANK[field] else text for field, text in texts.items()},
        was=[f":{text}" for text in shown.values()],  # never empty, since a form drops empty values
        chosen=chosen,
        groups=[group.name for group in context.store.groups.all()],
        palms=listed_palms(context.store, person) if member else [],
        doors=sorted(chosen | {door.name for door in context.hub.terminals.all()}),
        events=newest(
            context.store, EventFilter(person, since=context.store.erasures.reused_since(person)), RECENT_EVENTS
        ).events
        if member
        else [],
        standing=partial(_standing, context),
        problem=problem,
    )
