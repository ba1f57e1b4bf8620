import json
from datetime import UTC, datetime

import jinja2
import msgspec

from edge.core.event import Event, EventType
from edge.core.hardware import DoorSettings
from edge.core.reasons import Alarm, Fault, Matching
from edge.link.home_assistant import Discovery
from edge.link.messages import Health
from tests.pins import LINES

NOW = datetime(2027, 1, 1, tzinfo=UTC)


def components(**lines):
    return json.loads(Discovery("palmgate", "front", DoorSettings(**lines)).payload)["components"]


def render(entity, payload):
    text = msgspec.json.encode(payload).decode()
    template = jinja2.Template(entity["value_template"], undefined=jinja2.StrictUndefined)
    return template.render(value=text, value_json=json.loads(text))


def test_every_sensor_reads_its_value_from_health():
    health = Health(
        *(NOW, True, "front", "fault", [Fault.NO_CAMERA], 12, 3, 4, 80.5, None, 999),
        alarms=[Alarm.HELD_OPEN],
        door_open=True,
        unlocked=False,
    )
    sensors = {key: entity for key, entity in components(**LINES).items() if key != "access"}
    assert {entity["state_topic"] for entity in sensors.values()} == {"palmgate/front/health"}
    assert {key: render(entity, health) for key, entity in sensors.items()} == {
        **dict.fromkeys(["door", "held_open", "fault"], "ON"),
        **dict.fromkeys(["lock", "forced_open", "tamper", "repeated_denials", "repeated_forgeries", "clock"], "OFF"),
        **dict.fromkeys(["lockdown", "temperature", "backup_age"], "None"),
        "faults": "no_camera",
        "camera": "fault",
        "people": "12",
        "backlog": "4",
        "decision_time": "80.5",
        "disk_free": "999",
    }


def test_access_takes_live_events_and_ignores_a_replay():
    access = components()["access"]
    event = Event("e-1", 1, NOW, True, "front", EventType.ACCEPT, Matching.MATCH, "007", replay=False)
    assert json.loads(render(access, event))["event_type"] in access["event_types"]
    assert render(access, msgspec.structs.replace(event, replay=True)) == ""


def test_only_what_is_wired_is_announced_and_nothing_takes_a_command():
    assert components(**LINES).keys() - components().keys() == {"door", "lock", "forced_open", "held_open", "tamper"}
    entities = components(**LINES).values()
    assert len({entity["unique_id"] for entity in entities}) == len(entities)
    assert {entity["platform"] for entity in entities} == {"event", "sensor", "binary_sensor"}


def test_flood_of_online_is_answered_once_and_odd_names_are_coded():
    discovery = Discovery("palmgate", "a.é", DoorSettings())
    assert discovery.topic == "homeassistant/device/a_2e__e9_/config"
    turns = [discovery.take_turn(0)]
    for now in (1, 1.5, 2):
        discovery.hear(b"online")
        turns.append(discovery.take_turn(now))
    discovery.hear(b"offline")
    assert [*turns, discovery.take_turn(9)] == [True, False, False, True, False]
