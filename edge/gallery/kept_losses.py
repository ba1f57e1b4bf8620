"""What a lone terminal's restore keeps of the gallery that it replaces: every loss of access."""

from msgspec.structs import replace

from edge.core.rules import Rules, narrowed
from edge.store.store import Store


def keep_losses(restored: Store, replaced: Store) -> None:
    """Someone erased since the backup comes back suspended, since the restore may be meant to undo just that."""
    limits = {person: Rules(suspended=True) for person in replaced.erasures.ids()}
    limits |= {member.person.id: member.person.rules for member in replaced.people.members()}
    with restored.database.transaction():
        for person in (member.person for member in restored.people.members()):
            if (rules := narrowed(person.rules, limits.get(person.id, person.rules))) != person.rules:
                restored.people.put(replace(person, rules=rules))
        if replaced.stored_lockdown():
            restored.set_lockdown(True)
