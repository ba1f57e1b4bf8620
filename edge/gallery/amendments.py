"""Changing people's records from a command or a table: a preview says what would happen, and `apply` does it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from edge.core.details import Changes, amended, check_dates
from edge.core.errors import PalmgateError
from edge.core.person import Person
from edge.core.sheet import Entry
from edge.gallery.people import Member
from edge.gallery.store import Store

BATCH_PEOPLE = 200  # to a commit, so that a running door is not kept waiting


@dataclass(slots=True)
class Amendment:
    """With any problem it is not applied. `before` is None for someone new, who is added without a palm."""

    changes: Changes
    before: Person | None
    after: Person
    place: str = ""  # what its problems begin with
    problems: list[str] = field(default_factory=list)

    def refuse(self, problem: str) -> None:
        self.problems.append(f"{self.place}{problem}")

    @property
    def outcome(self) -> str:
        if self.problems:
            return "refused"
        return "added" if self.before is None else "unchanged" if self.before == self.after else "changed"


def preview(store: Store, person: str, changes: Changes, holders: Iterable[Member] | None = None) -> Amendment:
    """What changing one person would do. It changes nothing. `holders` of the new card save reading everyone."""
    amendment = _amendment(store, person, changes, "")
    _refuse_held_cards(store.people.members() if holders is None else holders, [amendment])
    return amendment


def preview_sheet(store: Store | None, entries: Sequence[Entry], *, pass_cards: bool = True) -> list[Amendment]:
    """What each entry of a table would do, in order. It changes nothing.

    If an entry may yet fail for another reason, turn `pass_cards` off: its person would keep a card that was passed on.
    """
    amendments = [
        Amendment({}, None, Person(entry.person), problems=list(map(str, entry.problems)))
        if entry.problems
        else _amendment(store, entry.person, entry.changes, f"{entry.rows[0].place}: ")
        for entry in entries
    ]
    if store is not None:
        _refuse_held_cards(store.people.members(), amendments, pass_cards=pass_cards)
    return amendments


def apply(store: Store, amendments: Sequence[Amendment]) -> Iterator[Amendment]:
    """Each, once it is committed. The changes are laid on the record as it is now, so none made since is undone."""
    for start in range(0, len(amendments), BATCH_PEOPLE):
        batch = amendments[start : start + BATCH_PEOPLE]
        with store.database.transaction():
            for amendment in batch:
                if not amendment.problems:
                    _write(store, amendment)
        yield from batch


def _amendment(store: Store | None, person: str, changes: Changes, place: str) -> Amendment:
    before = store.people.get(person) if store else None
    amendment = Amendment(changes, before, amended(before or Person(person), changes), place)
    if changes.keys() & {"valid_from", "valid_until"}:
        try:
            check_dates(amendment.after.rules)
        except PalmgateError as error:
            amendment.refuse(str(error))
    return amendment


def _write(store: Store, amendment: Amendment) -> None:
    person = amendment.after.id
    current = store.people.get(person)
    if current is None and amendment.before is not None:
        amendment.refuse("they have just been removed")
        return
    amendment.before, amendment.after = current, amended(current or Person(person), amendment.changes)
    if amendment.after != current:
        store.people.put(amendment.after)


def _refuse_held_cards(members: Iterable[Member], amendments: Sequence[Amendment], *, pass_cards: bool = True) -> None:
    """A card may pass to someone else in the table that takes it from its holder, unless that entry is refused."""
    if not any(each.changes.get("card") for each in amendments):
        return
    holders = {int(each.person.card): each.person.id for each in members if each.person.card}
    settled = False
    while not settled:
        settled = True
        moving = {each.after.id: each for each in amendments if "card" in each.changes and not each.problems}
        for person, amendment in moving.items():
            holder = holders.get(int(amendment.after.card), person) if amendment.after.card else person
            if holder != person and not (pass_cards and holder in moving):
                amendment.refuse(f"the card {amendment.after.card} belongs to {holder}")
                settled = False
