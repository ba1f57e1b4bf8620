"""What an update does to a person, and whether it is allowed. Planning changes nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from msgspec import UNSET

from edge.core.errors import PalmgateError
from edge.core.people_table import Entry
from edge.core.person import Person
from edge.core.person_update import PersonUpdate
from edge.core.rules import check_dates
from edge.store.store import Store

BATCH_PEOPLE = 200  # to a commit, so that a running door is not kept waiting


@dataclass(slots=True, eq=False)
class PersonChange:
    """With any problem it is not written. `before` is None for someone new."""

    update: PersonUpdate
    before: Person | None
    after: Person
    place: str = ""  # what its problems begin with
    problems: list[str] = field(default_factory=list)
    card_from: str | None = None  # who gives up the card in the same table
    adds_palm: bool = False
    erases_palms: bool = False

    def refuse(self, problem: str) -> None:
        self.problems.append(f"{self.place}{problem}")

    @property
    def outcome(self) -> Literal["refused", "added", "unchanged", "changed"]:
        if self.problems:
            return "refused"
        return "added" if self.before is None else "unchanged" if self.before == self.after else "changed"

    @property
    def difference(self) -> PersonUpdate:
        return PersonUpdate.between(self.before or Person(self.after.id), self.after)

    @property
    def may_take_access(self) -> bool:
        return not self.problems and self.before is not None and (self.erases_palms or self.update.sets_a_rule)


def plan(store: Store | None, person: str, update: PersonUpdate, place: str = "") -> PersonChange:
    """All but the check of cards, which `refuse_held_cards` makes for many changes together."""
    before = store.people.get(person) if store else None
    change = PersonChange(update, before, update.applied_to(before or Person(person)), place)
    if update.valid_from or update.valid_until:
        try:
            check_dates(change.after.rules)
        except PalmgateError as error:
            change.refuse(str(error))
    return change


def plan_table(store: Store | None, entries: Sequence[Entry], *, pass_cards: bool = True) -> list[PersonChange]:
    """If an entry may yet fail for another reason, turn `pass_cards` off: its person would keep the card."""
    changes = [
        PersonChange(PersonUpdate(), None, Person(entry.person), problems=list(map(str, entry.problems)))
        if entry.problems
        else plan(store, entry.person, entry.update, f"{entry.rows[0].place}: ")
        for entry in entries
    ]
    if store is not None:
        refuse_held_cards(store, changes, pass_cards=pass_cards)
    return changes


def refuse_held_cards(store: Store, changes: Sequence[PersonChange], *, pass_cards: bool = True) -> None:
    """A card may pass to someone else along with the change that takes it from its holder, unless that is refused."""
    moving = {each.after.id: each for each in changes if not each.problems and each.difference.card is not UNSET}
    takers: dict[str, PersonChange] = {}
    refused: list[tuple[PersonChange, str]] = []
    for person, change in moving.items():
        for holder in set(store.people.holders(change.after.card) if change.after.card else ()) - {person}:
            if pass_cards and holder in moving:
                takers[holder], change.card_from = change, holder
            else:
                refused.append((change, holder))
    for change, holder in refused:  # it grows: whoever is refused keeps the card that another was to take
        change.refuse(f"the card {change.after.card} belongs to {holder}")
        if taker := takers.pop(change.after.id, None):
            refused.append((taker, change.after.id))


def batches(changes: Sequence[PersonChange]) -> Iterator[list[PersonChange]]:
    """In order, except that a card's holder comes before its taker, and a ring of swaps stays in one batch."""
    by_person = {change.after.id: change for change in changes if not change.problems}
    placed: set[PersonChange] = set()
    batch: list[PersonChange] = []
    for first in changes:
        chain: list[PersonChange] = []
        change: PersonChange | None = first
        while change is not None and change not in placed:
            placed.add(change)
            chain.append(change)
            change = by_person.get(change.card_from or "")
        for each in reversed(chain):
            batch.append(each)
            if len(batch) >= BATCH_PEOPLE and (change is not first or each is first):
                yield batch
                batch = []
    if batch:
        yield batch
