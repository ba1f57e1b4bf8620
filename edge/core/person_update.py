"""A change to a person's record, as values. `person_text` reads one from text."""

from datetime import date, time
from typing import Any

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import asdict, replace

from edge.core.person import Person
from edge.core.rules import Rules, Schedule


class PersonUpdate(Struct, frozen=True):
    """A field that is left out stays as it is. None clears it."""

    name: str | UnsetType = UNSET
    card: str | UnsetType | None = UNSET
    consent: date | UnsetType | None = UNSET
    doors: tuple[str, ...] | UnsetType | None = UNSET
    schedule: Schedule | UnsetType | None = UNSET
    valid_from: date | UnsetType | None = UNSET
    valid_until: date | UnsetType | None = UNSET
    suspended: bool | UnsetType = UNSET
    card_alone: bool | UnsetType = UNSET
    groups: tuple[str, ...] | UnsetType = UNSET
    until_time: time | UnsetType | None = UNSET
    visitor: bool | UnsetType = UNSET

    @classmethod
    def between(cls, before: Person, after: Person) -> "PersonUpdate":
        """Only the fields that differ."""
        old, new = (asdict(person) | asdict(person.rules) for person in (before, after))
        return cls(**{field: new[field] for field in cls.__struct_fields__ if new[field] != old[field]})

    @property
    def given(self) -> dict[str, Any]:
        return {field: value for field, value in asdict(self).items() if value is not UNSET}

    @property
    def sets_a_rule(self) -> bool:
        """Whether it could take any access away."""
        return self.applied_to(Person("")).rules != Rules() or self.groups is not UNSET or bool(self.until_time)

    def applied_to(self, person: Person) -> Person:
        given = self.given
        rules = {field: given.pop(field) for field in Rules.__struct_fields__ if field in given}
        return replace(person, rules=replace(person.rules, **rules), **given)
