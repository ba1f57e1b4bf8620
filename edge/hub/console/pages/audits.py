"""Who may enter a door, who came in, and all that is held about a person."""

import json
from typing import Annotated

from fastapi import Query
from fastapi.responses import Response
from pydantic import BaseModel, Field

from edge.core.errors import PalmgateError
from edge.core.event_table import struct_table
from edge.core.person import person_id
from edge.gallery import audits
from edge.hub.console.context import Context, RequestContext, download, table_download
from edge.hub.console.pages.events import Blank, Day
from edge.hub.console.views import PAGE_ROWS, Start, page, pages

router = pages()


class PeriodForm(BaseModel):
    first: Day | Blank = ""
    last: Day | Blank = ""
    exit: list[str] = []
    start: Annotated[int, Field(ge=0, lt=2**31)] = 0
    csv: bool = False


@router.get("/who")
def who(context: Context, door: str = "", start: Start = 0) -> Response:
    doors = _doors(context)
    door = door or next(iter(doors), "")
    entrants = list(audits.entrants(context.store, door)) if door in doors else []
    return page(
        context,
        "who",
        doors=doors,
        door=door,
        rows=entrants[start : start + PAGE_ROWS],
        start=start,
        total=len(entrants),
    )


@router.get("/attendance")
def attendance(context: Context, form: Annotated[PeriodForm, Query()]) -> Response:
    first, last = (day or context.store.site.today() for day in (form.first, form.last))
    rows, problem = [], None
    try:
        rows = audits.attendance(context.store, first, last, form.exit)
    except PalmgateError as error:
        problem = error
    if form.csv and not problem:
        return table_download("attendance.csv", struct_table(audits.Attendance, rows))
    shown = {"rows": rows[form.start : form.start + PAGE_ROWS], "start": form.start, "total": len(rows)}
    query = {"first": first, "last": last, "exit": form.exit}
    return page(context, "attendance", doors=_doors(context), query=query, **shown, problem=problem)


@router.get("/person/export")
def export(context: Context, id: str) -> Response:
    text = json.dumps(audits.all_about(context.store, person_id(id)), ensure_ascii=False, indent=2)
    return Response(text, media_type="application/json", headers=download("person.json"))


def _doors(context: RequestContext) -> list[str]:
    return [door.name for door in context.hub.terminals.all()]
