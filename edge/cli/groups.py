"""`palmgate group` and `palmgate schedule`."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Annotated

import typer

from edge.cli.options import JsonOption, State, add_command
from edge.cli.printing import say, say_json
from edge.cli.receipts import find_store, people_in, say_receipt
from edge.core.errors import PalmgateError
from edge.core.person_text import parse_doors
from edge.core.schedule import schedule_text
from edge.gallery.group_service import GroupService, doors_of, doors_text, hours_by_door
from edge.store.store import Store

Name = Annotated[str, typer.Argument(metavar="NAME")]


@contextmanager
def _service(state: State) -> Iterator[GroupService]:
    with people_in(Store.open(state.folder), state.read_config()) as people:
        yield GroupService(people)


def set_group(
    state: State,
    name: Name,
    doors: Annotated[
        str | None, typer.Option(metavar="NAMES", help="In the place of its doors; or all, or none.")
    ] = None,
    add_doors: Annotated[str | None, typer.Option(metavar="NAMES", help="Besides its other doors.")] = None,
    schedule: Annotated[
        str | None, typer.Option(metavar="HOURS", help="At those doors: hours, a schedule's name, or always.")
    ] = None,
) -> None:
    """Make or change a group."""
    if (doors is not None and add_doors is not None) or (doors, add_doors, schedule) == (None, None, None):
        raise PalmgateError("give --doors or --add-doors, or --schedule alone for all of the group's doors")
    named = add_doors if doors is None else doors
    with _service(state) as groups:
        receipt = groups.change(
            name, None if named is None else doors_of(parse_doors(named)), schedule, keep_others=doors is None
        )
        say(groups.get(name).name, doors_text(groups.get(name)))
    say_receipt(receipt)


def list_groups(state: State, as_json: JsonOption = False) -> None:
    """List the groups, with their numbers of members and their doors."""
    state.read_config()
    with find_store(state.folder) or nullcontext() as store:
        for group, size in ((group, store.groups.size(group.name)) for group in store.groups.all()) if store else ():
            if as_json:
                doors = hours_by_door(group)
                say_json({"group": group.name, "members": size, "doors": doors})
            else:
                say(group.name, size, doors_text(group))


def remove_group(state: State, name: Name) -> None:
    """Remove a group. Its members lose what it gave them."""
    with _service(state) as groups:
        receipt = groups.remove(name)
    say(f"Removed the group {name}.")
    say_receipt(receipt)


def set_schedule(state: State, name: Name, hours: Annotated[str, typer.Argument(metavar="HOURS")]) -> None:
    """Name some hours, or change them for every group that follows the name."""
    with _service(state) as groups:
        say_receipt(groups.set_schedule(name, hours))


def list_schedules(state: State) -> None:
    """List the named schedules."""
    state.read_config()
    with find_store(state.folder) or nullcontext() as store:
        for name, hours in sorted(store.site.policy().schedules.items()) if store else ():
            say(name, schedule_text(hours))


def remove_schedule(state: State, name: Name) -> None:
    """Remove a named schedule that no group follows."""
    with _service(state) as groups:
        groups.remove_schedule(name)


group_app = typer.Typer(help="Groups, which grant doors and hours.", no_args_is_help=True, rich_markup_mode=None)
add_command(group_app, "set", set_group)
add_command(group_app, "list", list_groups)
add_command(group_app, "remove", remove_group)

schedule_app = typer.Typer(help="Named hours, for groups.", no_args_is_help=True, rich_markup_mode=None)
add_command(schedule_app, "set", set_schedule)
add_command(schedule_app, "list", list_schedules)
add_command(schedule_app, "remove", remove_schedule)
