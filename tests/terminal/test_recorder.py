from edge.core import limits
from edge.core.event import EventType
from edge.core.reasons import Alarm, Fault, Matching


def test_events_past_the_limit_are_counted_in_the_log(terminal):
    for _ in range(limits.UNLOGGED_EVENTS + 7):
        terminal.recorder.defer(terminal.clock.stamp(), EventType.DENY, Matching.UNKNOWN_PALM)
    terminal.recorder.retry()
    fault, *denials, cleared = terminal.store.events.read()
    assert (fault.event_type, len(denials)) == (EventType.FAULT, limits.UNLOGGED_EVENTS)
    assert (cleared.event_type, cleared.detail) == (EventType.FAULT_CLEARED, "7 more events were not kept")


def test_a_condition_is_logged_once_each_way_and_reported_while_it_holds(terminal):
    for holds in (False, True, True, False):
        terminal.health.set_condition(Alarm.TAMPER, holds)
        terminal.health.set_condition(Fault.NO_PANEL, holds)
        report = terminal.health.report(terminal.store)
        assert (report.alarms, report.faults) == ((["tamper"], ["no_panel"]) if holds else ([], []))
    logged = [event.event_type for event in terminal.store.events.read()]
    assert logged == ["alarm", "fault", "alarm_cleared", "fault_cleared"]
