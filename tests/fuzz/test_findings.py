"""One input of each kind that has got through, so that no change of seeds can lose it."""

from datetime import UTC, datetime

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from edge.core import limits
from edge.core.commands import Response
from edge.core.config import MqttSettings
from edge.core.errors import PalmgateError, StoreFault
from edge.core.event import EventType, Stamp
from edge.core.person import Person
from edge.core.reasons import Matching
from edge.core.rules import Site
from edge.gallery.packing import pack, unpack
from edge.hub.sync import log_collection
from edge.link.broker import Broker
from edge.link.connection import Connection
from edge.recognition.matching.probe import Probe
from edge.recognition.matching.template import Templates
from edge.store.backup.archive import File, Label, Piece
from edge.store.backup.restore import restore
from edge.store.event_log import EventFilter
from edge.sync import protocol
from edge.sync.envelope import PublicKeys
from edge.sync.pairing import Pairing
from edge.system.state_folder import StateFolder
from firmware_bridge.frame import BadFrame, Geometry
from tests.hands import capture
from tests.hub.bench import Bench, enrol
from tests.mosquitto import eventually

NOW = datetime(2027, 1, 1, tzinfo=UTC)


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path)
    yield bench
    bench.close()


@pytest.mark.parametrize("fields", [(1e300, 1), (1, 1e-300), (1, None, 1e300), (1, None, 600, (1e300, 0))])
def test_a_geometry_that_no_camera_has_is_refused(fields):
    with pytest.raises(BadFrame, match="must be from"):
        Geometry(*fields)


@pytest.mark.parametrize(
    ("field", "value"),
    [("placement", np.nan), ("placement", 0), ("placement", np.diag([1e30, 1, 1])), ("shade", np.inf)],
)
def test_a_template_that_no_camera_could_make_is_refused(field, value):
    template = Probe(capture(1), None).template()
    record = Templates([template]).records.copy()
    record[field] = value
    with pytest.raises(PalmgateError, match="damaged"):
        unpack(replace(pack([template]), samples=(record.tobytes(),)))


@pytest.mark.parametrize("person", [Person(""), Person("x" * 129), Person("x", "x" * 201), Person("x", card="²")])
def test_a_record_past_the_limits_is_refused_in_a_message(person):
    response = msgspec.json.encode(Response("c", 0, "progress", person=person))
    with pytest.raises(msgspec.ValidationError):
        msgspec.json.decode(response, type=Response)


def test_a_time_that_no_clock_could_show_is_refused(bench):
    never = datetime.max.replace(tzinfo=UTC)
    with pytest.raises(ValueError, match="no clock"):
        protocol.Page("n", "t", never, 0, protocol.Cursor(), 0)
    with pytest.raises(ValueError, match="no clock"):
        Label(never, True, "door", "/")
    event = bench.add("front").store.events.append(Stamp("front", never, True), EventType.DENY, Matching.UNKNOWN_PALM)
    log_collection.collect(bench.store, "front", "epoch", [msgspec.Raw(msgspec.json.encode(event))], after=0, start=0)
    assert [event.event_type for event in bench.store.events.read(EventFilter(terminal="front"))] == [EventType.GAP]


def test_a_hub_key_for_which_nothing_can_be_sealed_is_refused(bench, tmp_path):
    pairing = bench.add("front").pairing
    useless = PublicKeys(pairing.hub.signing, bytes(32))
    with pytest.raises(ValueError, match="shared key"):
        protocol.NewKey("n", useless)
    (tmp_path / "pairing").write_bytes(msgspec.json.encode(replace(pairing, hub=useless)))
    with pytest.raises(PalmgateError, match="not a pairing file"):
        Pairing.read(tmp_path / "pairing")


@pytest.mark.parametrize("zone", ["Mars/Olympus", "", "Europe", "a/" * 3000 + "a"], ids=lambda zone: zone[:12])
def test_an_unknown_time_zone_is_a_named_fault_that_holds_up_no_removal(bench, zone):
    door = bench.add("front")
    enrol(bench.store, "ada")
    bench.settle()
    door.store.site.put(Site(zone))
    with pytest.raises(StoreFault, match="time zone"):
        door.store.site.get()
    bench.store.people.remove("ada")
    bench.settle()
    assert door.store.people.count() == 0


@pytest.mark.parametrize("name", ["replaced-1", "run.lock", "gallery.db-wal", "a/" * 1500], ids=lambda name: name[:14])
def test_a_backup_cannot_name_a_lock_a_journal_or_a_bottomless_path(tmp_path, name):
    contents, stamp = iter([File(name), Piece(b"x")]), Stamp("door", NOW, True)
    with pytest.raises(PalmgateError, match="names a file outside"):
        restore(Label(NOW, True, "door", "/"), contents, StateFolder(tmp_path), stamp, replace=True)
    assert not list(tmp_path.iterdir())


def test_a_broker_that_sends_a_packet_past_the_limit_is_dropped(mosquitto):
    """MQTT 3.1.1 has no way to tell a broker the limit."""
    sender = mosquitto.start().subscribe()._client
    sender.publish("large", bytes(limits.MQTT_PACKET_BYTES), qos=1, retain=True).wait_for_publish(60)
    connection = Connection(Broker.at(mosquitto.url, MqttSettings(protocol="3.1.1")), "door")
    connection.subscribe(["large"])
    with pytest.raises(ConnectionError, match="packet of more than"):
        eventually(lambda: connection.exchange(0.1) or connection.received())
    connection.abort()
