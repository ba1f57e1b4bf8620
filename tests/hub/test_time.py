"""A hub passes on only a time that it has reason to trust."""

from datetime import UTC, datetime, timedelta

import pytest

from edge.cli.doors import warn_about_rules
from edge.core.config import Config
from edge.core.event import EventType, Stamp
from edge.core.person import Person
from edge.core.reasons import Reason
from edge.core.rules import Rules
from edge.hub.desk import Desk
from edge.hub.identity import note_trusted_time, record
from edge.terminal import clock


def test_a_hub_signs_no_time_until_its_clock_is_trusted(bench):
    door, bench.desk = bench.add("front"), Desk(bench.hub)
    bench.settle()
    assert (door.follower.is_whole, door.times) == (True, [])
    bench.restart_hub()
    bench.has_time = False
    bench.settle()
    assert door.times == []
    bench.has_time = True
    bench.settle()
    assert abs(door.times[-1] - datetime.now(UTC)) < timedelta(minutes=1)


def test_the_hubs_own_events_say_whether_its_clock_was_right(bench):
    def is_trusted():
        return record(bench.store, EventType.CHANGE, Reason.PAIRED).clock_trusted

    assert not is_trusted()
    note_trusted_time(bench.store, datetime.now(UTC))
    assert is_trusted()
    note_trusted_time(bench.store, datetime.now(UTC) + timedelta(hours=1))
    assert not is_trusted()


@pytest.mark.parametrize(("vouched", "warned"), [(False, ["front", "the hub"]), (True, [])])
def test_a_time_rule_on_a_hub_warns_of_each_of_its_doors_without_time(bench, monkeypatch, capsys, vouched, warned):
    monkeypatch.setattr(clock, "kernel_clock_state", lambda: 5)
    _, with_ntp, _ = (bench.add(name) for name in ("front", "lab", "vault"))
    with_ntp.stamp = lambda: Stamp("lab", datetime.now(UTC), True)
    bench.settle()
    person = Person("ada", rules=Rules(doors=("front", "lab"), schedule=()))
    warn_about_rules([person], bench.store, bench.folder, Config(trust_system_clock=vouched))
    lines = capsys.readouterr().err.splitlines()
    assert [line.removeprefix("Warning: ").partition(" has no source")[0] for line in lines] == warned
