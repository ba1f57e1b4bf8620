"""Dates as people and spreadsheets write them. One that could be two different days is refused."""

import re
from contextlib import suppress
from datetime import date
from enum import StrEnum

from edge.core.errors import PalmgateError
from edge.core.unicode_text import normalised

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +")
_MIDNIGHT = re.compile(r"(t|,? +)(0?0:00(:00(\.0+)?)?|12:00(:00)? ?am)$")  # how a spreadsheet pads a plain date
_PARTS = re.compile(r"(\d{1,4}|[a-z]+)[-/., ]+(\d{1,2}|[a-z]+)[-/., ]+(\d{1,4})\.?")
_YEARS = range(1900, 10_000)
_CENTURY = 2000


class DateOrder(StrEnum):
    DMY = "dmy"
    MDY = "mdy"


def parse_date(text: str, order: DateOrder | None = None) -> date:
    """`order` settles dates whose year comes last, and allows them a year of two digits."""
    plain = _MIDNIGHT.sub("", _WEEKDAY.sub("", folded(text)))
    plain = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", re.sub(r"(?<=\d)(st|nd|rd|th)\b( of)?", "", plain))
    if re.search(r"\d:\d", plain):
        raise PalmgateError(f"{text!r} has a time of day, and only whole days count; write it as 2027-03-31")
    if re.fullmatch(r"[3-6]\d{4}(\.\d+)?", plain):
        raise PalmgateError(f"{text!r} is not a date, but a spreadsheet's number for one; format the column as dates")
    parts = _PARTS.fullmatch(plain)
    if parts and order is None and not any(len(part) == 4 and part.isdigit() for part in parts.groups()):
        raise PalmgateError(f"{text!r} is ambiguous without a four-digit year; write 2027-03-31 or give --date-order")
    days = sorted(_readings(parts[1], parts[2], parts[3], order)) if parts else []
    if not days:
        raise PalmgateError(f"{text!r} is not a date{f' in {order} order' if order else ''}; write it as 2027-03-31")
    if len(days) > 1:
        raise PalmgateError(f"{text!r} is ambiguous: write {days[0]} or {days[1]}, or give --date-order")
    return days[0]


def folded(text: str) -> str:
    """Lower case, with plain digits, dashes and single spaces."""
    if text.isascii():
        return " ".join(text.lower().split())
    plain = normalised(text, "NFKC").casefold()
    return " ".join(re.sub(r"[\u2010-\u2015\u2212]", "-", plain).split())


def _readings(first: str, second: str, third: str, order: DateOrder | None) -> set[date]:
    if len(first) == 4 and first.isdigit():
        readings = [(int(first), second, third)]
    else:
        year = int(third) + (_CENTURY if len(third) == 2 else 0)
        by_order = {DateOrder.DMY: (year, second, first), DateOrder.MDY: (year, first, second)}
        readings = [by_order[order]] if order and (first + second).isdigit() else list(by_order.values())
    days = set()
    for year, month, day in readings:
        with suppress(ValueError):
            if year in _YEARS:
                days.add(date(year, _month(month), int(day)))
    return days


def _month(text: str) -> int:
    for number, name in enumerate(_MONTHS.split(), start=1):
        if len(text) >= 3 and name.startswith(text):
            return number
    return int(text)
