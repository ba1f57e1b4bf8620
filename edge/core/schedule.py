"""Weekly schedules as text, such as `Mon-Fri 08:00-18:00; Sat 22:00-06:00; Hol 10am-2pm`."""

import re
from collections import defaultdict
from datetime import time as clock_time
from functools import lru_cache
from itertools import groupby

from edge.core import limits
from edge.core.dates import folded
from edge.core.errors import PalmgateError
from edge.core.rules import HOLIDAY, MINUTES_A_DAY, Hours, Schedule

_DAYS = ("mondays", "tuesdays", "wednesdays", "thursdays", "fridays", "saturdays", "sundays", "holidays")
_GROUPS = {"weekdays": range(5), "weekends": range(5, 7), "weekend": range(5, 7), "daily": range(7)}
_TIME = r"(?:\d{1,2}(?:[:.h]?\d\d(?::00)?|h)?(?: ?[ap]m\b)?|noon|midnight)"
_TOKEN = re.compile(rf"(?:({_TIME})-({_TIME})|([a-z]+)\.?(?:-([a-z]+)\.?)?:?)(?:[ ,;/&+]+|$)")
_UNMARKED = re.compile(r"([1-9]|1[0-2])([:.h]?\d\d)*h?")  # with no leading zero, am or pm to say which half of the day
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


@lru_cache(256)  # a list of people holds few schedules, many times over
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
    """A range that `_range` would refuse as ambiguous gets its am and pm."""
    first, last = (f"{time // 60:02}:{time % 60:02}" for time in (hours.start, hours.end))
    if _afternoon_reading(first, last) is None:
        return f"{first}-{last}"
    return f"{_twelve_hour(hours.start)}-{_twelve_hour(hours.end)}"


def _twelve_hour(time: int) -> str:
    return f"{time // 60 % 12 or 12}:{time % 60:02}{'pm' if _NOON <= time < MINUTES_A_DAY else 'am'}"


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
    start, end = _minutes(first), _minutes(last) or MINUTES_A_DAY
    if start in (end, MINUTES_A_DAY) and _afternoon_reading(first, last) is None:
        raise PalmgateError(f"{first}-{last} is ambiguous: write a whole day as 00:00-24:00")
    if other := _afternoon_reading(first, last):
        readings = (f"`{_twelve_hour(since)}-{_twelve_hour(until)}`" for since, until in (other, (start, end)))
        raise PalmgateError(f"{first}-{last} is ambiguous: write {' or '.join(readings)}")
    if first.endswith("m") != last.endswith("m") and any(map(_UNMARKED.fullmatch, (first, last))):
        raise PalmgateError(f"{first}-{last} is ambiguous: use 24-hour times such as 09:00-17:00, or am and pm on both")
    return start, end


def _afternoon_reading(first: str, last: str) -> tuple[int, int] | None:
    """The range as someone may have meant it who left out a `pm`, as in `9-5`, `09:00-6:30` and `1-5`."""
    start, end = _minutes(first), _minutes(last) or MINUTES_A_DAY
    if last.endswith(("m", "noon", "midnight")):
        return None
    is_unmarked = bool(_UNMARKED.fullmatch(last))
    if end <= start < end + _NOON and end < _NOON + 60:  # a night, which could also end in the afternoon
        is_on_24_hour_clock = (
            start >= _NOON + 60 and not first.endswith("m") and (not is_unmarked or 600 <= end < _NOON)
        )
        return None if is_on_24_hour_clock else (start, (end + _NOON - 1) % MINUTES_A_DAY + 1)
    if _UNMARKED.fullmatch(first) and start < end and start < (7 if is_unmarked else 5) * 60:  # the small hours
        later_end = end + _NOON * (end < _NOON)
        return (start + _NOON, later_end) if start + _NOON < later_end else None
    return None


def parse_time_of_day(text: str) -> clock_time:
    plain = folded(text)
    if not re.fullmatch(_TIME, plain) or not (minutes := _minutes(plain) % MINUTES_A_DAY):
        raise PalmgateError(f"{text!r} is not a time of day after midnight; write it as 17:00")
    if _UNMARKED.fullmatch(plain) and (minutes < 10 * 60 or plain.isdigit()):
        raise PalmgateError(f"{text!r} is ambiguous: write it with am or pm, or as 17:00")
    return clock_time(*divmod(minutes, 60))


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
