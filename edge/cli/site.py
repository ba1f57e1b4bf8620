"""`palmgate site`."""

from contextlib import nullcontext
from typing import Annotated

import msgspec
import typer

from edge.cli import options
from edge.cli.options import State
from edge.cli.printing import say, say_json
from edge.cli.receipts import find_store, people_in
from edge.core.calendar import parse_zone
from edge.core.dates import parse_date
from edge.core.rules import Site
from edge.store.store import Store
from edge.system.clock import Clock


def site(
    state: State,
    time_zone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Such as Europe/Paris; or machine, for this machine's.")
    ] = None,
    add_holiday: Annotated[list[str] | None, typer.Option(metavar="DATE", help="May be repeated.")] = None,
    remove_holiday: Annotated[list[str] | None, typer.Option(metavar="DATE", help="May be repeated.")] = None,
    date_order: options.DateOrderOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Show or set the site's time zone and holidays."""
    settings, folder = state.read_config(), state.folder
    added, removed = ({parse_date(day, date_order) for day in days or ()} for days in (add_holiday, remove_holiday))
    zone = msgspec.UNSET if time_zone is None else parse_zone(time_zone)
    if time_zone is not None or added or removed:
        with people_in(Store.open(folder), settings) as people:
            calendar = people.set_calendar(zone, added, removed)
    else:
        found = find_store(folder)
        with found or nullcontext():
            calendar = found.site.get() if found else Site()
    stamp = Clock(settings, folder, read_only=True).stamp()
    now = calendar.local(stamp.time).isoformat(timespec="seconds")
    if as_json:
        say_json({**msgspec.to_builtins(calendar.named()), "time": now, "clock_trusted": stamp.clock_trusted})
        return
    say("time zone", calendar.named().time_zone, *([] if calendar.time_zone else ["this machine's"]))
    say("time", now, "trusted" if stamp.clock_trusted else "not trusted")
    for holiday in calendar.holidays:
        say("holiday", holiday)
