"""Changing people, for commands, the console and the API alike. A hub logs who did it, in the same commit.

The log is not encrypted, so it names the fields that were changed and never their values.
"""

from collections.abc import Iterator, Sequence

from edge.core.details import details
from edge.core.event import EventType
from edge.core.person import Person
from edge.core.reasons import Reason
from edge.gallery.amendments import BATCH_PEOPLE, Amendment, apply
from edge.gallery.store import Store
from edge.hub.identity import record
from edge.hub.newcomers import Newcomers, remove_person


def audit(store: Store, reason: Reason, by: str, person: str | None = None, what: str = "") -> None:
    if store.is_hub():
        record(store, EventType.CHANGE, reason, person, f"{what}, by {by}" if what else f"by {by}")


def amend(store: Store, amendments: Sequence[Amendment], by: str) -> Iterator[Amendment]:
    """Each, once it is committed."""
    for start in range(0, len(amendments), BATCH_PEOPLE):
        with store.database.transaction():
            batch = list(apply(store, amendments[start : start + BATCH_PEOPLE]))
            for each in batch:
                if each.outcome == "added":
                    audit(store, Reason.PERSON_ADDED, by, each.after.id)
                elif each.outcome == "changed" and each.before is not None:
                    audit(store, Reason.PERSON_CHANGED, by, each.after.id, _difference(each.before, each.after))
        yield from batch


def erase(store: Store, person: str, by: str) -> bool:
    """False if there was no such person."""
    with store.database.transaction():
        if was_here := remove_person(store, person):
            audit(store, Reason.PERSON_ERASED, by, person)
    return was_here


def reject(store: Store, person: str, by: str) -> None:
    """Erase the palm that waits to be confirmed."""
    with store.database.transaction():
        if Newcomers(store).drop_person(person):
            audit(store, Reason.REJECTED, by, person)


def _difference(before: Person, after: Person) -> str:
    old, new = ({"name": person.name, **details(person)} for person in (before, after))
    words = {"suspended": "suspended" if after.rules.suspended else "resumed"}
    return ", ".join(words.get(field, field) for field in new if new[field] != old[field])
