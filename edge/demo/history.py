"""A made-up log for the console's demo and benchmark."""

import random
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import count, islice

from edge.core.event import Event, EventType
from edge.core.reasons import Advice, Denial, Matching, Reason
from edge.store.store import Store

DIRTY_DAYS = 4  # for which the last door's window has been getting worse
MISS, WORST_MISS, BADLY_ENROLLED_MISS, OUT_OF_HOURS = 0.04, 0.4, 0.6, 0.01  # chances
RETRY = timedelta(seconds=4)

_MISSES = {Matching.UNKNOWN_PALM: 6, Advice.BLURRED: 3, Advice.TOO_FAR: 2, Advice.GLARE: 1}  # and their weights
_BATCH = 10_000


def make_up_history(
    store: Store, doors: Sequence[str], people: Sequence[str], events: int, days: int, end: datetime
) -> None:
    """At most `events`, up to `end`. The last door's window gets dirty, and the first person is badly enrolled."""
    decisions = zip(range(1, events + 1), _decisions(doors, people, timedelta(days), events, end), strict=False)
    while batch := list(islice(decisions, _BATCH)):
        with store.database.transaction():
            for seq, (time, door, reason, person) in batch:
                event_type = EventType.ACCEPT if reason is Matching.MATCH else EventType.DENY
                store.events.collect(
                    Event(f"simulated-{seq}", seq, time, True, door, event_type, reason, person, False)
                )


def _decisions(
    doors: Sequence[str], people: Sequence[str], span: timedelta, events: int, end: datetime
) -> Iterator[tuple[datetime, str, Reason, str | None]]:
    chance, now, made = random.Random(0), end - 2 * RETRY, count()
    while True:
        age = span * (1 - next(made) / events)
        door, person = chance.choice(doors), chance.choice(people)
        dirt = max(1 - age / timedelta(DIRTY_DAYS), 0) if door == doors[-1] else 0
        if chance.random() < (BADLY_ENROLLED_MISS if person == people[0] else MISS + WORST_MISS * dirt):
            next(made)
            yield now - age - RETRY, door, chance.choices(list(_MISSES), list(_MISSES.values()))[0], None
        yield now - age, door, Denial.OUTSIDE_HOURS if chance.random() < OUT_OF_HOURS else Matching.MATCH, person
