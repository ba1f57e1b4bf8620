"""Changing the site's time zone and holidays."""

import re
from calendar import isleap
from collections.abc import Iterable, Set
from datetime import date, timedelta
from zoneinfo import available_timezones

from edge.core import limits
from edge.core.dates import DateOrder, folded, parse_date
from edge.core.errors import PalmgateError
from edge.core.rules import Site

YEARS_AHEAD = 3
_DAYS_A_YEAR = 366


def parse_zone(text: str) -> str | None:
    """An IANA name, or None for `machine`. Abbreviations such as EST are refused: they ignore daylight saving."""
    typed = folded(text).replace(" ", "_")
    if typed == "machine":
        return None
    zones = {zone.casefold(): zone for zone in available_timezones() if "/" in zone or zone == "UTC"}
    if typed not in zones:
        near = sorted(zone for name, zone in zones.items() if name.endswith(f"/{typed}")) or ["Europe/Paris"]
        raise PalmgateError(f"{text!r} is not a time zone; give a region and a city, such as {' or '.join(near)}")
    return zones[typed]


def parse_days(text: str, order: DateOrder | None = None) -> set[date]:
    """One date, or all from one to another, as `2027-12-24 to 2027-12-31`."""
    ends = [parse_date(each, order) for each in re.split(r"\.\.| to ", text, maxsplit=1)]
    if not 0 <= (length := (ends[-1] - ends[0]).days) < _DAYS_A_YEAR:
        raise PalmgateError(f"{text!r} does not end within a year after its start")
    return {ends[0] + timedelta(days) for days in range(length + 1)}


def yearly_dates(days: Iterable[tuple[int, int]], this_year: int) -> set[date]:
    """From this year on, for as long as a door might be away from its hub."""
    years = range(this_year, this_year + YEARS_AHEAD + 1)
    return {date(year, *day) for day in days for year in years if day != (2, 29) or isleap(year)}


def with_holidays(site: Site, added: Set[date], removed: Set[date]) -> Site:
    if strays := sorted(removed - set(site.holidays)):
        raise PalmgateError(f"{strays[0]} is not a holiday, so nothing was changed")
    holidays = sorted({*site.holidays, *added} - set(removed))
    if len(holidays) > limits.HOLIDAYS:
        raise PalmgateError(f"a site has at most {limits.HOLIDAYS:,} holidays; remove past ones")
    return Site(site.time_zone, tuple(holidays))
