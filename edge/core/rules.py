"""Where and when a person may enter, and the site's calendar that the times refer to."""

from datetime import UTC, date, datetime
from itertools import product
from typing import Annotated
from zoneinfo import ZoneInfo

import msgspec

from edge.core import limits
from edge.core.errors import PalmgateError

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

    def shown(self, time: datetime) -> datetime:
        """The same for a logged time, which may lie at the very end of the calendar."""
        try:
            return self.local(time)
        except (OverflowError, ValueError):
            return time

    def instant(self, time: datetime) -> datetime:
        """A time with no zone is read on the site's clocks."""
        zone = time.tzinfo or (ZoneInfo(self.time_zone) if self.time_zone else None)
        return time.replace(tzinfo=zone).astimezone(UTC)

    def named(self) -> "Site":
        """The same site with its zone spelt out, as another machine needs it."""
        from tzlocal import get_localzone_name

        return Site(self.time_zone or get_localzone_name() or "UTC", self.holidays)


def narrowed(rules: Rules, limit: Rules) -> Rules:
    """`rules`, less whatever `limit` forbids. Hours are compared by the day on which they start."""
    doors = limit.doors if rules.doors is None else tuple(filter(limit.allows_door, rules.doors))
    starts: list[date] = [day for day in (rules.valid_from, limit.valid_from) if day]
    ends: list[date] = [day for day in (rules.valid_until, limit.valid_until) if day]
    schedule = shared_hours(rules.schedule, limit.schedule)
    suspended = rules.suspended or limit.suspended
    return Rules(doors, schedule, max(starts, default=None), min(ends, default=None), suspended)


def shared_hours(schedule: Schedule | None, limit: Schedule | None) -> Schedule | None:
    if schedule is None or limit is None:
        return limit if schedule is None else schedule
    shared = set()
    for ours, theirs in product(schedule, limit):
        start, end = max(ours.start, theirs.start), min(_end(ours), _end(theirs))
        if ours.day == theirs.day and start < end:
            shared.add(Hours(ours.day, start, (end - 1) % MINUTES_A_DAY + 1))
    return tuple(sorted(shared))[: limits.SCHEDULE_RANGES]


def _end(hours: Hours) -> int:
    """In minutes from the midnight before its start."""
    return hours.end + MINUTES_A_DAY * (hours.end <= hours.start)


def check_dates(rules: Rules) -> None:
    if rules.valid_from and rules.valid_until and rules.valid_from > rules.valid_until:
        raise PalmgateError(f"valid_from, {rules.valid_from}, is after valid_until, {rules.valid_until}")
