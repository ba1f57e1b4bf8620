from datetime import UTC, datetime, timedelta

import pytest

from edge.core.event import EventType, Stamp
from edge.core.reasons import Advice
from edge.store.event_log import EventFilter
from edge.store.retention import cap_outbox, delete_old

START, DAY = datetime(2027, 1, 1, tzinfo=UTC), timedelta(1)


def log(store, day=0, event_type=EventType.DENY, trusted=True):
    return store.events.append(Stamp("front", START + day * DAY, trusted), event_type, Advice.GLARE)


def seqs(store):
    return [event.seq for event in store.events.read()]


def test_only_old_delivered_events_go(store):
    for day in (0, 1, 2, 95):
        log(store, day)
    store.events.mark_delivered(2)
    delete_old(store, START + 100 * DAY, 0, 30 * DAY)
    assert seqs(store) == [3, 4]
    store.events.mark_delivered(4)
    delete_old(store, START + 100 * DAY, 60, 30 * DAY)
    assert seqs(store) == [4]


def test_a_wild_clock_does_not_wipe_the_log(store):
    log(store, 0)
    log(store, -20_000, trusted=False)
    log(store, 20)
    store.events.mark_delivered(3)
    for day in (20, 30_000, -20_000, 30_000):
        delete_old(store, START + day * DAY, 60, 30 * DAY)
    assert seqs(store) == [1, 2, 3]
    delete_old(store, START + 40 * DAY, (20 * DAY).total_seconds(), 30 * DAY)
    assert seqs(store) == [2, 3]


@pytest.mark.parametrize(("cap", "kept", "gaps"), [(9, [1, 5, 8, 9], []), (6, [1, 5, 8, 9], ["2-4,6"])])
def test_at_the_cap_the_oldest_denials_go_and_a_gap_names_them(store, cap, kept, gaps):
    for seq in range(1, 10):
        log(store, event_type=EventType.ACCEPT if seq in (1, 5) else EventType.DENY)
    cap_outbox(store, Stamp("front", START, True), cap)
    assert store.events.backlog() == cap
    assert set(kept) <= set(seqs(store))
    assert [event.detail for event in store.events.read(EventFilter(event_type=EventType.GAP))] == gaps


def test_an_entry_is_dropped_only_after_every_denial_and_never_unnoticed(store):
    for seq in range(1, 10):
        log(store, event_type=EventType.DENY if seq > 7 else EventType.ACCEPT)
    cap_outbox(store, Stamp("front", START, True), 6)
    assert [event.detail or event.seq for event in store.events.read()] == [4, 5, 6, 7, "8-9", "1-3"]


@pytest.mark.parametrize("damage", ["reason = 'x'", "person = CAST(x'ff' AS TEXT)", "microseconds = 1 << 62"])
def test_a_damaged_row_becomes_a_gap_and_the_rest_still_go(store, caplog, damage):
    first, second, third = (log(store) for _ in range(3))
    store.database.run(f"UPDATE events SET {damage} WHERE seq = 2")
    before, gap, after = store.events.undelivered(9)
    assert (before, after) == (first, third)
    assert (gap.id, gap.event_type, gap.reason, gap.detail) == (second.id, "gap", "store_damaged", "2")
    assert "Event 2 is damaged" in caplog.text
