from datetime import UTC, datetime

from edge.core import limits
from edge.core.event import EventType, Stamp
from edge.core.reasons import Fault, Matching
from edge.store.store import Store
from edge.system.state_folder import StateFolder
from edge.terminal.pending_events import PendingEvents


def test_events_past_the_limit_are_counted_in_the_log(tmp_path):
    stamp, unlogged = Stamp("door", datetime(2027, 1, 1, tzinfo=UTC), True), PendingEvents()
    for _ in range(limits.UNLOGGED_EVENTS + 7):
        unlogged.keep(Fault.STORE_UNUSABLE, (stamp, EventType.DENY, Matching.UNKNOWN_PALM, None, None))
    with Store.open(StateFolder(tmp_path)) as store, store.database.transaction():
        unlogged.write(store.events, stamp)
        fault, *denials, cleared = store.events.read()
    assert (fault.event_type, len(denials)) == (EventType.FAULT, limits.UNLOGGED_EVENTS)
    assert (cleared.event_type, cleared.detail) == (EventType.FAULT_CLEARED, "7 more events were not kept")
