"""Taking a palm at a door, and confirming it."""

from fastapi.responses import Response

from edge.core.errors import PalmgateError, Refusal
from edge.hub.console.views import Text, Tick, go, page, pages, sentence, tell
from edge.hub.console.visit import Visit, Visiting
from edge.hub.reports import door_reports

CHOICES = 8  # of people

router = pages()


@router.get("/enrol")
def choose_person(visit: Visiting, search: str = "") -> Response:
    found = visit.console.directory.search(visit.store, search, 0, CHOICES)
    return page(visit, "enrol", found=found, search=search, waiting=visit.hub.newcomers.waiting())


@router.get("/enrol/door")
def choose_door(visit: Visiting, id: str) -> Response:
    return _doors(visit, id)


@router.post("/enrol/door")
def begin(visit: Visiting, person: Text, door: Text = "", consent: Text = "", replace: Tick = False) -> Response:
    try:
        member = visit.amend(person, {"consent": consent} if consent else {})
        if not door:
            raise PalmgateError("choose a door")
        enrolment = visit.console.enrolments.begin(visit.hub, member.person, door, visit.by, replace=replace)
    except PalmgateError as error:
        return _doors(visit, person, error)
    return go("/enrolment", id=enrolment.id)


@router.get("/enrolment")
def follow(visit: Visiting, id: str) -> Response:
    enrolment = visit.enrolment(id)
    member = visit.store.people.member(enrolment.person)
    return page(visit, "enrolment", enrolment=enrolment, name=(member and member.person.name) or enrolment.person)


@router.post("/enrolment/confirm")
def confirm(visit: Visiting, id: Text) -> Response:
    enrolment = visit.enrolment(id)
    try:
        visit.console.enrolments.confirm(enrolment, visit.by)
    except Refusal as refusal:
        tell(visit, f"Not enrolled. {sentence(refusal)}", "bad")
        return go("/enrolment", id=id)
    tell(visit, "The palm is enrolled, and is on its way to their doors.")
    return go("/person", id=enrolment.person)


@router.post("/enrolment/cancel")
def cancel(visit: Visiting, id: Text) -> Response:
    visit.console.enrolments.cancel(visit.hub, visit.enrolment(id), visit.by)
    return go("/enrolment", id=id)


def _doors(visit: Visit, person: str, problem: Exception | None = None) -> Response:
    return page(visit, "enrol_door", member=visit.member(person), doors=door_reports(visit.hub), problem=problem)
