"""From a matched palm or a card to an accept or a denial, by the store as it stands now."""

from edge.core.errors import StoreFault
from edge.core.event import Event, EventType, Stamp
from edge.core.group import rules_at
from edge.core.reasons import Denial, Fault, Matching, Reason
from edge.core.rules import Site
from edge.door import access
from edge.store.store import Store
from edge.store.vetoes import of_group

CARD_ALONE = "card alone"  # the detail of such a decision


def judge(store: Store, stamp: Stamp, person: str, palm: int | None, card: str | None = None) -> Reason:
    """MATCH, or why the door would stay locked. The palm and the card, if shown, must still be theirs."""
    record = store.people.get(person)
    if card is not None and store.people.holders(card) != [person]:
        return Denial.UNKNOWN_CARD
    if palm is not None and store.people.owner(palm) != person:
        return Matching.UNKNOWN_PALM
    if record is None:
        raise StoreFault(Fault.STORE_DAMAGED, f"{person} has a palm but no record")
    if palm is None and (card is None or not record.card_alone):
        return Denial.PALM_NEEDED
    groups = [group for group in store.groups.of(record) if not store.vetoes.holds(of_group(group.name))]
    rules = rules_at(stamp.terminal, record.rules, groups)
    return access.decide(
        rules,
        store.site.get() if rules.needs_time else Site(),
        stamp,
        lockdown=store.is_locked_down(),
        blocked=person in store.blocklist or store.vetoes.holds(person),
        expired=store.people.has_expired(person),
        until_time=record.until_time,
    )


def admit(store: Store, stamp: Stamp, person: str, palm: int | None, card: str | None = None) -> Event:
    """Judge and log in one transaction, so nobody gets in once their removal has returned. Act on the event."""
    with store.database.transaction():
        reason = judge(store, stamp, person, palm, card)
        if reason is Denial.EXPIRED:
            note_expiries(store, stamp)
        event_type = EventType.ACCEPT if reason is Matching.MATCH else EventType.DENY
        named = None if reason in (Matching.UNKNOWN_PALM, Denial.UNKNOWN_CARD) else person
        return store.events.append(stamp, event_type, reason, named, CARD_ALONE if palm is None else None)


def note_expiries(store: Store, stamp: Stamp) -> None:
    """Remember everyone whose last day is over, so that no later clock brings them back."""
    if stamp.clock_trusted:
        store.people.expire(store.site.get().local(stamp.time).date())
