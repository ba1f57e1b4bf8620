"""Groups and named schedules."""

from typing import Annotated

from fastapi import Form
from fastapi.responses import Response
from pydantic import BaseModel

from edge.core.errors import PalmgateError
from edge.core.group import EVERY_DOOR, Group, group_name
from edge.core.schedule import schedule_text
from edge.gallery.group_service import GroupService, doors_text, hours_by_door
from edge.hub.console.context import Context, RequestContext
from edge.hub.console.site_api import by_door
from edge.hub.console.views import PAGE_ROWS, Start, Text, go, page, pages, tell, tell_receipt
from edge.store.groups import GROUPS

router = pages()


class GroupForm(BaseModel):
    """`row` names each door that the form showed, beside its `hours`. `was` is the group as it was shown."""

    name: str = ""
    was: str = ""
    door: list[str] = []
    row: list[str] = []
    hours: list[str] = []


@router.get("/groups")
def groups(context: Context, start: Start = 0) -> Response:
    return _list(context, start)


@router.get("/group")
def show_group(context: Context, name: str = "") -> Response:
    group = GroupService(context.people).get(name) if name else Group("")
    hours = hours_by_door(group)
    return _form(context, group.name, doors_text(group) if name else "", hours)


@router.post("/group")
def save_group(context: Context, form: Annotated[GroupForm, Form()]) -> Response:
    typed = dict(zip(form.row, form.hours, strict=False))
    hours = {door: typed.get(door, "").strip() for door in form.door}
    try:
        if len(form.row) != len(form.hours) or not all(hours.values()):
            raise PalmgateError("give each ticked door its hours, or write always")
        stored = context.store.groups.get(group_name(form.name))
        if stored and not form.was:
            raise PalmgateError(f"a group is named {stored.name} already: choose another name, or open it from Groups")
        if form.was != (doors_text(stored) if stored else ""):
            raise PalmgateError("someone has changed or removed that group meanwhile: open it again from Groups")
        receipt = GroupService(context.people).put(form.name, by_door(hours))
    except PalmgateError as error:
        return _form(context, form.name, form.was, hours, error)
    tell(context, f"Saved the group {form.name}.")
    tell_receipt(context, receipt)
    return go("/groups")


@router.post("/group/remove")
def remove_group(context: Context, name: Text) -> Response:
    receipt = GroupService(context.people).remove(name)
    tell(context, f"Removed the group {name}.")
    tell_receipt(context, receipt)
    return go("/groups")


@router.post("/schedule")
def save_schedule(context: Context, name: Text = "", hours: Text = "") -> Response:
    try:
        receipt = GroupService(context.people).set_schedule(name, hours)
    except PalmgateError as error:
        return _list(context, 0, (name, hours), error)
    tell(context, f"Saved the schedule {name}.")
    tell_receipt(context, receipt)
    return go("/groups")


@router.post("/schedule/remove")
def remove_schedule(context: Context, name: Text) -> Response:
    try:
        GroupService(context.people).remove_schedule(name)
    except PalmgateError as error:
        return _list(context, 0, problem=error)
    tell(context, f"Removed the schedule {name}.")
    return go("/groups")


def _list(
    context: RequestContext, start: int, typed: tuple[str, str] = ("", ""), problem: Exception | None = None
) -> Response:
    groups = context.store.groups.all()
    rows = [
        (each.name, context.store.groups.size(each.name), doors_text(each))
        for each in groups[start : start + PAGE_ROWS]
    ]
    schedules = {name: schedule_text(hours) for name, hours in sorted(context.store.site.policy().schedules.items())}
    return page(
        context,
        "groups",
        rows=rows,
        start=start,
        total=len(groups),
        schedules=schedules,
        typed=typed,
        unconfirmed=context.hub.revisions.unconfirmed(GROUPS),
        problem=problem,
    )


def _form(
    context: RequestContext, name: str, was: str, hours: dict[str, str], problem: Exception | None = None
) -> Response:
    doors = [*sorted({*hours, *(door.name for door in context.hub.terminals.all())} - {EVERY_DOOR}), EVERY_DOOR]
    schedules = sorted(context.store.site.policy().schedules)
    return page(context, "group", name=name, was=was, hours=hours, doors=doors, schedules=schedules, problem=problem)
