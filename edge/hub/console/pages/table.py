"""Importing a spreadsheet's people: upload, preview, import."""

from collections import Counter
from typing import Annotated

from fastapi import Form, UploadFile
from fastapi.responses import Response

from edge.core import limits
from edge.core.dates import DateOrder
from edge.core.errors import PalmgateError
from edge.hub import roll
from edge.hub.console.importing import Preview
from edge.hub.console.pages.people import warn_of
from edge.hub.console.views import PAGE_ROWS, Start, Text, go, page, pages, session_of, tell
from edge.hub.console.visit import Visiting

router, upload_router = pages(), pages(limits.UPLOAD_BYTES)


@router.get("/import")
def choose(visit: Visiting) -> Response:
    session_of(visit).preview = None
    return page(visit, "import")


@upload_router.post("/import")
def upload(visit: Visiting, table: UploadFile, order: Annotated[DateOrder | None, Form()] = None) -> Response:
    try:
        session_of(visit).preview = Preview.of(visit.store, "File", table.file.read(), order)
    except PalmgateError as error:
        return page(visit, "import", problem=error)
    return go("/import/preview")


@router.get("/import/preview")
def show_preview(visit: Visiting, start: Start = 0) -> Response:
    preview = session_of(visit).preview
    if preview is None:
        return go("/import")
    return page(visit, "preview", preview=preview, start=start, rows=preview.amendments[start : start + PAGE_ROWS])


@router.post("/import/preview")
def carry_out(visit: Visiting, id: Text) -> Response:
    session = session_of(visit)
    preview = session.preview
    if preview is None or preview.id != id:
        raise PalmgateError("that preview is out of date: choose the file again")
    session.preview = None
    totals = Counter(each.outcome for each in roll.amend(visit.store, preview.amendments, visit.by))
    summary = ", ".join(f"{count:,} {outcome}" for outcome, count in sorted(totals.items()))
    tell(visit, f"Imported: {summary}.", "warn" if totals["refused"] else "good")
    if totals["changed"]:
        warn_of(visit, visit.unsigned(None))
    return go("/people")
