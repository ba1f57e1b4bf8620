"""Weekly schedules as text, such as `Mon-Fri 08:00-18:00; Sat 22:00-06:00; Hol 10am-2pm`."""

import re
from collections import defaultdict
from itertools import groupby

from edge.core import limits
from edge.core.dates import folded
from edge.core.errors import PalmgateError
from edge.core.rules import HOLIDAY, MINUTES_A_DAY, Hours, Schedule

_DAYS = ("mondays", "tuesdays", "wednesdays", "thursdays", "fridays", "saturdays", "sundays", "holidays")
_GROUPS = {"weekdays": range(5), "weekends": range(5, 7), "weekend": range(5, 7), "daily": range(7)}
_TIME = r"(?:\d{1,2}(?:[:.h]?\d\d(?::00)?|h)?(?: ?[ap]m\b)?|noon|midnight)"
_TOKEN = re.compile(rf"(?:({_TIME})-({_TIME})|([a-z]+)\.?(?:-([a-z]+)\.?)?:?)(?:[ ,;/&+]+|$)")
_EXAMPLE = "write a schedule as `Mon-Fri 08:00-18:00; Sat 09:00-13:00`"
_NOON = MINUTES_A_DAY // 2


def parse_schedule(text: str) -> Schedule:
    """Days, then the ranges that they share. Days alone are whole days; ranges alone are Monday to Sunday."""
    plain = re.sub(r"\b([ap])\.m\.?|(?<=\d)([ap])\.m\.?", r"\1\2m", folded(text.replace("\n", ";")))
    plain = re.sub(r" ?- ?| to ", "-", plain).replace(" and ", ",").replace("every day", "daily")
    schedule = {hours for part in plain.split(";") for hours in _hours(part.strip())}
    if not 0 < len(schedule) <= limits.SCHEDULE_RANGES:
        raise PalmgateError(f"a schedule has 1 to {limits.SCHEDULE_RANGES} ranges a week; {_EXAMPLE}")
    return tuple(sorted(schedule))


def schedule_text(schedule: Schedule) -> str:
    ranges: dict[int, list[str]] = defaultdict(list)
    for hours in sorted(schedule):
        ranges[hours.day].append(_range_text(hours))
    parts = []
    for (times, _), run in groupby(range(len(_DAYS)), lambda day: (ranges[day], day == HOLIDAY)):
        first, *rest = (_DAYS[day][:3].title() for day in run)
        if times:
            parts.append(f"{'-'.join([first, *rest[-1:]])} {', '.join(times)}")
    return "; ".join(parts) or "never"


def _range_text(hours: Hours) -> str:
    """A night such as 11:00-10:00 gets its am and pm, without which `_range` would refuse it."""
    halves = 10 * 60 <= hours.end <= hours.start < 13 * 60
    times = (hours.start, hours.end)
    return "-".join(f"{time // 60:02}:{time % 60:02}{('am', 'pm')[time >= _NOON] * halves}" for time in times)


def _hours(part: str) -> list[Hours]:
    found: list[Hours] = []
    days: list[int] = []
    after_range, position = False, 0
    while position < len(part):
        token = _TOKEN.match(part, position)
        if token is None:
            raise PalmgateError(f"cannot read {part[position:]!r}; {_EXAMPLE}")
        position = token.end()
        if token[1]:
            found += [Hours(day, *_range(token[1], token[2])) for day in days or _GROUPS["daily"]]
        elif after_range and not days:
            raise PalmgateError(f"the days come before their hours in {part!r}; {_EXAMPLE}")
        else:
            days = ([] if after_range else days) + _days(token[3], token[4])
        after_range = bool(token[1])
    return found if after_range else found + [Hours(day, 0, MINUTES_A_DAY) for day in days]


def _days(first: str, last: str | None) -> list[int]:
    if last is None:
        return list(_GROUPS.get(first) or [_day(first)])
    start, end = _day(first), _day(last)
    if HOLIDAY in (start, end) or start == end:
        raise PalmgateError(f"{first}-{last} is not a run of weekdays; {_EXAMPLE}")
    return [(start + step) % 7 for step in range((end - start) % 7 + 1)]


def _day(word: str) -> int:
    for day, name in enumerate(_DAYS):
        if len(word) >= 2 and name.startswith(word):
            return day
    raise PalmgateError(f"{word!r} is not a day; {_EXAMPLE}")


def _range(first: str, last: str) -> tuple[int, int]:
    """`9-5` and `9:00-5:00` may be a working day or a night, and `1-5pm` may start at either 1, so they are refused."""
    start, end = _minutes(first), _minutes(last) or MINUTES_A_DAY
    start_unsure, end_unsure = (re.fullmatch(r"([1-9]|1[0-2])([:.h]?\d\d)*h?", time) for time in (first, last))
    twelve_hour = any(time.endswith("m") for time in (first, last))
    if (twelve_hour and (start_unsure or end_unsure)) or (end_unsure and start_unsure and end <= start):
        raise PalmgateError(f"{first}-{last} is ambiguous: use 24-hour times such as 09:00-17:00, or am and pm on both")
    if start in (end, MINUTES_A_DAY):
        raise PalmgateError(f"{first}-{last} is ambiguous: write a whole day as 00:00-24:00")
    return start, end


def _minutes(time: str) -> int:
    if time in ("midnight", "noon"):
        return _NOON * (time == "noon")
    parts = re.fullmatch(r"(\d{1,2}?)[:.h]?(\d\d)?(?::00)? ?([ap]m)?", time)
    assert parts is not None
    hour, minute, half = int(parts[1]), int(parts[2] or 0), parts[3]
    total = 60 * (hour % 12 if half else hour) + minute + _NOON * (half == "pm")
    if minute >= 60 or total > MINUTES_A_DAY or (half and not 1 <= hour <= 12):
        raise PalmgateError(f"{time!r} is not a time of day")
    return total
