"""A person's name, card, consent and rules as text: one spelling for options, table cells and listings."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import date
from typing import Any

from msgspec.structs import replace

from edge.core import limits
from edge.core.config import TERMINAL_NAME
from edge.core.dates import DateOrder, folded, parse_date
from edge.core.errors import PalmgateError
from edge.core.person import Person, person_name
from edge.core.rules import Rules, Schedule
from edge.core.schedule import parse_schedule, schedule_text

Changes = Mapping[str, Any]  # new values by field of Person or Rules; a field left out stays as it is

FIELDS = ("name", "card", "consent", *Rules.__struct_fields__)

_YES_NO = dict.fromkeys(("yes", "y", "true", "1"), True) | dict.fromkeys(("no", "n", "false", "0"), False)


def parse_detail(field: str, text: str, order: DateOrder | None = None) -> Any:
    """The value of one of FIELDS, from text that is not blank."""
    if len(text) > limits.DETAIL_CHARACTERS:
        raise PalmgateError(f"longer than the limit of {limits.DETAIL_CHARACTERS:,} characters")

    def day(text: str) -> date | None:
        return None if folded(text) in ("none", "any") else parse_date(text, order)

    parsers: dict[str, Callable[[str], Any]] = {
        "name": person_name,
        "card": _card,
        "doors": _doors,
        "schedule": _schedule,
        "suspended": _yes_or_no,
    }
    return parsers.get(field, day)(text)


def amended(person: Person, changes: Changes) -> Person:
    rules = {field: value for field, value in changes.items() if field in Rules.__struct_fields__}
    others = {field: value for field, value in changes.items() if field not in rules}
    return replace(person, rules=replace(person.rules, **rules), **others)


def check_dates(rules: Rules) -> None:
    if rules.valid_from and rules.valid_until and rules.valid_from > rules.valid_until:
        raise PalmgateError(f"valid_from, {rules.valid_from}, is after valid_until, {rules.valid_until}")


def unknown_doors(rules: Iterable[Rules], doors: Collection[str]) -> str | None:
    """A warning, since a misspelt door keeps its people out."""
    unknown = sorted({door for each in rules for door in each.doors or ()}.difference(doors))
    known = ", ".join(doors) or "none yet"
    return f"no door here is named {', '.join(unknown)}. The doors are: {known}." if unknown else None


def details(person: Person) -> dict[str, Any]:
    """Card, consent and rules as JSON values, with None for what is not set."""
    rules = person.rules
    return {
        "card": person.card,
        "consent": person.consent and person.consent.isoformat(),
        "doors": None if rules.doors is None else list(rules.doors),
        "schedule": None if rules.schedule is None else schedule_text(rules.schedule),
        "valid_from": rules.valid_from and rules.valid_from.isoformat(),
        "valid_until": rules.valid_until and rules.valid_until.isoformat(),
        "suspended": rules.suspended,
    }


def detail_texts(person: Person) -> dict[str, str]:
    """Those that are set, spelt as `parse_detail` reads them."""
    given = {field: value for field, value in details(person).items() if value not in (None, False)}
    if "doors" in given:
        given["doors"] = ", ".join(given["doors"]) or "none"
    return given | ({"suspended": "yes"} if person.rules.suspended else {})


def _card(text: str) -> str | None:
    card = folded(text).removeprefix("'")
    if card == "none":
        return None
    if not re.fullmatch(rf"[0-9]{{1,{limits.CARD_DIGITS}}}", card):
        raise PalmgateError(f"{text!r} is not 1 to {limits.CARD_DIGITS} digits; in a spreadsheet, format it as text")
    return card


def _doors(text: str) -> tuple[str, ...] | None:
    if folded(text) in ("all", "any"):
        return None
    if folded(text) == "none":
        return ()
    doors = sorted({door.strip() for door in re.split(r"[,;|/\n]", unicodedata.normalize("NFC", text))} - {""})
    if not 0 < len(doors) <= limits.DOORS_A_PERSON or not all(map(TERMINAL_NAME.fullmatch, doors)):
        raise PalmgateError(f"{text!r} is not `all`, `none`, or up to {limits.DOORS_A_PERSON:,} names with commas")
    return tuple(doors)


def _schedule(text: str) -> Schedule | None:
    if folded(text) in ("always", "any", "24/7"):
        return None
    return () if folded(text) == "never" else parse_schedule(text)


def _yes_or_no(text: str) -> bool:
    if folded(text) not in _YES_NO:
        raise PalmgateError(f"{text!r} is neither yes nor no")
    return _YES_NO[folded(text)]
