"""What spreadsheets do to ids: drop leading zeros, round long numbers, and see numbers and dates in text."""

import re

from edge.core.dates import folded

_KEPT_DIGITS = 15
_LONG_DIGITS = 12  # from which a number is shown, and saved, with an exponent
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_GROUPED = r"\d{1,3}([,. ']\d{3})+"
_MANGLED = re.compile(
    rf"\d([.,]\d+)?e[+-]\d+|\d[.,]\d+e\d+|\d+[.,]0+|\d{{1,3}}(,\d{{3}})+|\d\d?-{_MONTH}(-\d+)?|{_MONTH}-\d\d|\d\d?/\d\d?/\d{{4}}"
    r"|#{3,}|#(n/a|name\?|num!|ref!|value!|div/0!)|=\".*\""
)


def is_mangled_number(person: str) -> bool:
    return bool(_MANGLED.fullmatch(folded(person)))


def spellings(person: str) -> list[str]:
    """The id's plain form, then any other that a spreadsheet could leave of it."""
    plain = folded(person).lstrip("'+")
    number = re.sub(r"\D", "", plain) if re.fullmatch(_GROUPED, plain) else re.sub(r"[.,]0+$", "", plain)
    if not number.isdecimal():
        return [plain]
    number = number.lstrip("0") or "0"
    if len(number) < _LONG_DIGITS:
        return [number]
    rounded = (str(round(int(number), shown - len(number))) for shown in (3, 6))  # as 1.23E+11 and 1.23457E+11
    return [number, number[:_KEPT_DIGITS].ljust(len(number), "0"), *rounded]
