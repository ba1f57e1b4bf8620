"""Taking in the people whom a terminal had before it was paired."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from msgspec.structs import replace

from edge.core.errors import PalmgateError
from edge.core.event import EventType
from edge.core.person import Person, person_id, person_name
from edge.core.reasons import Reason
from edge.gallery.palms import PackedPalm
from edge.hub.hub import Hub
from edge.hub.identity import record
from edge.hub.intake import Intake
from edge.link import protocol


@dataclass(frozen=True, slots=True)
class Offered:
    """One of a terminal's people. With a shared id or palm, only the operator can say who they are."""

    person: Person
    palms: list[PackedPalm]
    namesake: Person | None  # whom the hub has under that id
    owners: list[str]  # who at the hub has one of these palms
    was_removed: bool = False  # the hub has removed someone with that id

    @property
    def is_new(self) -> bool:
        return self.namesake is None and not self.owners and not self.was_removed


class Adoption:
    """Nothing widens beyond the one door: a person adopted from it may use it alone, until rules say otherwise."""

    def __init__(self, hub: Hub, door: str, by: str) -> None:
        self._hub = hub
        self._door = hub.doors.get(door).name
        self._by = by
        self._intake = Intake(hub)

    def offers(self) -> Iterator[Offered]:
        """Each is checked against the hub as it is then, less those taken in already. Raises DoorFailed."""
        self._hub.unsigned(wait=0)  # it numbers any removal that is not signed yet
        removed = {each.person for each in self._hub.ledger.losses() if isinstance(each, protocol.Removal)}
        after = ""
        while responses := self._hub.ask(self._door, protocol.Offer(after), self._by)[:-1]:
            for person, parts in groupby(responses, lambda response: response.person):
                if (
                    person is None
                    or person.id <= after
                    or (person_id(person.id), person_name(person.name)) != (person.id, person.name)
                ):
                    raise PalmgateError(f"{self._door} offered a record that no terminal would have")
                after = person.id
                palms = [part.palm for part in parts if part.palm is not None]
                owners = list(dict.fromkeys(owner for palm in palms for owner in self._intake.owners(palm)))
                if not any(self._has_all(owner, person, palms) for owner in (person.id, *owners)):
                    yield Offered(person, palms, self._hub.store.people.get(person.id), owners, person.id in removed)

    def add(self, offered: Offered, as_id: str | None = None) -> None:
        """As a new person, under their own id or another."""
        person = replace(offered.person, id=person_id(as_id or offered.person.id))
        if offered.owners:
            raise PalmgateError(f"that palm belongs to {offered.owners[0]}, and two people cannot share one")
        with self._hub.store.database.transaction():
            if self._hub.store.people.get(person.id) is not None:
                raise PalmgateError(f"the hub already has someone with the id {person.id}")
            doors = (self._door,) if person.rules.allows_door(self._door) else ()
            self._store(replace(person, rules=replace(person.rules, doors=doors)), offered)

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
                rules = replace(rules, doors=tuple(sorted({*(rules.doors or ()), self._door})))
            rules = replace(rules, suspended=rules.suspended or offered.person.rules.suspended)
            self._store(replace(person, rules=rules), offered)

    def settle(self) -> None:
        """The terminal drops whomever the hub did not take, and follows the hub for the rest. Raises DoorFailed."""
        self._hub.ask(self._door, protocol.Settle(), self._by)

    def _would_gain_door(self, record: Person, offered: Person) -> bool:
        return offered.rules.allows_door(self._door) and not record.rules.allows_door(self._door)

    def _has_all(self, person: str, offered: Person, palms: list[PackedPalm]) -> bool:
        record = self._hub.store.people.get(person)
        if record is None or self._would_gain_door(record, offered):
            return False
        return {palm.digest for palm in palms} <= {palm.digest for palm in self._hub.store.palms.of(person)}

    def _store(self, person: Person, offered: Offered) -> None:
        self._hub.store.people.put(person)
        for palm in offered.palms:
            self._intake.store(person.id, palm)
        record(self._hub.store, EventType.CHANGE, Reason.ADOPTED, person.id, f"from {self._door}, by {self._by}")
