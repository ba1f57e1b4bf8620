"""What a lone terminal's restore keeps of the gallery that it replaces: every loss of access."""

from msgspec.structs import replace

from edge.core.group import Group
from edge.core.person import Person, within
from edge.core.rules import Rules
from edge.store.store import Store


def keep_losses(restored: Store, replaced: Store) -> None:
    """Someone erased since the backup comes back suspended, since the restore may be meant to undo just that."""
    erased = set(replaced.erasures.ids())
    latest = {member.person.id: member.person for member in replaced.people.members()}
    with restored.database.transaction():
        for person in (member.person for member in restored.people.members()):
            unknown = replace(person, rules=Rules(suspended=person.id in erased))
            if (kept := _within(person, latest.get(person.id, unknown))) != person:
                restored.people.put(kept)
        for group in restored.groups.all():
            restored.groups.put(group.within(replaced.groups.get(group.name) or Group(group.name)))
        if replaced.stored_lockdown():
            restored.set_lockdown(True)


def _within(person: Person, latest: Person) -> Person:
    card, card_alone = person.card if person.card == latest.card else None, person.card_alone and latest.card_alone
    return replace(within(person, latest), card=card, card_alone=card_alone)
