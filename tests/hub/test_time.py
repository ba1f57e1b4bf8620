"""A hub passes on only a time that it has reason to trust."""

from datetime import UTC, datetime, timedelta

import pytest

from edge.core.config import Config
from edge.core.event import Stamp
from edge.core.person_update import PersonUpdate
from edge.core.reasons import Audit
from edge.hub.hub import Hub
from edge.hub.sync.responder import Responder
from edge.system import clock


def test_a_hub_signs_no_time_until_its_clock_is_trusted(bench):
    door, bench.responder = bench.add("front"), Responder(bench.hub)
    bench.settle()
    assert (door.client.is_whole, door.times) == (True, [])
    bench.restart_hub()
    bench.has_time = False
    bench.settle()
    assert door.times == []
    bench.has_time = True
    bench.settle()
    assert abs(door.times[-1] - datetime.now(UTC)) < timedelta(minutes=1)


def test_the_hubs_own_events_say_whether_its_clock_was_right(bench):
    def is_trusted():
        bench.store.audit_log.change(Audit.PAIRED, "me")
        return next(bench.store.events.read(last=1)).clock_trusted

    assert not is_trusted()
    bench.store.audit_log.note_trusted_time(datetime.now(UTC))
    assert is_trusted()
    bench.store.audit_log.note_trusted_time(datetime.now(UTC) + timedelta(hours=1))
    assert not is_trusted()


@pytest.mark.parametrize(("vouched", "warned"), [(False, ["front", "the hub"]), (True, [])])
def test_a_time_rule_on_a_hub_warns_of_each_of_its_doors_without_time(bench, monkeypatch, vouched, warned):
    monkeypatch.setattr(clock, "kernel_clock_state", lambda: 5)
    _, with_ntp, _ = (bench.add(name) for name in ("front", "lab", "vault"))
    with_ntp.stamp = lambda: Stamp("lab", datetime.now(UTC), True)
    bench.settle()
    people = Hub(bench.store, Config(trust_system_clock=vouched)).people("me")
    receipt = people.add("ada", PersonUpdate(doors=("front", "lab"), schedule=()))
    assert [warning.partition(" has no source")[0] for warning in receipt.warnings] == warned
