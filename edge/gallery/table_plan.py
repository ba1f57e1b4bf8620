"""What a table of people would do. A table may be old, or mangled by a spreadsheet, so it gets checks of its own."""

from collections.abc import Sequence
from dataclasses import dataclass

from edge.core import limits
from edge.core.mangled_ids import is_mangled_number, spellings
from edge.core.people_table import Entry, listed_ids
from edge.core.person import Person
from edge.core.person_text import all_texts, details
from edge.core.person_update import PersonUpdate
from edge.gallery.person_change import PersonChange, Planner, refuse_held_cards
from edge.store.people import UNKNOWN_CARD
from edge.store.store import Store


@dataclass(frozen=True, slots=True)
class MayRestore:
    """The access that a table is allowed to give back."""

    suspensions: bool = False  # that no table made
    erased: bool = False
    cards: bool = False  # to those from whom they were taken


def plan_table(
    store: Store | None, entries: Sequence[Entry], may_restore: MayRestore, *, pass_cards: bool = True
) -> list[PersonChange]:
    """If an entry may yet fail for another reason, turn `pass_cards` off: its person would keep the card."""
    planner = Planner(store)

    def plan(entry: Entry) -> PersonChange:
        if entry.problems:
            return PersonChange(PersonUpdate(), None, _as_written(entry), problems=list(map(str, entry.problems)))
        return planner.plan(entry.person, entry.update, f"{entry.rows[0].place}: ")

    changes = store.database.read_each(plan, entries) if store else list(map(plan, entries))
    _refuse_mangled_ids(store, changes)
    if store is not None:
        for change in changes:
            change.is_from_table = True
        store.database.read_each(lambda change: _refuse_restoring(store, change, may_restore), changes)
        refuse_held_cards(store, changes, pass_cards=pass_cards)
    return changes


def missing_people(store: Store | None, entries: Sequence[Entry]) -> list[Person]:
    """Those whom a full list leaves out, but for visitors and whoever is suspended already."""
    unlisted = set(store.people.ids() if store else ()).difference(listed_ids(entries))
    others = (member.person for member in store.people.members_among(unlisted)) if store else ()
    return [person for person in others if not (person.visitor or person.rules.suspended)]


def plan_suspensions(store: Store | None, entries: Sequence[Entry]) -> list[PersonChange]:
    """Of the missing people. A later table may lift them."""
    if store is None:
        return []
    planner, update = Planner(store), PersonUpdate(suspended=True)
    changes = store.database.read_each(lambda person: planner.plan(person.id, update), missing_people(store, entries))
    for change in changes:
        change.is_from_table = True
    return changes


def old_and_new(change: PersonChange) -> dict[str, tuple[str, str]]:
    """The text of each field that changes."""
    if change.before in (None, change.after):
        return {}
    old, new = ({"name": each.name, **all_texts(each)} for each in (change.before or change.after, change.after))
    return {field: (old[field], new[field]) for field in change.was.given}


def old_values(change: PersonChange) -> dict[str, object]:
    """The fields that change, as JSON values."""
    old = {"name": change.before.name, **details(change.before)} if change.before else {}
    return {field: old[field] for field in change.was.given}


def _as_written(entry: Entry) -> Person:
    return Person(entry.person, entry.update.name or entry.rows[0]["name"][: limits.PERSON_NAME_CHARACTERS])


def _refuse_restoring(store: Store, change: PersonChange, may_restore: MayRestore) -> None:
    person = change.after.id
    if change.outcome == "added" and not may_restore.erased and store.erasures.has(person):
        change.refuse(f"{person} was erased; to add them again, give --add-erased")
    is_lifted = (
        change.outcome == "changed" and change.before and change.before.rules.suspended > change.after.rules.suspended
    )
    if is_lifted and not (may_restore.suspensions or store.people.is_suspended_by_table(person)):
        change.refuse(f"{person} was suspended, and not by a table; to lift that, give --lift-suspensions")
    if change.before and change.after.card != change.before.card and not may_restore.cards:
        _refuse_taken_card(store, change, change.before)


def _refuse_taken_card(store: Store, change: PersonChange, before: Person) -> None:
    """It may have been lost or stolen."""
    card, taken = store.people.card_digest(change.after.card), store.people.taken_cards(before.id)
    if card not in (None, store.people.card_digest(before.card)) and taken & {card, UNKNOWN_CARD}:
        was = "was" if card in taken else "may be one that was"
        change.refuse(f"the card {change.after.card} {was} taken from {before.id}; to return it, give --return-cards")


def _refuse_mangled_ids(store: Store | None, changes: Sequence[PersonChange]) -> None:
    """A table that also lists the known id, spelt rightly, has shown that the two are different people."""
    new = [change for change in changes if change.outcome == "added"]
    known = {*store.people.ids(), *store.erasures.ids()} if store and new else set()
    others = known - {change.after.id for change in changes}
    lookalikes = {spelling: person for person in sorted(others) for spelling in spellings(person)}
    for change in (each for each in new if each.after.id not in known):
        person, advice = change.after.id, "format the column as text, and enter the ids again"
        if lookalikes and (known_id := lookalikes.get(spellings(person)[0])):
            change.refuse(
                f"the new id {person} looks like {known_id}, as a spreadsheet may change it: {advice}."
                f" If they are two people, list {known_id} too"
            )
        elif is_mangled_number(person):
            change.refuse(f"the new id {person} looks like what a spreadsheet makes of a number or a date: {advice}")
