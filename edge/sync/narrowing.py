"""What a loss of access does to a store, the same on a terminal and on a restored hub.

Invariant: it never widens anything, so narrowings may be applied late, twice or in any order.
"""

from msgspec.structs import replace

from edge.core.errors import StoreFault
from edge.core.rules import narrowed
from edge.store.store import Store
from edge.sync.protocol import Removal, Restriction


def narrow(store: Store, narrowing: Removal | Restriction, door: str | None = None) -> bool:
    """Apply it, and say whether the person was there. At a `door`, someone who has lost that door is erased."""
    if isinstance(narrowing, Removal) or (door is not None and not narrowing.rules.allows_door(door)):
        return store.people.remove(narrowing.person)
    try:
        person = store.people.get(narrowing.person)
    except StoreFault:  # a record that cannot be narrowed must not hold up the rest
        return store.people.remove(narrowing.person)
    if person is None:
        return False
    card = None if narrowing.takes_card else person.card
    card_alone = person.card_alone and not narrowing.takes_card_alone
    with store.database.taking_access():
        store.people.put(
            replace(person, rules=narrowed(person.rules, narrowing.rules), card=card, card_alone=card_alone)
        )
    if narrowing.erased:
        store.palms.keep(person.id, lambda digest: digest not in narrowing.erased)
    return True
