"""What a restore keeps of the gallery that it replaces: every loss of access."""

from contextlib import suppress

from msgspec.structs import replace

from edge.core import limits
from edge.core.errors import StoreFault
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
            if person.id in latest:
                _narrow(restored, replaced, person, latest.pop(person.id))
                _erase_palms(restored, replaced, person.id)
            elif person.id in erased or replaced.folder.is_paired:
                _narrow(restored, replaced, person, replace(person, rules=Rules(suspended=True), card=None))
            erased.discard(person.id)
        erased |= {each.id for each in latest.values() if _is_barred(replaced, each)}
        for person_id in sorted(erased):  # so that no table, and no later restore, brings them back unasked
            restored.erasures.add(person_id)
        for group in restored.groups.all():
            if replaced.groups.has_had(group.name) or replaced.folder.is_paired:
                restored.groups.put(group.within(replaced.groups.get(group.name) or Group(group.name)))
        if replaced.stored_lockdown():
            restored.set_lockdown(True)
        with suppress(StoreFault):
            site = restored.site.get()
            holidays = sorted({*site.holidays, *replaced.site.get().holidays})
            restored.site.put(replace(site, holidays=tuple(holidays[-limits.HOLIDAYS :])))


def _narrow(restored: Store, replaced: Store, person: Person, latest: Person) -> None:
    card, card_alone = person.card if person.card == latest.card else None, person.card_alone and latest.card_alone
    kept = replace(within(person, latest), card=card, card_alone=card_alone)
    if kept != person:
        restored.people.put(kept)
    if latest.rules.suspended:
        is_by_hand = _is_suspended_by_hand(restored, person) or _is_suspended_by_hand(replaced, latest)
        restored.people.set_suspended_by_table(person.id, not is_by_hand)
    for digest in replaced.people.taken_cards(person.id):
        restored.people.note_taken_card(person.id, digest)


def _erase_palms(restored: Store, replaced: Store, person: str) -> None:
    """Those that have been erased since. If one is damaged, the restore may be meant to mend it."""
    with suppress(StoreFault):
        digests = [palm.digest for palm in replaced.palms.of(person)]
        if len(digests) == replaced.palms.count_of(person):
            restored.palms.keep(person, digests.__contains__)


def _is_suspended_by_hand(store: Store, person: Person) -> bool:
    return person.rules.suspended and not store.people.is_suspended_by_table(person.id)


def _is_barred(store: Store, person: Person) -> bool:
    """Whether they have lost something that a table may not give back."""
    return _is_suspended_by_hand(store, person) or bool(store.people.taken_cards(person.id))
