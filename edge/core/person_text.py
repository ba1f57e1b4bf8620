"""A person's name, card, consent and rules as text: one spelling for options, table cells and listings."""

import re
from collections.abc import Callable, Collection, Mapping
from datetime import date
from typing import Any

from edge.core import limits
from edge.core.config import TERMINAL_NAME
from edge.core.dates import DateOrder, folded, parse_date
from edge.core.errors import PalmgateError
from edge.core.group import group_names
from edge.core.person import Person, person_name
from edge.core.person_update import PersonUpdate
from edge.core.rules import Schedule
from edge.core.schedule import parse_schedule, parse_time_of_day, schedule_text
from edge.core.unicode_text import normalised

FIELDS = PersonUpdate.__struct_fields__
DOOR_WORDS = ("all", "any", "none")  # in a rule they stand for a set of doors, so none is a door's name

_DETAILS = [field for field in FIELDS if field != "name"]
_LONGEST_DATE = 100  # characters
_TIMED = re.compile(  # but not with the midnight by which a spreadsheet pads a plain date
    r"(?:(?P<day>.+?)(?:t|,? (?:at )?))?(?!0?0:00|12:00(:00)? ?am)(?P<time>\d\d?(:\d\d(:00)?( ?[ap]m)?| ?[ap]m))"
)
_YES_NO = dict.fromkeys(("yes", "y", "true", "1"), True) | dict.fromkeys(("no", "n", "false", "0"), False)


def parse_detail(field: str, text: str, order: DateOrder | None = None) -> Any:
    """The value of one of FIELDS, from text that is not blank."""
    if len(text) > limits.DETAIL_CHARACTERS:
        raise PalmgateError(f"longer than the limit of {limits.DETAIL_CHARACTERS:,} characters")
    if field in _PARSERS:
        return _PARSERS[field](text)
    return None if folded(text) in ("none", "any") else parse_date(text, order)


def parse_details(
    field: str, text: str, order: DateOrder | None = None, today: Callable[[], date] | None = None
) -> dict[str, Any]:
    """By field, since `valid_until` may end with an `until_time`. A time alone is today's."""
    values = {}
    if field == "valid_until" and len(text) <= _LONGEST_DATE and (timed := _TIMED.fullmatch(folded(text))):
        text, values["until_time"] = timed["day"] or "today", parse_time_of_day(timed["time"])
    is_today = field in ("valid_from", "valid_until", "consent") and folded(text) == "today"
    return values | {field: today() if is_today and today else parse_detail(field, text, order)}


def parse_update(
    texts: Mapping[str, str],
    order: DateOrder | None = None,
    label: Callable[[str], str] = lambda field: field,
    today: Callable[[], date] | None = None,
) -> PersonUpdate:
    """From text by field. An error begins with the field's `label`. Without `today`, that word is refused.

    A blank is refused, since it is more often a script's empty variable than a wish to lift the rule.
    """
    values: dict[str, Any] = {}
    for field, text in texts.items():
        try:
            if not text.strip() and field != "name":
                raise PalmgateError("it is empty")
            values |= parse_details(field, text, order, today)
        except PalmgateError as error:
            raise PalmgateError(f"{label(field)}: {error}") from error
    return PersonUpdate(**values)


def door_names(names: Collection[str]) -> tuple[str, ...]:
    """A list of doors, in which each item is one door's name and nothing else."""
    if len(names) > limits.DOORS_A_PERSON:
        raise PalmgateError(f"a person has at most {limits.DOORS_A_PERSON:,} doors")
    doors = sorted({normalised(name).strip() for name in names})
    for door in doors:
        if not TERMINAL_NAME.fullmatch(door) or folded(door) in DOOR_WORDS:
            raise PalmgateError(f"{door!r} is not a door's name; give `all` or `none` alone, or a list of names")
    return tuple(doors)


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
        "card_alone": person.card_alone,
        "groups": list(person.groups),
        "until_time": person.until_time and person.until_time.isoformat("minutes"),
        "visitor": person.visitor,
    }


def detail_texts(person: Person) -> dict[str, str]:
    """Those that are set, spelt as `parse_detail` reads them."""
    given = {field: value for field, value in details(person).items() if value not in (None, False)}
    if groups := given.pop("groups"):
        given["groups"] = ", ".join(groups)
    if "doors" in given:
        given["doors"] = ", ".join(given["doors"]) or "none"
    return {field: "yes" if value is True else value for field, value in given.items()}


def all_texts(person: Person) -> dict[str, str]:
    """Also those that are not set."""
    unset = {"doors": "all", "schedule": "always", "suspended": "no", "card_alone": "no", "visitor": "no"}
    return dict.fromkeys(_DETAILS, "none") | unset | detail_texts(person)


def _card(text: str) -> str | None:
    card = folded(text).removeprefix("'")
    if card == "none":
        return None
    if not re.fullmatch(rf"[0-9]{{1,{limits.CARD_DIGITS}}}", card):
        raise PalmgateError(f"{text!r} is not 1 to {limits.CARD_DIGITS} digits; in a spreadsheet, format it as text")
    return card


def parse_doors(text: str) -> tuple[str, ...] | None:
    if folded(text) in DOOR_WORDS:
        return () if folded(text) == "none" else None
    return door_names([door for door in re.split(r"[,;|/\n]", text) if door.strip()] or [text])


def parse_hours(text: str) -> Schedule | None:
    if folded(text) in ("always", "any", "24/7"):
        return None
    return () if folded(text) == "never" else parse_schedule(text)


def _groups(text: str) -> tuple[str, ...]:
    return () if folded(text) == "none" else group_names([name for name in re.split(r"[,;|\n]", text) if name.strip()])


def _yes_or_no(text: str) -> bool:
    if folded(text) not in _YES_NO:
        raise PalmgateError(f"{text!r} is neither yes nor no")
    return _YES_NO[folded(text)]


_PARSERS: dict[str, Callable[[str], Any]] = {  # of the fields that are not dates
    "name": person_name,
    "card": _card,
    "doors": parse_doors,
    "schedule": parse_hours,
    "suspended": _yes_or_no,
    "card_alone": _yes_or_no,
    "groups": _groups,
    "until_time": lambda text: None if folded(text) == "none" else parse_time_of_day(text),
    "visitor": _yes_or_no,
}
