"""A person, and what may stand in an id or a name."""

import unicodedata
from datetime import date, datetime, time
from typing import Annotated

import msgspec
from msgspec.structs import replace

from edge.core import limits
from edge.core.errors import PalmgateError
from edge.core.rules import Rules, narrowed
from edge.core.unicode_text import normalised

_NOT_TEXT = {"Cc", "Cs", "Zl", "Zp"}  # control characters, bytes that were not UTF-8, and line breaks
_REORDERING = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}  # they rearrange the rest of a line

Id = Annotated[str, msgspec.Meta(min_length=1, max_length=limits.PERSON_ID_CHARACTERS)]
Name = Annotated[str, msgspec.Meta(max_length=limits.PERSON_NAME_CHARACTERS)]
Card = Annotated[str, msgspec.Meta(pattern=f"^[0-9]{{1,{limits.CARD_DIGITS}}}$")]


class Person(msgspec.Struct, frozen=True):
    id: Id  # public: events carry it
    name: Name = ""  # private: encrypted, and never published
    card: Card | None = None  # decimal digits, with their leading zeros
    consent: date | None = None  # when they agreed to be enrolled
    rules: Rules = Rules()
    # Release 0.1.0 would refuse the rest in `Rules`.
    card_alone: bool = False  # their card opens a door with no palm
    groups: Annotated[tuple[str, ...], msgspec.Meta(max_length=limits.GROUPS_A_PERSON)] = ()
    until_time: time | None = None  # on their last day, by the site's clocks
    visitor: bool = False  # their palms are erased once their access has ended

    @property
    def ends(self) -> datetime:
        """When their access ends, by the site's clocks."""
        return datetime.combine(self.rules.valid_until or date.max, self.until_time or time.max)


def within(person: Person, limit: Person) -> Person:
    """The person, less whatever rules, groups and time `limit` does not allow."""
    return replace(
        person,
        rules=narrowed(person.rules, limit.rules),
        groups=tuple(group for group in person.groups if group in limit.groups),
        until_time=(limit if limit.ends < person.ends else person).until_time,
    )


def person_id(text: str) -> str:
    """The one spelling of an id: NFC, with plain spaces and no padding. Letter case and leading zeros count."""
    tidy = _tidy(text, "id", limits.PERSON_ID_CHARACTERS)
    if not tidy:
        raise PalmgateError("a person's id cannot be empty")
    return tidy


def person_name(text: str) -> str:
    return _tidy(text, "name", limits.PERSON_NAME_CHARACTERS)


def is_control(character: str) -> bool:
    return unicodedata.category(character) in _NOT_TEXT or unicodedata.bidirectional(character) in _REORDERING


def _tidy(text: str, what: str, most_characters: int) -> str:
    text = normalised(text).replace("\N{NO-BREAK SPACE}", " ").strip()
    if len(text) > most_characters:
        raise PalmgateError(f"a person's {what} has at most {most_characters} characters, not {len(text):,}")
    if not text.isprintable() and any(map(is_control, text)):
        raise PalmgateError(f"a person's {what} cannot hold control characters: {text!r}")
    return text
