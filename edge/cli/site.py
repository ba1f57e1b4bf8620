"""`palmgate site`."""

from contextlib import nullcontext
from typing import Annotated

import msgspec
import typer

from edge.cli import options
from edge.cli.options import State
from edge.cli.printing import say, say_json
from edge.cli.receipts import find_store
from edge.core.calendar import parse_days, parse_zone
from edge.core.rules import Site
from edge.core.site_policy import SitePolicy, parse_keeping
from edge.gallery.site_service import SiteService
from edge.store.store import Store
from edge.system.clock import Clock

DaysOption = Annotated[list[str] | None, typer.Option(metavar="DAYS", help="A date, or DATE..DATE. May be repeated.")]


def site(
    state: State,
    time_zone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Such as Europe/Paris; or machine, for this machine's.")
    ] = None,
    add_holiday: DaysOption = None,
    remove_holiday: DaysOption = None,
    yearly: Annotated[bool, typer.Option("--yearly", help="Add or remove those days in every year.")] = False,
    erase_leavers_after: Annotated[
        str | None, typer.Option(metavar="DAYS", help="Erase palms so many days after a last day; or never.")
    ] = None,
    date_order: options.DateOrderOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Show or set the site's time zone, its holidays, and how long leavers' palms are kept."""
    settings, folder = state.read_config(), state.folder
    added, removed = (
        {day for text in texts or () for day in parse_days(text, date_order)} for texts in (add_holiday, remove_holiday)
    )
    zone = msgspec.UNSET if time_zone is None else parse_zone(time_zone)
    keeping = None if erase_leavers_after is None else parse_keeping(erase_leavers_after)
    changes_calendar = time_zone is not None or added or removed
    store = Store.open(folder) if changes_calendar or erase_leavers_after is not None else find_store(folder)
    with store or nullcontext():
        if store and changes_calendar:
            SiteService(store, options.who_asks()).set_calendar(zone, added, removed, yearly=yearly)
        if store and erase_leavers_after is not None:
            SiteService(store, options.who_asks()).erase_leavers_after(keeping)
        calendar, policy = (store.site.get(), store.site.policy()) if store else (Site(), SitePolicy())
    stamp = Clock(settings, folder, read_only=True).stamp()
    now = calendar.local(stamp.time).isoformat(timespec="seconds")
    yearly_holidays = policy.yearly_texts()
    if as_json:
        fields = {"yearly_holidays": yearly_holidays, "erase_leavers_after_days": policy.erase_leavers_after_days}
        say_json({**msgspec.to_builtins(calendar.named()), "time": now, "clock_trusted": stamp.clock_trusted, **fields})
        return
    say("time zone", calendar.named().time_zone, *([] if calendar.time_zone else ["this machine's"]))
    say("time", now, "trusted" if stamp.clock_trusted else "not trusted")
    if policy.erase_leavers_after_days is not None:
        say("leavers' palms", f"erased after {policy.erase_leavers_after_days} days")
    for holiday in yearly_holidays:
        say("holiday", holiday, "every year")
    for day in policy.single_holidays(calendar):
        say("holiday", day)
