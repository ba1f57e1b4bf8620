"""The site's settings that stay where people are changed. Doors get only what follows from them."""

import re
from datetime import date

from msgspec import Struct

from edge.core.dates import folded
from edge.core.errors import PalmgateError
from edge.core.rules import Schedule, Site


class SitePolicy(Struct, frozen=True):
    yearly_holidays: tuple[tuple[int, int], ...] = ()  # month and day
    erase_leavers_after_days: int | None = None
    schedules: dict[str, Schedule] = {}  # by name
    columns: dict[str, str] = {}  # the field that each of a table's own headings stands for

    def yearly_texts(self) -> list[str]:
        return [f"{month:02}-{day:02}" for month, day in self.yearly_holidays]

    def single_holidays(self, site: Site) -> list[date]:
        return [day for day in site.holidays if (day.month, day.day) not in self.yearly_holidays]


def parse_keeping(text: str) -> int | None:
    """A number of days, or None for `never`."""
    if not re.fullmatch(r"never|[0-9]{1,9}", plain := folded(text)):
        raise PalmgateError(f"{text!r} is neither a number of days nor `never`")
    return None if plain == "never" else int(plain)
