"""What a lone terminal's restore keeps of the gallery that it replaces: every loss of access."""

from msgspec.structs import replace

from edge.core.person import Person
from edge.core.rules import Rules, narrowed
from edge.store.store import Store


def keep_losses(restored: Store, replaced: Store) -> None:
    """Someone erased since the backup comes back suspended, since the restore may be meant to undo just that."""
    latest = {person: Person(person, rules=Rules(suspended=True)) for person in replaced.erasures.ids()}
    latest |= {member.person.id: member.person for member in replaced.people.members()}
    with restored.database.transaction():
        for person in (member.person for member in restored.people.members()):
            if (kept := _within(person, latest.get(person.id, person))) != person:
                restored.people.put(kept)
        if replaced.stored_lockdown():
            restored.set_lockdown(True)


def _within(person: Person, latest: Person) -> Person:
    card, card_alone = person.card if person.card == latest.card else None, person.card_alone and latest.card_alone
    return replace(person, rules=narrowed(person.rules, latest.rules), card=card, card_alone=card_alone)
