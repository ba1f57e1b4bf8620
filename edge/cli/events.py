"""`palmgate events`."""

import sys
from collections.abc import Iterable
from contextlib import nullcontext
from datetime import datetime
from typing import Annotated

import msgspec
import typer

from edge.cli.options import JsonOption, State
from edge.cli.printing import say, say_json
from edge.cli.receipts import find_store
from edge.core.errors import PalmgateError
from edge.core.event import Event, EventType
from edge.core.event_table import event_table
from edge.core.person import person_id
from edge.store.event_log import EventFilter


def events(
    state: State,
    as_json: JsonOption = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print a table for a spreadsheet.")] = False,
    person: Annotated[str | None, typer.Option("--person", metavar="PERSON", help="Only this person's.")] = None,
    terminal: Annotated[str | None, typer.Option("--terminal", metavar="NAME", help="Only this door's.")] = None,
    event_type: Annotated[EventType | None, typer.Option("--type", help="Only events of this type.")] = None,
    since: Annotated[
        str | None, typer.Option("--since", metavar="TIME", help="From this time, as 2027-03-01 or 2027-03-01T08:30.")
    ] = None,
    until: Annotated[str | None, typer.Option("--until", metavar="TIME", help="Before this time.")] = None,
    last: Annotated[
        int | None, typer.Option("--last", metavar="N", min=1, max=sys.maxsize, help="Only the newest N.")
    ] = None,
) -> None:
    """Print the event log, oldest first."""
    state.read_config()
    if as_json and as_csv:
        raise PalmgateError("give --json or --csv, not both")
    person = None if person is None else person_id(person)
    start, end = _time("--since", since), _time("--until", until)
    write = _write_json if as_json else _write_csv if as_csv else _write_text
    store = find_store(state.folder)
    with store or nullcontext():
        write(store.events.read(EventFilter(person, terminal, event_type, None, start, end), last) if store else ())


def _time(option: str, text: str | None) -> datetime | None:
    """ISO 8601, in local time unless it names a zone."""
    if text is None:
        return None
    try:
        return datetime.fromisoformat(text).astimezone()
    except (OverflowError, ValueError) as error:
        raise PalmgateError(f"{option} takes a time such as 2027-03-01 or 2027-03-01T08:30, not {text!r}") from error


def _write_text(log: Iterable[Event]) -> None:
    for event in log:
        marks = [
            mark for mark, shown in (("replay", event.replay), ("clock not trusted", not event.clock_trusted)) if shown
        ]
        time = event.time.astimezone().isoformat(" ", "seconds")
        say(event.seq, time, event.event_type, event.reason, event.person, *filter(None, [event.detail]), *marks)


def _write_json(log: Iterable[Event]) -> None:
    for event in log:
        say_json(msgspec.to_builtins(event))


def _write_csv(log: Iterable[Event]) -> None:
    sys.stdout.writelines(event_table(log))
