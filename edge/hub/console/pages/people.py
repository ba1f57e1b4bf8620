"""Finding, adding, changing and erasing people."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import Form
from fastapi.responses import Response
from pydantic import BaseModel

from edge.core.details import detail_texts
from edge.core.errors import PalmgateError
from edge.core.person import Person
from edge.gallery.people import Member
from edge.hub.console.history import Filter, newest
from edge.hub.console.views import PAGE_ROWS, Start, Text, Tick, go, page, pages, tell
from edge.hub.console.visit import Visit, Visiting

RECENT_EVENTS = 8

_BLANK = {"name": "", "card": "none", "consent": "none", "doors": "all", "schedule": "always"}
_BLANK |= {"valid_from": "none", "valid_until": "none"}

router = pages()


class PersonForm(BaseModel):
    """`was` holds what the form showed. Only what differs is saved, so an old form undoes nothing."""

    person: str = ""
    name: str = ""
    card: str = ""
    consent: str = ""
    reach: Literal["all", "chosen"] = "chosen"
    door: list[str] = []
    schedule: str = ""
    valid_from: str = ""
    valid_until: str = ""
    was: list[str] = []

    def texts(self) -> dict[str, str]:
        given = self.model_dump() | {"doors": "all" if self.reach == "all" else ", ".join(sorted(self.door)) or "none"}
        return {field: given[field].strip() or blank for field, blank in _BLANK.items()}

    def shown(self) -> dict[str, str]:
        if len(self.was) != len(_BLANK):
            raise PalmgateError("that form is incomplete: load the page again")
        return {field: text.removeprefix(":") for field, text in zip(_BLANK, self.was, strict=True)}


@router.get("/people")
def people(visit: Visiting, search: str = "", start: Start = 0) -> Response:
    found = visit.console.directory.search(visit.store, search, start, PAGE_ROWS)
    today = visit.store.site.get().local(datetime.now(UTC)).date()
    return page(visit, "people", found=found, search=search, start=start, today=today)


@router.get("/people/new")
def new_person(visit: Visiting) -> Response:
    return _form(visit, None, "", _BLANK, _BLANK)


@router.post("/people/new")
def add_person(visit: Visiting, form: Annotated[PersonForm, Form()]) -> Response:
    try:
        person = visit.amend(form.person, form.texts(), is_new=True).person
    except PalmgateError as error:
        return _form(visit, None, form.person, form.texts(), _BLANK, error)
    tell(visit, f"Added {person.name or person.id}. Next, enrol a palm.")
    return go("/person", id=person.id)


@router.get("/person")
def show_person(visit: Visiting, id: str) -> Response:
    member = visit.member(id)
    return _form(visit, member, member.person.id, _texts(member.person), _texts(member.person))


@router.post("/person")
def change_person(visit: Visiting, form: Annotated[PersonForm, Form()]) -> Response:
    member, texts, shown = visit.member(form.person), form.texts(), form.shown()
    try:
        after = visit.amend(form.person, {field: text for field, text in texts.items() if text != shown[field]}).person
    except PalmgateError as error:
        return _form(visit, member, form.person, texts, shown, error)
    tell(visit, "Saved.")
    if after.rules != member.person.rules:
        warn_of(visit, visit.unsigned(after.id))
    return go("/person", id=after.id)


@router.post("/person/suspend")
def suspend(visit: Visiting, person: Text, suspended: Tick) -> Response:
    after = visit.amend(person, {"suspended": str(suspended)}).person
    tell(visit, f"{after.name or after.id} is {'suspended' if suspended else 'no longer suspended'}.")
    if suspended:
        warn_of(visit, visit.unsigned(after.id))
    return go("/person", id=after.id)


@router.get("/person/erase")
def ask_to_erase(visit: Visiting, id: str) -> Response:
    return page(visit, "erase", member=visit.member(id))


@router.post("/person/erase")
def erase(visit: Visiting, person: Text) -> Response:
    unsigned = visit.erase(person)
    tell(visit, f"Erased {person}.")
    warn_of(visit, unsigned)
    return go("/people")


def warn_of(visit: Visit, unsigned: list[str]) -> None:
    if unsigned:
        tell(visit, f"These doors have not confirmed it yet, and may still let them in: {', '.join(unsigned)}.", "warn")


def _texts(person: Person) -> dict[str, str]:
    given = {"name": person.name, **detail_texts(person)}
    return {field: given.get(field, blank) for field, blank in _BLANK.items()}


def _form(
    visit: Visit,
    member: Member | None,
    person: str,
    texts: Mapping[str, str],
    shown: Mapping[str, str],
    problem: Exception | None = None,
) -> Response:
    chosen = set() if texts["doors"] in ("all", "none") else set(texts["doors"].split(", "))
    return page(
        visit,
        "person",
        member=member,
        person=person,
        fields={field: "" if text == _BLANK[field] else text for field, text in texts.items()},
        was=[f":{text}" for text in shown.values()],  # never empty, since a form drops empty values
        chosen=chosen,
        doors=sorted(chosen | {door.name for door in visit.hub.doors.all()}),
        events=newest(visit.store, Filter(person=person), RECENT_EVENTS).events if member else [],
        today=visit.store.site.get().local(datetime.now(UTC)).date(),
        problem=problem,
    )
