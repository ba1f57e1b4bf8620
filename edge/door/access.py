"""Whether someone whose palm has matched may enter.

Invariant: a rule that needs the time admits nobody without a trusted clock. Hours are wall-clock hours, so the
hour that daylight saving repeats counts twice, and the hour that it skips not at all.
"""

from datetime import date, datetime, timedelta
from datetime import time as time_of_day

from edge.core.event import Stamp
from edge.core.reasons import Denial, Matching, Reason
from edge.core.rules import HOLIDAY, Rules, Schedule, Site


def decide(
    rules: Rules,
    site: Site,
    stamp: Stamp,
    *,
    lockdown: bool = False,
    blocked: bool = False,
    expired: bool = False,
    until_time: time_of_day | None = None,
) -> Reason:
    """MATCH, or why not, at the stamp's door and time. `expired` says that the expiry has been seen before."""
    denials = {
        Denial.LOCKDOWN: lockdown,
        Denial.BLOCKED: blocked,
        Denial.SUSPENDED: rules.suspended,
        Denial.WRONG_DOOR: not rules.allows_door(stamp.terminal),
        Denial.EXPIRED: expired,
        Denial.CLOCK_UNTRUSTED: rules.needs_time and not stamp.clock_trusted,
    }
    for reason, applies in denials.items():
        if applies:
            return reason
    return _by_time(rules, site, stamp.time, until_time) if rules.needs_time else Matching.MATCH


def in_hours(schedule: Schedule, site: Site, time: datetime) -> bool:
    """Hours that cross midnight belong to the day on which they start."""
    local = site.local(time)
    minute = 60 * local.hour + local.minute
    today, yesterday = (_kind_of_day(local.date() - timedelta(days), site) for days in (0, 1))
    for hours in schedule:
        overnight = hours.end <= hours.start
        if hours.day == today and hours.start <= minute and (overnight or minute < hours.end):
            return True
        if hours.day == yesterday and overnight and minute < hours.end:
            return True
    return False


def _by_time(rules: Rules, site: Site, time: datetime, until_time: time_of_day | None) -> Reason:
    today, now = site.local(time).date(), site.local(time).time()
    if rules.valid_until is not None and (today, now) >= (rules.valid_until, until_time or time_of_day.max):
        return Denial.EXPIRED
    if rules.valid_from is not None and today < rules.valid_from:
        return Denial.NOT_YET_VALID
    if rules.schedule is None or in_hours(rules.schedule, site, time):
        return Matching.MATCH
    return Denial.HOLIDAY if today in site.holidays else Denial.OUTSIDE_HOURS


def _kind_of_day(day: date, site: Site) -> int:
    return HOLIDAY if day in site.holidays else day.weekday()
