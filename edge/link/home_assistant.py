"""The terminal as a Home Assistant device, by MQTT discovery. Nothing here can open the door."""

import math
import re
from importlib.metadata import version
from typing import Any

import msgspec

from edge.core import limits
from edge.core.event import EventType
from edge.core.hardware import DoorSettings
from edge.core.reasons import Alarm, Reason

STATUS_TOPIC = "homeassistant/status"
CONFIG_TOPIC = "homeassistant/device/{}/config"

Entity = dict[str, Any]


class Discovery:
    """For the link's thread. Times are monotonic seconds, passed in."""

    def __init__(self, prefix: str, terminal: str, door: DoorSettings) -> None:
        self.topic = CONFIG_TOPIC.format(re.sub(r"[^A-Za-z0-9_-]", lambda odd: f"_{ord(odd[0]):x}_", terminal))
        self.payload = msgspec.json.encode(_device(f"{prefix}/{terminal}", terminal, door))
        self.is_wanted = True
        self._last_sent = -math.inf

    def hear(self, payload: bytes) -> None:
        """A message on `STATUS_TOPIC`."""
        self.is_wanted = self.is_wanted or payload == b"online"

    def take_turn(self, now: float) -> bool:
        """Whether to publish now."""
        if not self.is_wanted or now - self._last_sent < limits.DISCOVERY_SECONDS:
            return False
        self.is_wanted, self._last_sent = False, now
        return True


def _device(root: str, terminal: str, door: DoorSettings) -> dict[str, Any]:
    access = {
        "platform": "event",
        "name": "Access",
        "state_topic": f"{root}/event",  # never `log`: Home Assistant would take its old events for new
        "event_types": list(EventType),
        "value_template": "{{ '' if value_json.replay else value }}",
    }
    sensors = {key: entity | {"state_topic": f"{root}/health"} for key, entity in (_door(door) | _health()).items()}
    entities = {"access": access} | sensors
    release = version("palmgate")
    return {
        "device": {"identifiers": [root], "name": terminal, "model": "palmgate terminal", "sw_version": release},
        "origin": {"name": "palmgate", "sw_version": release},
        "availability_topic": f"{root}/status",
        "components": {key: entity | {"unique_id": f"{root}/{key}"} for key, entity in entities.items()},
    }


def _door(door: DoorSettings) -> dict[str, Entity]:
    def alarm(name: str, device_class: str, reason: Reason) -> Entity:
        return _binary(name, device_class, f"'{reason}' in value_json.alarms")

    needs = {
        "door": ({"contact"}, _binary("Door", "door", "value_json.door_open")),
        "lock": ({"relay"}, _binary("Lock", "lock", "value_json.unlocked")),
        "forced_open": ({"contact", "relay"}, alarm("Forced open", "problem", Alarm.FORCED_OPEN)),
        "held_open": ({"contact"}, alarm("Held open", "problem", Alarm.HELD_OPEN)),
        "tamper": ({"tamper"}, alarm("Tamper", "tamper", Alarm.TAMPER)),
        "repeated_denials": (set(), alarm("Repeated denials", "problem", Alarm.REPEATED_DENIALS)),
        "repeated_forgeries": (set(), alarm("Repeated forgeries", "problem", Alarm.REPEATED_FORGERIES)),
    }
    return {key: entity for key, (lines, entity) in needs.items() if lines <= door.lines.keys()}


def _health() -> dict[str, Entity]:
    diagnostic = {"entity_category": "diagnostic"}
    return {
        "fault": _binary("Fault", "problem", "value_json.faults"),
        "lockdown": _binary("Lockdown", None, "value_json.lockdown"),
        "clock": _binary("Clock", "problem", "not value_json.clock_trusted") | diagnostic,
        "faults": _sensor("Faults", "value_json.faults | join(', ') or 'none'"),
        "camera": _sensor("Camera", "value_json.camera"),
        "people": _figure("People", "people"),
        "backlog": _figure("Undelivered events", "backlog"),
        "decision_time": _figure("Decision time", "decision_ms", "duration", "ms"),
        "temperature": _figure("Temperature", "temperature_c", "temperature", "°C"),
        "disk_free": _figure("Disk free", "disk_free_bytes", "data_size", "B"),
        "backup_age": _figure("Backup age", "backup_age_seconds", "duration", "s"),
    }


def _binary(name: str, device_class: str | None, condition: str) -> Entity:
    """A null in `health` renders as None, which Home Assistant shows as unknown."""
    template = f"{{{{ None if ({condition}) is none else 'ON' if {condition} else 'OFF' }}}}"
    return {"platform": "binary_sensor", "name": name, "device_class": device_class, "value_template": template}


def _sensor(name: str, value: str) -> Entity:
    return {"platform": "sensor", "name": name, "entity_category": "diagnostic", "value_template": f"{{{{ {value} }}}}"}


def _figure(name: str, field: str, device_class: str | None = None, unit: str | None = None) -> Entity:
    kind = {"device_class": device_class, "unit_of_measurement": unit} if unit else {}
    return _sensor(name, f"value_json.{field}") | {"state_class": "measurement"} | kind
