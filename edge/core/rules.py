"""Where and when a person may enter, and the site's calendar that the times refer to."""

from datetime import date, datetime
from typing import Annotated
from zoneinfo import ZoneInfo

import msgspec

from edge.core import limits

HOLIDAY = 7  # an eighth kind of day, after Monday (0) to Sunday (6)
MINUTES_A_DAY = 24 * 60


class Hours(msgspec.Struct, frozen=True, order=True, forbid_unknown_fields=True):
    """Minutes after local midnight, from `start` to just before `end`. If `end` <= `start` it is on the next day."""

    day: Annotated[int, msgspec.Meta(ge=0, le=HOLIDAY)]
    start: Annotated[int, msgspec.Meta(ge=0, lt=MINUTES_A_DAY)]
    end: Annotated[int, msgspec.Meta(gt=0, le=MINUTES_A_DAY)]


Schedule = Annotated[tuple[Hours, ...], msgspec.Meta(max_length=limits.SCHEDULE_RANGES)]


class Rules(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """None is no restriction, whereas no doors or an empty schedule lets nobody in. Both dates are included."""

    doors: Annotated[tuple[str, ...], msgspec.Meta(max_length=limits.DOORS_A_PERSON)] | None = None
    schedule: Schedule | None = None
    valid_from: date | None = None
    valid_until: date | None = None
    suspended: bool = False

    @property
    def needs_time(self) -> bool:
        return (self.schedule, self.valid_from, self.valid_until) != (None, None, None)

    def allows_door(self, door: str) -> bool:
        return self.doors is None or door in self.doors


class Site(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`time_zone` is an IANA name, or None for this machine's zone."""

    time_zone: str | None = None
    holidays: Annotated[tuple[date, ...], msgspec.Meta(max_length=limits.HOLIDAYS)] = ()

    def local(self, time: datetime) -> datetime:
        """What the clocks on the site's walls show at that instant."""
        return time.astimezone(None if self.time_zone is None else ZoneInfo(self.time_zone))

    def named(self) -> "Site":
        """The same site with its zone spelt out, as another machine needs it."""
        from tzlocal import get_localzone_name

        return Site(self.time_zone or get_localzone_name() or "UTC", self.holidays)
