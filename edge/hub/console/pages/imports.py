"""Importing a spreadsheet's people: upload, preview, import."""

from collections import Counter
from typing import Annotated

from fastapi import Form, UploadFile
from fastapi.responses import Response

from edge.core import limits
from edge.core.dates import DateOrder
from edge.core.errors import PalmgateError
from edge.gallery.table_plan import MayRestore
from edge.hub.console.context import Context
from edge.hub.console.import_preview import Preview
from edge.hub.console.views import PAGE_ROWS, Start, Text, Tick, go, page, pages, session_of, tell, tell_receipt

router, upload_router = pages(), pages(limits.UPLOAD_BYTES)


@router.get("/import")
def choose(context: Context) -> Response:
    session_of(context).preview = None
    return page(context, "import", remembered=context.store.site.policy().columns)


@upload_router.post("/import")
def upload(
    context: Context,
    table: UploadFile,
    order: Annotated[DateOrder | None, Form()] = None,
    add_erased: Tick = False,
    lift_suspensions: Tick = False,
    return_cards: Tick = False,
    suspend_missing: Tick = False,
    columns: Text = "",
) -> Response:
    try:
        session_of(context).preview = Preview.of(
            context.people,
            table,
            order,
            MayRestore(lift_suspensions, add_erased, return_cards),
            columns.splitlines(),
            suspend_missing=suspend_missing,
        )
    except PalmgateError as error:
        return page(context, "import", remembered=context.store.site.policy().columns, problem=error)
    return go("/import/preview")


@router.get("/import/preview")
def show_preview(context: Context, start: Start = 0) -> Response:
    preview = session_of(context).preview
    if preview is None:
        return go("/import")
    doors = [door.name for door in context.store.terminals.all()]
    return page(
        context, "preview", doors=doors, preview=preview, start=start, rows=preview.changes[start : start + PAGE_ROWS]
    )


@router.post("/import/preview")
def carry_out(context: Context, id: Text) -> Response:
    session = session_of(context)
    preview = session.preview
    if preview is None or preview.id != id:
        raise PalmgateError("that preview is out of date: choose the file again")
    session.preview = None
    receipt = preview.carry_out(context.people)
    totals = Counter(each.outcome for each in receipt.changes)
    summary = ", ".join(f"{count:,} {outcome}" for outcome, count in sorted(totals.items()))
    tell(context, f"Imported: {summary}.", "warn" if totals["refused"] else "good")
    tell_receipt(context, receipt)
    return go("/people")
