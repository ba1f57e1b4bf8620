from datetime import UTC, datetime, timedelta

import msgspec

from edge.core.event import EventType, Stamp
from edge.core.reasons import Advice
from edge.store.event_log import EventFilter
from edge.store.store import Store
from edge.system.state_folder import StateFolder

NOON = datetime(2027, 3, 1, 12, 0, 0, 123456, UTC)


def deny(store, minute=0):
    return store.events.append(Stamp("front", NOON + timedelta(minutes=minute), True), EventType.DENY, Advice.GLARE)


def seqs(events):
    return [event.seq for event in events]


def test_an_event_comes_back_with_its_own_time_and_no_score(folder, store):
    event = deny(store)
    with Store.find(folder) as reader:
        assert list(reader.events.read()) == [event]
    assert msgspec.to_builtins(event) == {
        "id": event.id,
        "seq": 1,
        "time": "2027-03-01T12:00:00.123456Z",
        "clock_trusted": True,
        "terminal": "front",
        "event_type": "deny",
        "reason": "glare",
        "person": None,
        "replay": False,
        "detail": None,
    }


def test_numbers_never_repeat_even_once_the_log_is_emptied(store):
    deny(store)
    store.database.run("DELETE FROM events")
    assert deny(store).seq == 2


def test_a_new_store_repeats_no_id(store, tmp_path):
    with Store.open(StateFolder(tmp_path / "second")) as second:
        assert deny(second).id != deny(store).id


def test_the_outbox_is_what_lies_past_the_mark(store):
    for _ in range(5):
        deny(store)
    store.events.mark_delivered(2)
    store.events.mark_delivered(1)
    assert store.events.backlog() == 3
    assert seqs(store.events.undelivered(2)) == [3, 4]
    assert seqs(store.events.undelivered(9, after=4)) == [5]


def test_an_event_cannot_be_delivered_before_it_happens(store):
    store.events.mark_delivered(9)
    event = deny(store)
    assert store.events.undelivered(9) == [event]


def test_filters_combine_across_pages(store):
    with store.database.transaction():
        for minute in range(2500):
            deny(store, minute)
    since, until = NOON + timedelta(minutes=100), NOON + timedelta(minutes=2400)
    assert seqs(store.events.read(EventFilter(since=since, until=until))) == list(range(101, 2401))
    assert seqs(store.events.read(EventFilter(until=until), last=2)) == [2399, 2400]
    assert len(list(store.events.read(last=9999))) == 2500
    assert list(store.events.read(EventFilter(event_type=EventType.ACCEPT))) == []
