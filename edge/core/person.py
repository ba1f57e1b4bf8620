"""A person, and what may stand in an id or a name."""

import unicodedata
from datetime import date
from typing import Annotated

import msgspec

from edge.core import limits
from edge.core.errors import PalmgateError
from edge.core.rules import Rules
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
    card_alone: bool = (
        False  # their card opens a door with no palm. Not in `Rules`, where release 0.1.0 would refuse it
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
    if any(map(is_control, text)):
        raise PalmgateError(f"a person's {what} cannot hold control characters: {text!r}")
    return text
