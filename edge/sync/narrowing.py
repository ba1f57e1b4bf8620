"""What a loss of access does to a store, the same on a terminal and on a restored hub.

Invariant: it never widens anything, so narrowings may be applied late, twice or in any order.
"""

from msgspec.structs import replace

from edge.core.errors import StoreFault
from edge.core.group import grants_at
from edge.core.person import Person, within
from edge.store.store import Store
from edge.sync.protocol import Removal, Restriction


def narrow(store: Store, narrowing: Removal | Restriction, door: str | None = None) -> bool:
    """Apply it, and say whether the person was there. At a `door`, someone who has lost that door is erased."""
    try:
        before = None if isinstance(narrowing, Removal) else store.people.get(narrowing.person)
    except StoreFault:  # a record that cannot be narrowed must not hold up the rest
        before = None
    if before is None or isinstance(narrowing, Removal):
        return store.people.remove(narrowing.person)
    person = within(before, narrowing.limit)
    if door is not None and not has_door(store, person, door):
        return store.people.remove(person.id)
    card = None if narrowing.takes_card else person.card
    with store.database.taking_access():
        store.people.put(replace(person, card=card, card_alone=person.card_alone and not narrowing.takes_card_alone))
    if narrowing.erased:
        store.palms.keep(person.id, lambda digest: digest not in narrowing.erased)
    return True


def has_door(store: Store, person: Person, door: str) -> bool:
    return bool(grants_at(door, person.rules, store.groups.of(person)))
