"""From a matched palm to an accept or a denial, by the store as it stands now."""

from edge.core.errors import StoreFault
from edge.core.event import Event, EventType, Stamp
from edge.core.reasons import Denial, Fault, Matching, Reason
from edge.core.rules import Site
from edge.door import access
from edge.store.store import Store


def judge(store: Store, stamp: Stamp, person: str, palm: int) -> Reason:
    """MATCH, or why the door would stay locked. It changes nothing."""
    record = store.people.get(person)
    if store.people.owner(palm) != person:
        return Matching.UNKNOWN_PALM
    if record is None:
        raise StoreFault(Fault.STORE_DAMAGED, f"{person} has a palm but no record")
    return access.decide(
        record.rules,
        store.site.get() if record.rules.needs_time else Site(),
        stamp,
        lockdown=store.is_locked_down(),
        blocked=person in store.blocklist or store.vetoes.holds(person),
        expired=store.people.has_expired(person),
    )


def admit(store: Store, stamp: Stamp, person: str, palm: int) -> Event:
    """Judge and log in one transaction, so nobody gets in once their removal has returned. Act on the event."""
    with store.database.transaction():
        reason = judge(store, stamp, person, palm)
        if reason is Denial.EXPIRED:
            note_expiries(store, stamp)
        event_type = EventType.ACCEPT if reason is Matching.MATCH else EventType.DENY
        return store.events.append(stamp, event_type, reason, None if reason is Matching.UNKNOWN_PALM else person)


def note_expiries(store: Store, stamp: Stamp) -> None:
    """Remember everyone whose last day is over, so that no later clock brings them back."""
    if stamp.clock_trusted:
        store.people.expire(store.site.get().local(stamp.time).date())
