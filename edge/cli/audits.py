"""`palmgate who`, `attendance`, `export` and `palms`."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import msgspec
import typer

from edge.cli import options
from edge.cli.options import EXIT_REFUSED, JsonOption, State
from edge.cli.printing import counted, note, say, say_json
from edge.cli.receipts import find_store, people_in, say_receipt
from edge.cli.rules import PersonArgument
from edge.core.dates import parse_date
from edge.core.errors import PalmgateError
from edge.core.event_table import struct_table
from edge.core.person import person_id
from edge.core.person_text import door_names, parse_doors
from edge.gallery import audits
from edge.gallery.people_service import NoSuchPerson
from edge.store.store import Store


@contextmanager
def _reading(state: State) -> Iterator[Store]:
    state.read_config()
    if (store := find_store(state.folder)) is None:
        raise typer.Exit(EXIT_REFUSED)
    with store:
        try:
            yield store
        except NoSuchPerson as error:
            note(str(error))
            raise typer.Exit(EXIT_REFUSED) from None


def who(
    state: State,
    door: Annotated[str | None, typer.Option(metavar="NAME", help="This terminal, by default.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List who may enter a door, when, and through which group."""
    with _reading(state) as store:
        if door is None and store.is_hub():
            raise PalmgateError("give --door; `palmgate hub terminals` lists them")
        (door,) = door_names([door or state.read_config().terminal])
        if store.is_hub() and not store.terminals.find(door):
            note(f"Warning: no door here is named {door}.")
        for entrant in audits.entrants(store, door):
            if as_json:
                say_json(msgspec.to_builtins(entrant))
            else:
                ways = (f"{way.group or 'own rules'}: {way.schedule or 'always'}" for way in entrant.through)
                say(entrant.person, entrant.name, *ways, *filter(None, [entrant.dates]))


def attendance(
    state: State,
    first: Annotated[str | None, typer.Option("--from", metavar="DATE", help="Today, by default.")] = None,
    last: Annotated[str | None, typer.Option("--to", metavar="DATE", help="The last day; today, by default.")] = None,
    exits: Annotated[str | None, typer.Option(metavar="NAMES", help="The doors by which people leave.")] = None,
    date_order: options.DateOrderOption = None,
    as_json: JsonOption = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print a table for a spreadsheet.")] = False,
) -> None:
    """Print each person's first in and last out on each day."""
    with _reading(state) as store:
        days = [parse_date(text, date_order) if text else store.site.today() for text in (first, last)]
        rows = audits.attendance(store, days[0], days[1], parse_doors(exits or "none") or ())
    if as_csv:
        sys.stdout.writelines(struct_table(audits.Attendance, rows))
        return
    for row in rows:
        if as_json:
            say_json(msgspec.to_builtins(row))
        else:
            came, left = (time and time.time() for time in (row.first_in, row.last_out))
            say(row.day, row.person, row.name, came, row.first_door, left, row.last_door)


def export(state: State, person: PersonArgument) -> None:
    """Print all that is held about a person, as JSON."""
    with _reading(state) as store:
        print(json.dumps(audits.all_about(store, person_id(person)), ensure_ascii=False, indent=2))


def palms(
    state: State,
    person: PersonArgument,
    erase: Annotated[int | None, typer.Option(metavar="NUMBER", min=1, max=sys.maxsize, help="Erase this one.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List a person's palms, oldest first, or erase one."""
    with _reading(state) as store:
        if store.people.member(person := person_id(person)) is None:
            raise NoSuchPerson(person)
        listed = audits.listed_palms(store, person)
    if erase is not None:
        erase_palm(state, person, erase)
        return
    for palm in listed:
        if as_json:
            say_json(msgspec.to_builtins(palm))
        else:
            say(palm.palm, palm.modality, counted(palm.samples, "sample"))


def erase_palm(state: State, person: str, palm: int) -> None:
    with people_in(find_store(state.folder, read_only=False), state.read_config()) as people:
        receipt = people.erase_palm(person, palm)
    say(f"Erased palm {palm} of {person}.")
    say_receipt(receipt)
