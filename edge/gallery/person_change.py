"""What an update does to a person, and whether it is allowed. Planning changes nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from msgspec.structs import replace

from edge.core import limits
from edge.core.errors import PalmgateError
from edge.core.person import Person
from edge.core.person_update import PersonUpdate
from edge.core.rules import Rules, check_dates
from edge.store.store import Store
from edge.system.clock import days_ahead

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
    erasures: int = 0  # the store's latest when this was planned
    is_from_table: bool = False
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
    def was(self) -> PersonUpdate:
        """The old values of the fields that change."""
        return PersonUpdate.between(self.after, self.before) if self.before else PersonUpdate()

    @property
    def may_take_access(self) -> bool:
        if self.problems or self.before is None:
            return False
        takes_card = (
            self.update.card is None
            or self.before.card not in (None, self.after.card)
            or self.update.card_alone is False
        )
        return bool(self.erases_palms or self.update.sets_a_rule or takes_card)


class Planner:
    """Plans many changes. It reads each group once, and takes them all to be planned when it was made."""

    def __init__(self, store: Store | None) -> None:
        self._store = store
        self._erasures = store.erasures.latest() if store else 0
        self._is_hub = bool(store and store.is_hub())
        self._groups: dict[tuple[str, ...], tuple[tuple[str, ...], list[str]]] = {}

    def plan(self, person: str, update: PersonUpdate, place: str = "") -> PersonChange:
        """All but the check of cards, which `refuse_held_cards` makes for many changes together."""
        before = self._store.people.get(person) if self._store else None
        groups, unknown = self._look_up(update.groups or ())
        if groups and groups != update.groups:
            update = replace(update, groups=groups)
        after = update.applied_to(before or self._new_person(person, update))
        change = PersonChange(update, before, after, place, erasures=self._erasures)
        for name in unknown:
            change.refuse(f"no group is named {name}")
        visits = update.visitor or (after.visitor and update.valid_until is None)
        if (update.until_time or visits) and not after.rules.valid_until:
            change.refuse("a visitor, or anyone with an until_time, needs a last day: valid_until")
        if update.consent and (days_ahead(update.consent) > limits.CONSENT_DAYS_AHEAD):
            change.refuse(f"the consent is dated {update.consent}, which has not come")
        if update.valid_from or update.valid_until:
            try:
                check_dates(after.rules)
            except PalmgateError as error:
                change.refuse(str(error))
        return change

    def plan_again(self, planned: PersonChange) -> PersonChange:
        """Against the store as it stands now. It undoes nothing that was done since the plan."""
        if planned.problems:
            return planned
        person, was = planned.after.id, planned.before or self._new_person(planned.after.id, planned.update)
        change = self.plan(person, PersonUpdate.between(was, planned.after), planned.place)
        change.update = planned.update  # warnings are about all that was asked
        change.is_from_table = planned.is_from_table
        is_erased = self._store and self._store.erasures.has(person, since=planned.erasures)
        if is_erased or (planned.before and not change.before):
            change.refuse("they were removed meanwhile")
        elif change.before and change.before != was:
            meanwhile = PersonUpdate.between(was, change.before).given
            if "until_time" in meanwhile:  # it may have ended their access, which a later last day would undo
                meanwhile["valid_until"] = change.before.rules.valid_until
            if undone := [field for field in change.difference.given if field in meanwhile and field != "name"]:
                change.refuse(f"someone changed their {undone[0]} meanwhile")
        return change

    def _look_up(self, names: tuple[str, ...]) -> tuple[tuple[str, ...], list[str]]:
        """The names of those groups as they are stored, and those that are not."""
        if names not in self._groups:
            groups = {name: self._store.groups.get(name) if self._store else None for name in names}
            stored = {group.name if group else name for name, group in groups.items()}
            self._groups[names] = tuple(sorted(stored)), [name for name, group in groups.items() if group is None]
        return self._groups[names]

    def _new_person(self, person: str, update: PersonUpdate) -> Person:
        """Someone new at a hub, or in a group, gets only the doors that are asked for."""
        return Person(person, rules=Rules(doors=() if update.groups or self._is_hub else None))


def plan(store: Store | None, person: str, update: PersonUpdate, place: str = "") -> PersonChange:
    return Planner(store).plan(person, update, place)


def refuse_held_cards(store: Store, changes: Sequence[PersonChange], *, pass_cards: bool = True) -> None:
    """A card may pass to someone else along with the change that takes it from its holder, unless that is refused."""
    moving = {
        each.after.id: each
        for each in changes
        if not each.problems and each.after.card != (each.before and each.before.card)
    }
    takers: dict[str, PersonChange] = {}
    refused: list[tuple[PersonChange, str]] = []
    cards = [change.after.card for change in moving.values()]
    held = store.database.read_each(lambda card: tuple(store.people.holders(card) if card else ()), cards)
    for (person, change), holders in zip(moving.items(), held, strict=True):
        for holder in set(holders) - {person}:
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
