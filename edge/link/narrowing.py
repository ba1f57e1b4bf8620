"""What a loss of access does to a store, the same on a terminal and on a restored hub.

Invariant: it never widens anything, so narrowings may be applied late, twice or in any order.
"""

from datetime import date
from itertools import product

from msgspec.structs import replace

from edge.core import limits
from edge.core.errors import StoreFault
from edge.core.rules import MINUTES_A_DAY, Hours, Rules, Schedule
from edge.gallery.store import Store
from edge.link.protocol import Removal, Restriction


def narrowed(rules: Rules, limit: Rules) -> Rules:
    """`rules`, less whatever `limit` forbids. Hours are compared by the day on which they start."""
    doors = limit.doors if rules.doors is None else tuple(filter(limit.allows_door, rules.doors))
    starts: list[date] = [day for day in (rules.valid_from, limit.valid_from) if day]
    ends: list[date] = [day for day in (rules.valid_until, limit.valid_until) if day]
    schedule = _shared_hours(rules.schedule, limit.schedule)
    suspended = rules.suspended or limit.suspended
    return Rules(doors, schedule, max(starts, default=None), min(ends, default=None), suspended)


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
    store.people.put(replace(person, rules=narrowed(person.rules, narrowing.rules)))
    if narrowing.erased:
        store.palms.keep(person.id, lambda digest: digest not in narrowing.erased)
    return True


def _shared_hours(schedule: Schedule | None, limit: Schedule | None) -> Schedule | None:
    if schedule is None or limit is None:
        return limit if schedule is None else schedule
    shared = set()
    for ours, theirs in product(schedule, limit):
        start, end = max(ours.start, theirs.start), min(_end(ours), _end(theirs))
        if ours.day == theirs.day and start < end:
            shared.add(Hours(ours.day, start, (end - 1) % MINUTES_A_DAY + 1))
    return tuple(sorted(shared))[: limits.SCHEDULE_RANGES]


def _end(hours: Hours) -> int:
    """In minutes from the midnight before its start."""
    return hours.end + MINUTES_A_DAY * (hours.end <= hours.start)
