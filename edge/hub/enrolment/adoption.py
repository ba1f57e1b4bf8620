"""Taking in the people whom a terminal had before it was paired."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from msgspec.structs import replace

from edge.core.commands import Offer, Settle
from edge.core.errors import PalmgateError
from edge.core.palm import PackedPalm
from edge.core.person import Person, person_id, person_name
from edge.core.person_update import PersonUpdate
from edge.core.reasons import Audit
from edge.core.rules import shared_hours
from edge.gallery.duplicates import owners_of
from edge.gallery.gallery import Gallery
from edge.gallery.packing import unpack
from edge.gallery.person_change import PersonChange
from edge.hub.enrolment.confirmation import new_palms
from edge.hub.hub import Hub
from edge.sync import protocol
from edge.sync.narrowing import has_door


@dataclass(frozen=True, slots=True)
class Offered:
    """One of a terminal's people. With a shared id or palm, only the operator can say who they are."""

    person: Person
    palms: list[PackedPalm]
    namesake: Person | None  # whom the hub has under that id
    owners: list[str]  # who at the hub has one of these palms
    was_removed: bool = False  # the hub has removed someone with that id
    erasures: int = 0  # the hub's latest when this was found

    @property
    def is_new(self) -> bool:
        return self.namesake is None and not self.owners and not self.was_removed


class Adoption:
    """Nothing widens beyond the one door: a person adopted from it may use it alone, until rules say otherwise."""

    def __init__(self, hub: Hub, door: str, by: str) -> None:
        self._hub = hub
        self._door = hub.terminals.get(door).name
        self._by = by
        self._gallery = Gallery(hub.store)

    def offers(self) -> Iterator[Offered]:
        """Each is checked against the hub as it is then, less those taken in already. Raises DoorFailed."""
        self._hub.revisions.catch_up_wholly()
        removed = {each.person for each in self._hub.revisions.losses() if isinstance(each, protocol.Removal)}
        after = ""
        while responses := self._hub.commands.ask(self._door, Offer(after), self._by)[:-1]:
            for person, parts in groupby(responses, lambda response: response.person):
                if (
                    person is None
                    or person.id <= after
                    or (person_id(person.id), person_name(person.name)) != (person.id, person.name)
                ):
                    raise PalmgateError(f"{self._door} offered a record that no terminal would have")
                after, erasures = person.id, self._hub.store.erasures.latest()
                palms = [part.palm for part in parts if part.palm is not None]
                owners = list(
                    dict.fromkeys(owner for palm in palms for owner in owners_of(unpack(palm), self._gallery))
                )
                was_removed = person.id in removed or self._hub.store.erasures.has(person.id)
                if not any(self._has_all(owner, person, palms) for owner in (person.id, *owners)):
                    yield Offered(person, palms, self._hub.store.people.get(person.id), owners, was_removed, erasures)

    def add(self, offered: Offered, as_id: str | None = None) -> None:
        """As a new person, under their own id or another."""
        person = replace(offered.person, id=person_id(as_id or offered.person.id))
        if offered.owners:
            raise PalmgateError(f"that palm belongs to {offered.owners[0]}, and two people cannot share one")
        with self._hub.store.database.transaction():
            if self._hub.store.people.get(person.id) is not None:
                raise PalmgateError(f"the hub already has someone with the id {person.id}")
            doors = (self._door,) if person.rules.allows_door(self._door) else ()
            self._store(replace(person, rules=replace(person.rules, doors=doors), groups=()), offered)

    def merge(self, offered: Offered, into: str) -> None:
        """As someone the hub has, who gains these palms and this door. The hub's other rules for them stand."""
        if others := [owner for owner in offered.owners if owner != into]:
            raise PalmgateError(f"that palm belongs to {others[0]}, and two people cannot share one")
        with self._hub.store.database.transaction():
            person = self._hub.store.people.get(into)
            if person is None:
                raise PalmgateError(f"the hub has nobody with the id {into}")
            rules = person.rules
            if self._would_gain_door(person, offered.person):
                if rules.doors == ():  # their own hours have meant nothing so far
                    rules = replace(rules, schedule=shared_hours(rules.schedule, offered.person.rules.schedule))
                rules = replace(rules, doors=tuple(sorted({*(rules.doors or ()), self._door})))
            rules = replace(rules, suspended=rules.suspended or offered.person.rules.suspended)
            self._store(replace(person, rules=rules), offered)

    def settle(self) -> None:
        """The terminal drops whomever the hub did not take, and follows the hub for the rest. Raises DoorFailed."""
        self._hub.commands.ask(self._door, Settle(), self._by)

    def _would_gain_door(self, record: Person, offered: Person) -> bool:
        return offered.rules.allows_door(self._door) and not has_door(self._hub.store, record, self._door)

    def _has_all(self, person: str, offered: Person, palms: list[PackedPalm]) -> bool:
        record = self._hub.store.people.get(person)
        if record is None or self._would_gain_door(record, offered):
            return False
        return {palm.digest for palm in palms} <= {palm.digest for palm in self._hub.store.palms.of(person)}

    def _store(self, person: Person, offered: Offered) -> None:
        store = self._hub.store
        before = store.people.get(person.id)
        planned = PersonChange(PersonUpdate.between(before or Person(person.id), person), before, person)
        planned.erasures = offered.erasures
        palms = new_palms(offered.palms, store.palms.of(person.id))
        change = self._hub.people(self._by).enrol(planned, palms, f"from {self._door}", reason=Audit.ADOPTED)
        if change.problems:
            raise PalmgateError("; ".join(change.problems))
