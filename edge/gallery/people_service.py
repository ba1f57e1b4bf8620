"""The one way to change people, their palms and the site's calendar: for commands, the console and the API alike.

Invariant: a change is checked, written and put in the record of changes in one transaction, against the store as it
stands then. Whatever was read earlier, for a preview or a long job, is only a plan.
"""

from collections.abc import Callable, Sequence, Set
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import date

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from edge.core.calendar import with_holidays
from edge.core.config import Config
from edge.core.errors import PalmgateError
from edge.core.event import EventType, Stamp
from edge.core.palm import PackedPalm
from edge.core.person_update import PersonUpdate
from edge.core.reasons import Audit, Denial
from edge.core.rules import Site
from edge.gallery import warnings
from edge.gallery.person_change import PersonChange, batches, plan, refuse_held_cards
from edge.store.hub.terminals import PairedTerminal
from edge.store.store import Store
from edge.store.vetoes import Cause
from edge.system.clock import Clock
from edge.system.state_folder import StateFolder

AwaitDoors = Callable[[str | None], list[PairedTerminal]]  # `Revisions.unsigned`, on a hub


class NoSuchPerson(LookupError):
    def __init__(self, person: str) -> None:
        super().__init__(f"there is nobody with the id {person}")


@dataclass(frozen=True, slots=True)
class Receipt:
    """What the caller should say."""

    changes: Sequence[PersonChange] = ()
    warnings: list[str] = field(default_factory=list)
    unsigned: list[PairedTerminal] = field(default_factory=list)  # they may not know of a loss of access yet


class PeopleService:
    """`by` is who asks, for a hub's record of changes."""

    def __init__(
        self, store: Store, by: str, config: Config | None = None, await_doors: AwaitDoors | None = None
    ) -> None:
        self.store = store
        self._by = by
        self._config = config or Config()
        self._await_doors = await_doors

    def add(self, person: str, update: PersonUpdate) -> Receipt:
        with self.store.database.transaction():
            if self.store.people.member(person):
                raise PalmgateError(f"somebody has the id {person} already")
            change = self._write(self._allowed(person, update))
        return self.receipt([change])

    def change(self, person: str, update: PersonUpdate) -> Receipt:
        vetoed = self.store.vetoes.on_failure(Cause.SUSPENSION, person) if update.suspended else nullcontext()
        refuse_if_paired(self.store.folder)
        with vetoed, self.store.database.transaction():
            change = self._write(self._of_someone(person, update))
        if update.suspended is not UNSET:
            self.store.vetoes.lift(person, Cause.SUSPENSION)
        return self.receipt([change])

    def preview(self, person: str, update: PersonUpdate) -> Receipt:
        """What `change` would do."""
        return self.receipt([self._of_someone(person, update)], is_preview=True)

    def apply(
        self, planned: Sequence[PersonChange], report: Callable[[PersonChange], None] = lambda _: None
    ) -> Receipt:
        """Carry out a table's plan, and `report` each change once it is committed.

        Only what the plan would have changed is written, so nothing that was changed since is undone.
        """
        refuse_if_paired(self.store.folder)
        done: list[PersonChange] = []
        for batch in batches(planned):
            with self.store.database.transaction():
                changes = [self._planned_again(each) for each in batch]
                refuse_held_cards(self.store, changes)
                done += map(self._write, changes)
            for change in changes:
                report(change)
        return self.receipt(done)

    def enrol(
        self,
        person: str,
        update: PersonUpdate,
        palms: Sequence[PackedPalm],
        source: str,
        *,
        replace: bool = False,
        reason: Audit = Audit.PERSON_CHANGED,
    ) -> PersonChange:
        """Store palms that have been vetted in the caller's transaction. `replace` erases the earlier ones."""
        refuse_if_paired(self.store.folder)
        with self.store.database.transaction():
            change = self._checked(person, update)
            if not change.problems:
                change.adds_palm, change.erases_palms = bool(palms), replace
                self._write(change)
                if replace:
                    self.store.palms.erase(person)
                for palm in palms:
                    self.store.palms.add(person, palm)
                self.store.audit_log.change(reason, self._by, person, source)
        return change

    def erase(self, person: str) -> Receipt:
        """A paired terminal also blocks the id, even that of someone whom the hub has not sent yet."""
        store = self.store
        with store.vetoes.on_failure(Cause.REMOVAL, person), store.database.transaction():
            if was_here := store.remove_person(person):
                store.audit_log.change(Audit.PERSON_ERASED, self._by, person)
            if store.folder.is_paired:
                store.blocklist.add(person)
                store.events.append(self._here(), EventType.CHANGE, Denial.BLOCKED, person, self._by)
        store.vetoes.lift(person, *Cause)
        if not was_here:
            raise NoSuchPerson(person)
        return self._after_loss(Receipt(), person)

    def set_calendar(self, time_zone: str | UnsetType | None, added: Set[date], removed: Set[date]) -> Site:
        refuse_if_paired(self.store.folder)
        with self.store.database.transaction():
            site = with_holidays(self.store.site.get(), added, removed)
            self.store.site.put(site := site if time_zone is UNSET else replace(site, time_zone=time_zone))
            self.store.audit_log.change(Audit.SITE_CHANGED, self._by)
        return site

    def receipt(self, changes: Sequence[PersonChange], *, is_preview: bool = False) -> Receipt:
        """Outside a transaction, since it waits for a hub's doors to sign for any loss of access."""
        receipt = Receipt(changes, list(warnings.about_changes(self.store, self._here(), changes)))
        losers = [change.after.id for change in changes if change.may_take_access]
        return receipt if is_preview or not losers else self._after_loss(receipt, None if losers[1:] else losers[0])

    def _after_loss(self, receipt: Receipt, person: str | None) -> Receipt:
        unsigned = self._await_doors(person) if self._await_doors else []
        return Receipt(receipt.changes, [*receipt.warnings, *warnings.about_loss_of_access(self.store)], unsigned)

    def _checked(self, person: str, update: PersonUpdate) -> PersonChange:
        change = plan(self.store, person, update)
        refuse_held_cards(self.store, [change])
        return change

    def _allowed(self, person: str, update: PersonUpdate) -> PersonChange:
        change = self._checked(person, update)
        if change.problems:
            raise PalmgateError(f"{person} was not changed: {'; '.join(change.problems)}")
        return change

    def _of_someone(self, person: str, update: PersonUpdate) -> PersonChange:
        if self.store.people.member(person) is None:
            raise NoSuchPerson(person)
        return self._allowed(person, update)

    def _planned_again(self, planned: PersonChange) -> PersonChange:
        if planned.problems:
            return planned
        change = plan(self.store, planned.after.id, planned.difference, planned.place)
        change.update = planned.update  # warnings are about all that was asked
        if change.before is None and planned.before is not None:
            change.refuse("they have just been removed")
        return change

    def _write(self, change: PersonChange) -> PersonChange:
        person = change.after
        if change.outcome in ("added", "changed"):
            self.store.people.put(person)
            if change.before is None:
                self.store.audit_log.change(Audit.PERSON_ADDED, self._by, person.id)
            else:
                words = {"suspended": "suspended" if person.rules.suspended else "resumed"}
                fields = ", ".join(words.get(field, field) for field in change.difference.given)
                self.store.audit_log.change(Audit.PERSON_CHANGED, self._by, person.id, fields)
        return change

    def _here(self) -> Stamp:
        return Clock(self._config, self.store.folder, read_only=True).stamp()


def refuse_if_paired(folder: StateFolder) -> None:
    if folder.is_paired:
        raise PalmgateError(
            "this terminal is paired, so people and rules are set at its hub; see `palmgate hub --help`"
        )
