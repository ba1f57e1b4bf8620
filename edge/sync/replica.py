"""A terminal's copy of its hub's gallery.

Invariants:
- A page and the cursor that it leads to are one transaction, so a kill at any point loses and repeats nothing.
- Narrowings go before records, and are kept so that they can be handed back to a restored hub.
- A snapshot drops nobody until it is whole. Until then, whoever it has not reached keeps their old record.
- No record overwrites a person who waits for adoption, or brings back one who is blocked here.
- Only the `unblock` command lifts a block. A removal may be older than it, with a new enrolment behind.
"""

import logging
from collections.abc import Iterator
from contextlib import nullcontext, suppress

from msgspec.structs import replace

from edge.core.errors import PalmgateError, StoreFault
from edge.core.group import Group
from edge.core.palm import PackedPalm
from edge.core.person import Person
from edge.gallery.packing import unpack
from edge.store.store import Store
from edge.sync.conversation import check_revision
from edge.sync.envelope import PublicKeys, Statement, decode
from edge.sync.narrowing import has_door, narrow
from edge.sync.pairing import Pairing, Position
from edge.sync.protocol import NARROWING, GroupRestriction, Page, Record, Restriction, Retirement, site_digest

BATCH = 100  # people swept, and statements handed back, at a time
OFFERED = 20  # people for one `offer`

log = logging.getLogger(__name__)


class Replica:
    def __init__(self, store: Store, pairing: Pairing) -> None:
        self._store = store
        self._database = store.database
        self._tables = store.replica
        self._door = pairing.terminal
        self._paired = pairing.vouched.issued

    def position(self) -> Position:
        position = Position.find(self._store)
        if position is None:
            raise PalmgateError("the gallery has no record of its pairing; run `palmgate pair` again")
        return position

    def site_digest(self) -> str:
        """Settings that cannot be read have none, so the hub sends them again."""
        with suppress(StoreFault):
            return site_digest(self._store.site.get())
        return ""

    def pin(self, hub: PublicKeys) -> None:
        with self._database.transaction():
            replace(self.position(), hub=hub).save(self._store)

    def to_hand_back(self, position: Position) -> dict[int, Statement]:
        rows = self._tables.held(position.handed_back, position.to_hand_back, BATCH)
        return {row: Statement(body, signature) for row, body, signature in rows}

    def apply(self, page: Page, handed_back: int) -> bool:
        """Whether it did anything, and so should be signed for. `handed_back` is the last row that its pull held."""
        with self._database.transaction():
            before = self.position()
            check_revision(page, before.cursor, before.former_epochs)
            position = replace(before, cursor=page.cursor, handed_back=max(handed_back, before.handed_back))
            if page.cursor.epoch != before.cursor.epoch:
                position = self._begin_snapshot(position, before.cursor.epoch)
            for statement in page.narrowings:
                self._narrow(statement)
            if page.site is not None:
                with self._database.taking_access():
                    self._store.site.put(page.site)
            for group in page.groups:
                self._put_group(group)
            for record in page.records:
                self._put(record)
            has_swept = page.whole and (self._tables.erase_left_out(BATCH) or self._erase_regrouped())
            if position != before:
                position.save(self._store)
        return position != before or has_swept

    def retire(self) -> bool:
        """Erase everyone, and stay in lockdown until paired again. False if that was done before."""
        with self._database.transaction():
            position = self.position()
            if not position.is_retired:
                self._tables.erase_site()
                self._store.set_lockdown(True)
                replace(position, is_retired=True).save(self._store)
        return not position.is_retired

    def unblock(self, person: str) -> None:
        with self._database.transaction():
            self._store.blocklist.remove(person)
            self._fetch_again()

    def offer(self, after: str) -> Iterator[tuple[Person, PackedPalm | None]]:
        """Each palm of the next few people who wait for adoption. Someone with no palm comes once, with None."""
        for person_id in self._tables.unadopted(after, OFFERED):
            if person := self._store.people.get(person_id):
                palms: list[PackedPalm | None] = [*self._store.palms.of(person_id)]
                yield from ((person, palm) for palm in palms or [None])

    def settle(self) -> None:
        with self._database.transaction():
            self._tables.end_adoption()
            self._fetch_again()

    def _fetch_again(self) -> None:
        _fetch_again(self._store, self.position())

    def _begin_snapshot(self, position: Position, left: str) -> Position:
        self._tables.begin_snapshot()
        return replace(
            position,
            former_epochs=(*position.former_epochs, left) if left else position.former_epochs,
            handed_back=0,
            to_hand_back=self._tables.last_held(),
        )

    def _narrow(self, statement: Statement) -> None:
        narrowing = decode(statement.body, NARROWING)
        # A person's latest rules are all that a restored hub needs, but a lost palm or card is stated only once.
        subject = narrowing.person if isinstance(narrowing, Restriction) and narrowing.is_of_rules_alone else None
        is_new = self._tables.hold(narrowing.epoch, narrowing.number, statement.body, statement.signature, subject)
        if not is_new or isinstance(narrowing, Retirement):
            return
        if isinstance(narrowing, GroupRestriction):
            if group := self._store.groups.get(narrowing.group.name):
                self._put_group(group.within(narrowing.group))
            return
        is_history = narrowing.time < self._paired  # then it is about the hub's person of that id, not ours
        if not (is_history and self._tables.is_unadopted(narrowing.person)):
            narrow(self._store, narrowing, self._door)

    def _put_group(self, group: Group) -> None:
        before, group = self._store.groups.get(group.name), group.at(self._door)
        if before and not group.doors:
            self._tables.note_regrouped(before.name)
        if before or group.doors:
            with self._database.taking_access() if before and before != group else nullcontext():
                self._store.groups.put(group, is_removed=not group.doors)

    def _erase_regrouped(self) -> bool:
        """Whether any were left to look at."""
        for person_id in (people := self._tables.take_regrouped(BATCH)):
            member = self._store.people.member(person_id)
            if member and not has_door(self._store, member.person, self._door):
                self._store.people.remove(person_id)
        return bool(people)

    def _put(self, record: Record) -> None:
        person = record.person
        if self._tables.is_unadopted(person.id) or person.id in self._store.blocklist:
            return
        self._store.people.put(person)
        self._tables.note_in_snapshot(person.id)
        kept = self._store.palms.keep(person.id, lambda digest: digest in record.digests)
        for palm in record.palms:
            if palm.digest in kept:
                continue
            try:
                unpack(palm)
            except PalmgateError as error:
                log.warning("A palm of %s is left out: %s.", person.id, error)
            else:
                self._store.palms.add(person.id, palm)


def take_over_replica(restored: Store, replaced: Store) -> None:
    """A restored door keeps the blocks and statements of the store that it replaces, and nobody whom that had lost."""
    position, latest = Position.find(restored), Position.find(replaced)
    if position is None:
        return
    with restored.database.transaction():
        _fetch_again(restored, position)
        if latest is None or latest.site != position.site:
            return
        restored.replica.hold_all_of(replaced.replica)
        for person in replaced.blocklist.all():
            restored.blocklist.add(person)
        for person in set(restored.people.ids()) - set(replaced.people.ids()):
            if not restored.replica.is_unadopted(person):
                restored.people.remove(person)


def _fetch_again(store: Store, position: Position) -> None:
    replace(position, cursor=replace(position.cursor, records=0, part=0)).save(store)
