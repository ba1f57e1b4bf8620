"""`palmgate events`."""

import sys
from collections.abc import Iterable
from contextlib import nullcontext, suppress
from datetime import datetime
from typing import Annotated

import msgspec
import typer

from edge.cli.options import JsonOption, State
from edge.cli.printing import say, say_json
from edge.cli.receipts import find_store
from edge.core.errors import PalmgateError, StoreFault
from edge.core.event import Event, EventType
from edge.core.event_table import event_table
from edge.core.person import person_id
from edge.core.rules import Site
from edge.gallery.names import named_table
from edge.store.event_log import EventFilter
from edge.store.store import Store


def events(
    state: State,
    as_json: JsonOption = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print a table for a spreadsheet.")] = False,
    names: Annotated[bool, typer.Option("--names", help="With --csv, add the name and the site's time.")] = False,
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
    if names and not as_csv:
        raise PalmgateError("--names goes with --csv")
    store = find_store(state.folder)
    with store or nullcontext():
        site = _site(store)
        start, end = _time("--since", since, site), _time("--until", until, site)
        log = store.events.read(EventFilter(person, terminal, event_type, None, start, end), last) if store else ()
        if as_csv:
            sys.stdout.writelines(named_table(store, log) if store and names else event_table(log))
        elif as_json:
            _write_json(log)
        else:
            _write_text(log, site, with_doors=bool(store and store.is_hub()))


def _site(store: Store | None) -> Site:
    """Settings that cannot be read must not hide the log."""
    with suppress(StoreFault):
        return store.site.get() if store else Site()
    return Site()


def _time(option: str, text: str | None, site: Site) -> datetime | None:
    """ISO 8601, in the site's time unless it names a zone."""
    if text is None:
        return None
    try:
        return site.instant(datetime.fromisoformat(text))
    except (OverflowError, ValueError) as error:
        raise PalmgateError(f"{option} takes a time such as 2027-03-01 or 2027-03-01T08:30, not {text!r}") from error


def _write_text(log: Iterable[Event], site: Site, *, with_doors: bool) -> None:
    for event in log:
        marks = [
            mark for mark, shown in (("replay", event.replay), ("clock not trusted", not event.clock_trusted)) if shown
        ]
        time = site.shown(event.time).isoformat(" ", "seconds")
        door = [event.terminal] * with_doors
        say(event.seq, time, *door, event.event_type, event.reason, event.person, *filter(None, [event.detail]), *marks)


def _write_json(log: Iterable[Event]) -> None:
    for event in log:
        say_json(msgspec.to_builtins(event))
