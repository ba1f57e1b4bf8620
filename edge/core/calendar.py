"""Changing the site's time zone and holidays."""

from collections.abc import Set
from datetime import date
from zoneinfo import available_timezones

from edge.core import limits
from edge.core.dates import folded
from edge.core.errors import PalmgateError
from edge.core.rules import Site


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


def with_holidays(site: Site, added: Set[date], removed: Set[date]) -> Site:
    if strays := sorted(removed - set(site.holidays)):
        raise PalmgateError(f"{strays[0]} is not a holiday, so nothing was changed")
    holidays = sorted({*site.holidays, *added} - set(removed))
    if len(holidays) > limits.HOLIDAYS:
        raise PalmgateError(f"a site has at most {limits.HOLIDAYS:,} holidays; remove past ones")
    return Site(site.time_zone, tuple(holidays))
