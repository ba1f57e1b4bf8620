"""The hub's revisions. Triggers note who has changed, and this numbers each change and signs each loss of access.

Invariants:
- One counter numbers everything, and a person's record always has a number at or after their last narrowing.
- Removals and changes made one at a time are numbered first and sent first, so none waits for an import.
- Whether a narrowing has been applied here is whether its (epoch, number) is in `narrowings`. A restore forgets both.
"""

import logging
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from edge.core.errors import StoreFault
from edge.core.group import grants_at
from edge.core.person import Person, within
from edge.core.rules import Rules
from edge.hub.doors.commands import await_doors
from edge.hub.identity import Identity
from edge.store.database import GIVE_WAY_SECONDS
from edge.store.groups import GROUPS
from edge.store.hub.revisions import NARROWINGS, URGENT, Route, Shared
from edge.store.hub.terminals import PairedTerminal
from edge.store.store import Store
from edge.sync.envelope import Statement
from edge.sync.protocol import NARROWING, AnyNarrowing, GroupRestriction, Removal, Restriction, Retirement, site_digest

BATCH_PEOPLE = 200

log = logging.getLogger(__name__)


class Revisions:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._tables = store.revisions

    def catch_up(self) -> None:
        """Number the most urgent batch of changes to people, and any change to the site's settings."""
        site = site_digest(self._store.site.get().named())
        if site == self._store.meta.get("hub_site") and not self._tables.is_behind():
            return
        with self._store.database.transaction():
            if site != self._store.meta.get("hub_site"):
                self._store.meta.put("hub_site", site)
                self._tables.next_number()
            for changed, was_removed, is_urgent in self._tables.take_changed(BATCH_PEOPLE):
                if changed == GROUPS:
                    self._share_groups()
                else:
                    self._share(changed, was_removed=was_removed, is_urgent=is_urgent)

    def catch_up_wholly(self) -> None:
        while self._tables.is_behind():
            self.catch_up()
            time.sleep(GIVE_WAY_SECONDS)

    def unsigned(self, people: Sequence[str]) -> list[PairedTerminal]:
        """The doors that have not signed for these people's latest losses of access."""
        last = dict.fromkeys((URGENT, NARROWINGS), 0)
        for person in people:
            while self._tables.is_unshared(person):
                self.catch_up()
                time.sleep(GIVE_WAY_SECONDS)
            feed, number = self._tables.last_about(person)
            last[feed] = max(last[feed], number)
        return await_doors(self._store, self._has_signed(last[URGENT], last[NARROWINGS]))

    def unconfirmed(self, person: str) -> list[str]:
        """The same for one person, without waiting. A door that has never been seen holds nobody."""
        feed, number = self._tables.last_about(person)
        has_signed = self._has_signed(number * (feed == URGENT), number * (feed == NARROWINGS))
        return [door.name for door in self._store.terminals.all() if door.seen and not has_signed(door)]

    def unconfirmed_erasures(self, most: int) -> dict[str, list[str]]:
        epoch, doors = self._tables.epoch(), [door for door in self._store.terminals.all() if door.seen]
        signed = min(
            (door.cursor.urgent * (door.cursor.epoch == epoch) for door in doors), default=self._tables.latest()
        )
        return {person: self.unconfirmed(person) for person in self._tables.erased_after(signed, most)}

    def holders(self, person: Person) -> dict[str, bool]:
        """The doors that are sent this person, and whether each has signed for their record as it is."""
        number, groups = self._tables.number_of(person.id), self._store.groups.of(person)
        is_numbered, epoch = not self._tables.is_unshared(person.id), self._tables.epoch()
        return {
            door.name: bool(is_numbered and number and door.cursor.epoch == epoch and door.cursor.records >= number)
            for door in self._store.terminals.all()
            if grants_at(door.name, person.rules, groups if door.status.version or not door.seen else ())
        }

    def signed_so_far(self) -> Callable[[PairedTerminal], bool]:
        """A test of whether a door has signed for every loss of access that has a number by now."""
        return self._has_signed(*map(self._tables.last_statement, (URGENT, NARROWINGS)))

    def _has_signed(self, urgent: int, narrowings: int) -> Callable[[PairedTerminal], bool]:
        epoch = self._tables.epoch()

        def has_signed(door: PairedTerminal) -> bool:
            cursor = door.cursor
            has_all = cursor.urgent >= urgent and cursor.narrowings >= narrowings
            return (cursor.epoch == epoch and has_all) or not (urgent or narrowings)

        return has_signed

    def lag(self, door: PairedTerminal) -> int:
        """How many revisions it has yet to sign for."""
        return self._tables.latest() - (door.cursor.records if door.cursor.epoch == self._tables.epoch() else 0)

    def losses(self) -> list[AnyNarrowing]:
        """Every removal, suspension and retirement that this hub knows of, and all that was handed back."""
        return list(map(NARROWING.decode, self._tables.urgent_bodies()))

    def retire(self, terminal: str, issued: datetime) -> None:
        self._issue(Route(URGENT), Retirement, terminal, issued)

    def repeat(self, narrowing: Removal | Restriction | GroupRestriction) -> None:
        """Send every door a statement of an earlier epoch."""
        again = replace(narrowing, epoch=self._tables.epoch(), number=self._tables.next_number())
        route = Route(URGENT, GROUPS if isinstance(again, GroupRestriction) else again.person)
        self.note(again, Identity.of(self._store).keys[0].state(again), route)

    def note(self, narrowing: AnyNarrowing, statement: Statement, route: Route) -> bool:
        """False if it was known."""
        return self._tables.add_statement(narrowing.epoch, narrowing.number, statement.body, statement.signature, route)

    def share_groups_again(self, door: str) -> None:
        """For a terminal that has been upgraded, and had been sent no group and no `until_time`."""
        self._tables.share_timed_people_again()
        for group in self._store.groups.all():
            if group.grant_at(door):
                self._store.groups.put(group)
                self._store.groups.share_members_again(group.name)

    def _share_groups(self) -> None:
        """One statement narrows a group, however many members it has."""
        for before, group in self._store.groups.unshared():
            if before.loses_by(group):
                self._issue(Route(URGENT, GROUPS), GroupRestriction, group)
            self._store.groups.share(group, self._tables.next_number())
            if before.gains_a_door_by(group):
                self._store.groups.share_members_again(group.name)

    def _share(self, person_id: str, *, was_removed: bool, is_urgent: bool) -> None:
        before = self._tables.unshare(person_id)
        if was_removed:
            self._issue(Route(URGENT, person_id), Removal, person_id)
            before = None
        try:
            person = self._store.people.get(person_id)
        except StoreFault as fault:
            log.warning("%s; the doors are told to keep this person out", fault)
            self._issue(Route(URGENT, person_id), Restriction, person_id, Rules(suspended=True), ())
            return
        if person is None:
            return
        rules, digests = person.rules, [palm.digest for palm in self._store.palms.of(person_id)]
        card = self._store.people.card_digest(person.card)
        new = Shared(rules, digests, card, person.card_alone, person.groups, person.until_time)
        old = before or Shared(replace(rules, suspended=False), [], until_time=person.until_time)
        was = Person(person_id, rules=old.rules, groups=old.groups, until_time=old.until_time)
        kept = within(was, person)
        loses = old.rules not in (rules, kept.rules) or (kept.groups, kept.ends) != (was.groups, was.ends)
        erased = tuple(digest for digest in old.digests if digest not in digests)
        takes_card, takes_card_alone = old.card not in (None, new.card), old.card_alone and not new.card_alone
        if erased or takes_card or takes_card_alone or loses:
            is_urgent |= rules.suspended and not old.rules.suspended
            doors = None if old.groups else old.rules.doors
            route = Route(URGENT, person_id) if is_urgent else Route(NARROWINGS, person_id, doors)
            self._issue(
                route,
                Restriction,
                person_id,
                rules,
                erased,
                takes_card,
                takes_card_alone,
                person.groups,
                person.until_time,
            )
        self._tables.share(person_id, new)

    def _issue(self, route: Route, kind: type[AnyNarrowing], *fields: Any) -> None:
        narrowing = kind(self._tables.epoch(), self._tables.next_number(), datetime.now(UTC), *fields)
        self.note(narrowing, Identity.of(self._store).keys[0].state(narrowing), route)
