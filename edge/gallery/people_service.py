"""The one way to change people, their palms and the site's calendar: for commands, the console and the API alike.

Invariant: a change is checked, written and put in the record of changes in one transaction, against the store as it
stands then. Whatever was read earlier, for a preview or a long job, is only a plan.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field

from msgspec import UNSET

from edge.core.config import Config
from edge.core.errors import PalmgateError, StoreFault
from edge.core.event import EventType, Stamp
from edge.core.palm import PackedPalm
from edge.core.person_update import PersonUpdate
from edge.core.reasons import Audit, Denial
from edge.gallery import warnings
from edge.gallery.person_change import BATCH_PEOPLE, PersonChange, Planner, batches, plan, refuse_held_cards
from edge.gallery.table_plan import old_and_new
from edge.store.database import GIVE_WAY_SECONDS
from edge.store.hub.terminals import PairedTerminal
from edge.store.leftovers import erase_abandoned_drafts, replaced_folders
from edge.store.store import Store
from edge.store.vetoes import KEEP_OUT, Cause
from edge.system.clock import Clock
from edge.system.state_folder import StateFolder

AwaitDoors = Callable[[Sequence[str]], list[PairedTerminal]]  # `Revisions.unsigned`, on a hub


class NoSuchPerson(LookupError):
    def __init__(self, person: str) -> None:
        super().__init__(f"there is nobody with the id {person}")


@dataclass(frozen=True, slots=True)
class Receipt:
    """What the caller should say."""

    changes: Sequence[PersonChange] = ()
    warnings: list[str] = field(default_factory=list)
    unsigned: list[PairedTerminal] = field(default_factory=list)  # they may not know of a loss of access yet
    takes_access: bool = False


class PeopleService:
    """`by` is who asks, for a hub's record of changes."""

    def __init__(
        self, store: Store, by: str, config: Config | None = None, await_doors: AwaitDoors | None = None
    ) -> None:
        self.store = store
        self.by = by
        self._config = config or Config()
        self._await_doors = await_doors

    def add(self, person: str, update: PersonUpdate) -> Receipt:
        with self.store.database.transaction():
            if self.store.people.member(person):
                raise PalmgateError(f"somebody has the id {person} already")
            change = self.write(self.allowed(person, update))
        return self.receipt([change])

    def change(self, person: str, update: PersonUpdate) -> Receipt:
        vetoed = self.store.vetoes.on_failure(Cause.SUSPENSION, person) if update.suspended else nullcontext()
        refuse_if_paired(self.store.folder)
        with vetoed, self.store.database.transaction():
            change = self.write(self._of_someone(person, update))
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
                changes = [*map(Planner(self.store).plan_again, batch)]
                refuse_held_cards(self.store, changes)
                done += (self.write(change, is_urgent=len(planned) <= BATCH_PEOPLE) for change in changes)
            time.sleep(GIVE_WAY_SECONDS)
            for change in changes:
                report(change)
        return self.receipt(done)

    def enrol(
        self,
        planned: PersonChange,
        palms: Sequence[PackedPalm],
        source: str,
        *,
        replace: bool = False,
        reason: Audit = Audit.PERSON_CHANGED,
    ) -> PersonChange:
        """Store palms that have been vetted in the caller's transaction. `replace` erases the earlier ones."""
        refuse_if_paired(self.store.folder)
        with self.store.database.transaction():
            change, person = Planner(self.store).plan_again(planned), planned.after.id
            refuse_held_cards(self.store, [change])
            if not change.problems:
                change.adds_palm, change.erases_palms = bool(palms), replace
                self.write(change, is_urgent=not planned.is_from_table)
                if replace:
                    self.store.palms.erase(person)
                for palm in palms:
                    self.store.palms.add(person, palm)
                self.store.audit_log.change(reason, self.by, person, source)
        return change

    def erase(self, person: str) -> Receipt:
        """A paired terminal also blocks the id, even that of someone whom the hub has not sent yet."""
        store = self.store
        with store.vetoes.on_failure(Cause.REMOVAL, person), store.database.transaction():
            if was_here := store.remove_person(person):
                store.audit_log.change(Audit.PERSON_ERASED, self.by, person)
            if store.folder.is_paired:
                store.blocklist.add(person)
                store.events.append(self.here(), EventType.CHANGE, Denial.BLOCKED, person, self.by)
        store.vetoes.lift(person, *KEEP_OUT)
        receipt = Receipt(warnings=list(_erase_from_copies(store.folder, person)))
        if not was_here:
            raise NoSuchPerson(person)
        return self.after_loss(receipt, [person])

    def erase_palm(self, person: str, palm: int) -> Receipt:
        """By the number that `StoredPalms.listed` gives."""
        refuse_if_paired(self.store.folder)
        with self.store.database.transaction():
            self._of_someone(person, PersonUpdate())
            if palm not in (row[0] for row in self.store.palms.listed(person)):
                raise PalmgateError(f"{person} has no palm with the number {palm}")
            self.store.palms.erase_one(palm)
            self.store.audit_log.change(Audit.PALM_ERASED, self.by, person, f"number {palm}")
            if self.store.is_hub():
                self.store.revisions.hurry(person)
        return self.after_loss(Receipt(), [person])

    def store_vetoes(self) -> None:
        """Carry out the removals and suspensions that the store could not take at the time."""
        for person, cause in waiting_vetoes(self.store).items():
            with suppress(NoSuchPerson):
                if cause is Cause.REMOVAL:
                    self.erase(person)
                else:
                    self.change(person, PersonUpdate(suspended=True))

    def receipt(self, changes: Sequence[PersonChange], *, is_preview: bool = False) -> Receipt:
        """Outside a transaction, since it waits for a hub's doors to sign for any loss of access."""
        receipt = Receipt(changes, list(warnings.about_changes(self.store, self._config, self.here(), changes)))
        losers = [change.after.id for change in changes if change.may_take_access]
        return receipt if is_preview or not losers else self.after_loss(receipt, losers)

    def after_loss(self, receipt: Receipt, people: Sequence[str]) -> Receipt:
        unsigned = self._await_doors(people) if self._await_doors else []
        return Receipt(
            receipt.changes,
            [*receipt.warnings, *warnings.about_loss_of_access(self.store)],
            unsigned,
            takes_access=True,
        )

    def allowed(self, person: str, update: PersonUpdate) -> PersonChange:
        """The plan of one change. Raises PalmgateError if it would be refused."""
        change = plan(self.store, person, update)
        refuse_held_cards(self.store, [change])
        if change.problems:
            raise PalmgateError(f"{person} was not changed: {'; '.join(change.problems)}")
        return change

    def _of_someone(self, person: str, update: PersonUpdate) -> PersonChange:
        if self.store.people.member(person) is None:
            raise NoSuchPerson(person)
        return self.allowed(person, update)

    def write(self, change: PersonChange, *, is_urgent: bool = True) -> PersonChange:
        """In the caller's transaction. An urgent loss of access overtakes a hub's bulk changes."""
        store, person, differs = self.store, change.after, change.difference.given
        if change.problems:
            return change
        with store.database.taking_access() if change.may_take_access else nullcontext():
            if change.outcome != "unchanged":
                store.people.put(person)
        if "suspended" in (differs if change.is_from_table else change.update.given):
            store.people.set_suspended_by_table(person.id, person.rules.suspended and change.is_from_table)
        if is_urgent and change.may_take_access and store.is_hub():
            store.revisions.hurry(person.id)
        if change.before is None:
            store.erasures.note_reuse(person.id)
            store.audit_log.change(Audit.PERSON_ADDED, self.by, person.id)
        elif differs:
            words = {"suspended": "suspended" if person.rules.suspended else "resumed"}
            fields = ", ".join(words.get(field, field) for field in differs)
            event = store.audit_log.change(Audit.PERSON_CHANGED, self.by, person.id, fields)
            store.history.add(person.id, self.by, old_and_new(change), event)
        return change

    def here(self) -> Stamp:
        return Clock(self._config, self.store.folder, read_only=True).stamp()


def _erase_from_copies(folder: StateFolder, person: str) -> Iterator[str]:
    """Also from what backups and restores have left in the folder. It yields a warning for each that fails."""
    erase_abandoned_drafts(folder)
    for replaced in replaced_folders(folder):
        try:
            with Store.find(replaced, read_only=False) or nullcontext() as copy:
                if copy:
                    copy.remove_person(person)
        except StoreFault:
            yield f"{replaced.path} may still hold their palms. Delete it."


def waiting_vetoes(store: Store) -> dict[str, Cause]:
    """Whose suspension or removal waits for the store to take it."""
    causes = (Cause.SUSPENSION, Cause.REMOVAL)
    return {person: cause for cause in causes for person in store.vetoes.of(cause, store.people.ids)}


def refuse_if_paired(folder: StateFolder) -> None:
    if folder.is_paired:
        raise PalmgateError(
            "this terminal is paired, so people and rules are set at its hub; see `palmgate hub --help`"
        )
